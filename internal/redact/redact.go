// Package redact hides secrets in text that is logged or shown.
package redact

import "strings"

// Hidden stands in for a secret.
const Hidden = "[hidden]"

// URL hides the user, password, query and fragment of text if it is a URL.
// It does not use net/url, because errors tend to quote the very URLs that
// net/url cannot parse.
func URL(text string) string {
	rest := text
	if before, afterScheme, found := strings.Cut(text, "://"); found && !isURLWithoutScheme(before) {
		rest = afterScheme
	} else if !isURLWithoutScheme(text) {
		return text
	}
	scheme := strings.TrimSuffix(text, rest)
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		if strings.ContainsAny(rest[:at], "?#") { // The @ may be in the query, or the ? in the password.
			return scheme + Hidden
		}
		rest = Hidden + rest[at:]
	}
	if mark := strings.IndexAny(rest, "?#"); mark >= 0 {
		rest = rest[:mark+1] + Hidden
	}
	return scheme + rest
}

// isURLWithoutScheme recognises user:password@host and host/path?name=value.
func isURLWithoutScheme(text string) bool {
	word, _, _ := strings.Cut(text, " ")
	_, afterColon, _ := strings.Cut(word, ":")
	_, query, _ := strings.Cut(word, "?")
	return strings.Contains(afterColon, "@") || strings.Contains(query, "=")
}
