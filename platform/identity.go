package platform

import (
	"slices"
	"strings"
)

// NoIdentityError says that no source holds a serial number.
type NoIdentityError struct {
	// Tried has one entry for each source: its name and why it was passed over.
	Tried []string
}

func (e *NoIdentityError) Error() string {
	return "no serial number found; set device.serial or add a source to identity.sources. Tried: " +
		strings.Join(e.Tried, "; ")
}

// HardwareInspector is an optional part of an Identifier. It tells a box that
// is another one from a box whose facts are missing or worthless.
type HardwareInspector interface {
	InspectHardware() Hardware

	// SharedSerial reports whether many boxes have this serial number.
	SharedSerial(serial string) bool
}

// Hardware is one reading of a box's facts.
type Hardware struct {
	// Fingerprint is that of Identifier.
	Fingerprint string

	// StoredFingerprint also counts the values that a family of boxes shares.
	// The first release does so, and compares it after a rollback.
	StoredFingerprint string

	// Unreadable says that a fact is missing because of an error.
	Unreadable bool

	// Booting says that drivers may still load, and add to the last group of facts.
	Booting bool
}

// SharedFacts returns the facts that this box has in common with its family.
func (h Hardware) SharedFacts() []string {
	if h.Unreadable {
		return nil // The error may be why Fingerprint lacks a fact.
	}
	own := factsOf(h.Fingerprint)
	return slices.DeleteFunc(factsOf(h.StoredFingerprint), func(fact string) bool { return slices.Contains(own, fact) })
}

func factsOf(fingerprint string) []string {
	return strings.Fields(strings.ReplaceAll(fingerprint, ";", " "))
}

// WithoutFacts returns the fingerprint with the given facts taken out.
func WithoutFacts(fingerprint string, facts []string) string {
	for _, fact := range facts {
		fingerprint = strings.ReplaceAll(fingerprint, fact+" ", "")
	}
	if len(factsOf(fingerprint)) == 0 {
		return ""
	}
	return fingerprint
}

// Likeness is what two fingerprints say about their boxes.
type Likeness uint8

// The results of CompareHardware.
const (
	// NothingToCompare means that they have no kind of fact in common.
	NothingToCompare Likeness = iota
	// Alike means that the facts that decide are equal.
	Alike
	// Different means that one of the facts that decide differs.
	Different
)

// SameHardware reports whether two fingerprints are equal or Alike.
func SameHardware(a, b string) bool { return a == b || CompareHardware(a, b) == Alike }

// CompareHardware compares two fingerprints. Each is a list of kind=digest facts,
// in groups of falling reliability that a semicolon separates. An upgrade may
// show more facts or fewer, so the first group that has any in both decides.
func CompareHardware(a, b string) Likeness {
	groupsA, groupsB := strings.Split(a, ";"), strings.Split(b, ";")
	for i := range min(len(groupsA), len(groupsB)) {
		if likeness := compareFacts(groupsA[i], groupsB[i]); likeness != NothingToCompare {
			return likeness
		}
	}
	return NothingToCompare
}

func compareFacts(a, b string) Likeness {
	likeness := NothingToCompare
	for factA := range strings.FieldsSeq(a) {
		kindA, digestA, _ := strings.Cut(factA, "=")
		for factB := range strings.FieldsSeq(b) {
			kindB, digestB, _ := strings.Cut(factB, "=")
			if kindA == kindB && digestA != digestB {
				return Different
			}
			if factA == factB || digestA != "" && digestA == digestB {
				likeness = Alike
			}
		}
	}
	return likeness
}
