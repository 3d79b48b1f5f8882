package declared

import (
	"errors"
	"fmt"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
)

const (
	anyRow = string(datamodel.AnyRow)

	// maxEvent is the length of an event code (TR-069 A.3.3.1).
	maxEvent = 64

	vendorLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
)

func madeOf(text, letters string) bool { return text != "" && strings.Trim(text, letters) == "" }

func isRow(segment string) bool { return datamodel.Segment(segment).IsRow() }

// eventCode checks a vendor's or an operator's event. A single word is a name
// under oui, and anything else is sent as it is.
func eventCode(text, oui string) (string, error) {
	if !strings.Contains(text, " ") {
		text = "X " + oui + " " + text
	}
	switch {
	case !isVendorEvent(text):
		return "", errors.New(`expected "X <VENDOR> Name", "M <VENDOR> Name" or "M X_Name" in ASCII with the vendor in capitals, or just Name`)
	case len(text) > maxEvent:
		return "", fmt.Errorf("expected an event code of at most %d characters", maxEvent)
	}
	return text, nil
}

// isVendorEvent takes the two forms of TR-069 3.7.1.5, and "M <VENDOR> Name", which
// operators use. No standard event has one of these forms.
func isVendorEvent(code string) bool {
	if strings.ContainsFunc(code, func(r rune) bool { return r < ' ' || r > '~' }) {
		return false
	}
	if method, ok := strings.CutPrefix(code, "M X_"); ok && madeOf(method, datamodel.NameLetters) {
		return true
	}
	kind, rest, _ := strings.Cut(code, " ")
	vendor, name, _ := strings.Cut(rest, " ")
	return (kind == "X" || kind == "M") && madeOf(vendor, vendorLetters) && name != "" && name == strings.TrimSpace(name)
}
