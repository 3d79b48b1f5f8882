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

// isVendorName reports whether segment is X_<VENDOR>_Name (TR-106 3.3).
func isVendorName(segment string) bool {
	rest, prefixed := strings.CutPrefix(segment, "X_")
	vendor, name, _ := strings.Cut(rest, "_")
	return prefixed && madeOf(vendor, vendorLetters) && name != ""
}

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
	vendors := false
	for i, segment := range segments {
		switch {
		case isRow(segment) && (i == 0 || isRow(segments[i-1])):
			return nil, fmt.Errorf("expected a table's name before %q", segment)
		case segment == anyRow && !vendors:
			return nil, errors.New("a row of a standard table needs its number, not {i}")
		case isRow(segment):
		case !madeOf(segment, nameLetters) || segment[0] <= '9':
			return nil, fmt.Errorf("%q: expected letters, digits, _ and -, beginning with a letter", segment)
		}
		vendors = vendors || isVendorName(segment)
	}
	if !vendors {
		return nil, errors.New("expected a part named X_<OUI or DOMAIN>_Name, with the vendor in capitals, as in Device.X_00AB12_Fan.Speed")
	}
	return segments, nil
}

// eventCode returns text as "X <VENDOR> name" (TR-069 3.7.1.5). A single word
// is a name under oui.
func eventCode(text, oui string) (string, error) {
	if !strings.Contains(text, " ") {
		text = "X " + oui + " " + text
	}
	rest, prefixed := strings.CutPrefix(text, "X ")
	vendor, name, _ := strings.Cut(rest, " ")
	printable := !strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r > '~' })
	switch {
	case !prefixed || !madeOf(vendor, vendorLetters) || name == "" || name != strings.TrimSpace(name) || !printable:
		return "", errors.New(`expected a vendor event: "X <OUI or DOMAIN> Name" in ASCII with the vendor in capitals, or just Name`)
	case len(text) > maxEvent:
		return "", fmt.Errorf("expected an event code of at most %d characters", maxEvent)
	}
	return text, nil
}
