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
	maxDepth = 24

	upperAndDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	vendorLetters  = upperAndDigits + "-_"
	nameLetters    = vendorLetters + "abcdefghijklmnopqrstuvwxyz"
)

func madeOf(text, letters string) bool { return text != "" && strings.Trim(text, letters) == "" }

func isRow(segment string) bool { return datamodel.Segment(segment).IsRow() }

// splitName returns the segments of a parameter's name below the root.
func splitName(name string) ([]string, error) {
	path := datamodel.Path(name)
	var segments []string
	for parent, segment := range path.Segments() {
		if parent != "" {
			segments = append(segments, string(segment))
		}
	}
	switch {
	case !path.IsRooted():
		return nil, fmt.Errorf("expected a name that begins with %q", datamodel.RootPath)
	case len(name) > datamodel.MaxPathLength || len(segments) > maxDepth:
		return nil, fmt.Errorf("expected at most %d characters and %d levels", datamodel.MaxPathLength, maxDepth)
	case path.IsObject() || isRow(segments[len(segments)-1]):
		return nil, errors.New("expected the name of a parameter, not of an object or row")
	}
	for i, segment := range segments {
		switch {
		case isRow(segment) && (i == 0 || isRow(segments[i-1])):
			return nil, fmt.Errorf("expected a table's name before %q", segment)
		case isRow(segment):
		case !madeOf(segment, nameLetters) || segment[0] <= '9':
			return nil, fmt.Errorf("%q: expected letters, digits, _ and -, beginning with a letter", segment)
		}
	}
	return segments, nil
}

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
	if method, ok := strings.CutPrefix(code, "M X_"); ok && madeOf(method, nameLetters) {
		return true
	}
	kind, rest, _ := strings.Cut(code, " ")
	vendor, name, _ := strings.Cut(rest, " ")
	return (kind == "X" || kind == "M") && madeOf(vendor, vendorLetters) && name != "" && name == strings.TrimSpace(name)
}
