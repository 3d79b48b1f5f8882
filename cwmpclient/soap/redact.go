package soap

import (
	"fmt"
	"strings"

	"github.com/beevik/etree"
)

// Hidden stands in for a secret in a trace.
const Hidden = "[hidden]"

// maxRedacted keeps a trace from doubling the memory that the largest envelopes take.
const maxRedacted = 256 << 10

// Redact returns an envelope as text for a log. It hides Password arguments, the
// user and query of URLs, and the values of parameters that end in "Password" or
// for which isSecret, which may be nil, is true. Text that it cannot parse may
// hold anything, so only its size is given, as for text past 256 kB.
func Redact(data []byte, isSecret func(parameterName string) bool) string {
	if len(data) > maxRedacted {
		return fmt.Sprintf("[%d bytes not shown: longer than %d]", len(data), maxRedacted)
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

// RedactURL hides the user, password and query of text if it is a URL, valid or not.
func RedactURL(text string) string {
	scheme, rest, isURL := strings.Cut(text, "://")
	if !isURL {
		return text
	}
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		if strings.Contains(rest[:at], "?") { // either part may hold the other's mark
			return scheme + "://" + Hidden
		}
		rest = Hidden + rest[at:]
	}
	if path, _, hasQuery := strings.Cut(rest, "?"); hasQuery {
		rest = path + "?" + Hidden
	}
	return scheme + "://" + rest
}
