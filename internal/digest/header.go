package digest

import "strings"

// field is one challenge or one set of credentials (RFC 9110 11.3, 11.4).
type field struct {
	scheme string
	params map[string]string // by lower-case name
}

const (
	maxFields = 16
	maxParams = 32
)

// parseFields reads a header's value, which may hold several challenges. It
// passes over what it cannot read, and whatever exceeds its limits.
func parseFields(header string) []field {
	var fields []field
	for rest := header; ; {
		rest = strings.TrimLeft(rest, " \t,=")
		if rest == "" {
			return fields
		}
		var name string
		name, rest = cutAny(rest, " \t,=")
		value, isParam := strings.CutPrefix(strings.TrimLeft(rest, " \t"), "=")
		if !isParam {
			if len(fields) == maxFields {
				return fields
			}
			fields = append(fields, field{scheme: name, params: map[string]string{}})
			continue
		}
		value, rest = cutValue(strings.TrimLeft(value, " \t"))
		if last := len(fields) - 1; last >= 0 && len(fields[last].params) < maxParams {
			fields[last].params[strings.ToLower(name)] = value
		}
	}
}

func cutAny(text, separators string) (before, rest string) {
	if end := strings.IndexAny(text, separators); end >= 0 {
		return text[:end], text[end:]
	}
	return text, ""
}

// cutValue takes a token or a quoted string off the front of text.
func cutValue(text string) (value, rest string) {
	if !strings.HasPrefix(text, `"`) {
		return cutAny(text, " \t,")
	}
	var unquoted []byte
	for i := 1; i < len(text); i++ {
		if text[i] == '"' {
			return string(unquoted), text[i+1:]
		}
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		unquoted = append(unquoted, text[i])
	}
	return string(unquoted), ""
}

// quote writes a quoted string. Control characters have no form in one, and
// could end the header, so they are left out.
func quote(value string) string {
	quoted := append(make([]byte, 0, len(value)+2), '"')
	for _, c := range []byte(value) {
		switch {
		case c == '"' || c == '\\':
			quoted = append(quoted, '\\', c)
		case c >= ' ' && c != 0x7f || c == '\t':
			quoted = append(quoted, c)
		}
	}
	return string(append(quoted, '"'))
}
