package platform

import "strings"

// NoIdentityError says that no source holds a serial number.
type NoIdentityError struct {
	// Tried has one entry for each source: its name and why it was passed over.
	Tried []string
}

func (e *NoIdentityError) Error() string {
	return "no serial number found; set device.serial or add a source to identity.sources. Tried: " +
		strings.Join(e.Tried, "; ")
}

// SameHardware compares two fingerprints. Each is a list of kind=digest facts,
// in groups of falling reliability that a semicolon separates. An upgrade may
// show more facts or fewer, so the first group that has any in both decides.
func SameHardware(a, b string) bool {
	for a != b && a != "" && b != "" {
		var groupA, groupB string
		groupA, a, _ = strings.Cut(a, ";")
		groupB, b, _ = strings.Cut(b, ";")
		shared := false
		for factA := range strings.FieldsSeq(groupA) {
			kindA, digestA, _ := strings.Cut(factA, "=")
			for factB := range strings.FieldsSeq(groupB) {
				kindB, digestB, _ := strings.Cut(factB, "=")
				if kindA == kindB && digestA != digestB {
					return false
				}
				shared = shared || factA == factB || digestA != "" && digestA == digestB
			}
		}
		if shared || a == "" || b == "" {
			return shared
		}
	}
	return a == b
}
