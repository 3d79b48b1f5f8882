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
