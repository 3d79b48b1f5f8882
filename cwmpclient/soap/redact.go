package soap

import (
	"fmt"
	"strings"

	"github.com/beevik/etree"
)

// Hidden stands in for a secret.
const Hidden = "[hidden]"

// MaxRedacted keeps a trace from doubling the memory that the largest envelopes take.
const MaxRedacted = 256 << 10

// Redact returns an envelope as text for a log. It hides Password arguments, the
// user and query of URLs, and the values of parameters that end in "Password" or
// for which isSecret, which may be nil, is true. Text that it cannot parse may
// hold anything, so only its size is given, as for text past 256 kB.
func Redact(data []byte, isSecret func(parameterName string) bool) string {
	if len(data) > MaxRedacted {
		return fmt.Sprintf("[%d bytes not shown: longer than %d]", len(data), MaxRedacted)
	}
	root, err := parse(data, CPELimits())
	if err != nil {
		return fmt.Sprintf("[%d bytes not shown: not XML within the limits]", len(data)) // err may quote a secret
	}
	redact(root, isSecret)
	var text strings.Builder
	root.WriteTo(&text, &etree.WriteSettings{CanonicalText: true})
	return text.String()
}

func redact(parent *etree.Element, isSecret func(string) bool) {
	name, _ := textOf(firstChild(parent, "Name"))
	name = strings.TrimSpace(name)
	// isSecret may be costly, so it is not asked about a name that has no value.
	secretValue := firstChild(parent, "Value") != nil && (strings.HasSuffix(name, "Password") || name != "" && isSecret != nil && isSecret(name))
	for _, element := range parent.ChildElements() {
		text, plain := textOf(element)
		shown := RedactURL(text)
		switch secret := element.Tag == "Password" || element.Tag == "Value" && secretValue; {
		case secret && (text != "" || !plain):
			shown = Hidden
		case !plain:
			redact(element, isSecret)
		}
		if shown != text {
			element.Child = nil
			element.SetText(shown)
		}
	}
}

// RedactURL hides the user, password, query and fragment of text if it is a URL.
// It does without a parser, because a URL that is mistyped, or whose password
// breaks it, is the one that an error quotes.
func RedactURL(text string) string {
	rest := text
	if before, afterScheme, found := strings.Cut(text, "://"); found && !isURLWithoutScheme(before) {
		rest = afterScheme
	} else if !isURLWithoutScheme(text) {
		return text
	}
	scheme := strings.TrimSuffix(text, rest)
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		if strings.ContainsAny(rest[:at], "?#") { // either part may hold the other's mark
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
