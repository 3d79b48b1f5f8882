package soap

import (
	"fmt"
	"strings"

	"github.com/beevik/etree"

	"github.com/stbagent/stbagent/internal/redact"
)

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
	hideSecrets(root, isSecret)
	var text strings.Builder
	root.WriteTo(&text, &etree.WriteSettings{CanonicalText: true})
	return text.String()
}

func hideSecrets(parent *etree.Element, isSecret func(string) bool) {
	name, _ := textOf(firstChild(parent, "Name"))
	name = strings.TrimSpace(name)
	// isSecret may be costly, so it is not asked about a name that has no value.
	secretValue := firstChild(parent, "Value") != nil && (strings.HasSuffix(name, "Password") || name != "" && isSecret != nil && isSecret(name))
	for _, element := range parent.ChildElements() {
		text, plain := textOf(element)
		shown := redact.URL(text)
		switch secret := element.Tag == "Password" || element.Tag == "Value" && secretValue; {
		case secret && (text != "" || !plain):
			shown = redact.Hidden
		case !plain:
			hideSecrets(element, isSecret)
		}
		if shown != text {
			element.Child = nil
			element.SetText(shown)
		}
	}
}
