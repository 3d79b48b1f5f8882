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

// SharedSerialReporter is an optional part of an Identifier. It lets the agent
// replace a stored serial number that cannot tell one box from another.
type SharedSerialReporter interface {
	// SharedSerial reports whether many boxes have this serial number.
	SharedSerial(serial string) bool
}
