package platform

import (
	"slices"

	"github.com/stbagent/stbagent/platform/internal/fact"
)

// Likeness is what two fingerprints say about their boxes.
type Likeness uint8

// The results of CompareHardware.
const (
	// NothingToCompare means that no stored fact is either confirmed or replaced.
	NothingToCompare Likeness = iota
	// Alike means that a stored fact is still there.
	Alike
	// Different means that another value has taken the place of a stored fact.
	Different
)

// CompareHardware compares a stored fingerprint with the current one. Each is a
// list of kind=digest facts, in groups of falling reliability that a semicolon
// separates. A fact that is merely missing or new proves nothing, so the first
// group with a fact that is confirmed or replaced decides.
func CompareHardware(stored, current string) Likeness {
	if stored == "" {
		return NothingToCompare
	}
	shared := fact.KnownSharedDigests()
	for _, f := range fact.Parse(stored + ";" + current) {
		if f.Kind == fact.Shared {
			shared = append(shared, f.Digest)
		}
	}
	isShared := func(f fact.Fact) bool { return slices.Contains(shared, f.Digest) }
	before := slices.DeleteFunc(fact.Parse(stored), isShared)
	now := slices.DeleteFunc(fact.Parse(current), isShared)
	if hasKind(before, fact.Ethernet) || hasKind(before, fact.WiFi) {
		// They say the same as the MAC fact, whichever driver loads first.
		before = withoutKind(before, fact.MAC)
	}
	added := slices.DeleteFunc(slices.Clone(now), func(f fact.Fact) bool { return hasDigest(before, f.Digest) })

	likeness := NothingToCompare
	for i, f := range before {
		switch {
		case f.Kind == fact.Unreadable: // It says nothing about the box.
		case hasDigest(now, f.Digest):
			likeness = Alike
		case f.Kind == fact.Opaque || hasKind(added, f.Kind):
			return Different
		}
		endsGroup := i+1 == len(before) || before[i+1].Group != f.Group
		// A weaker fact must not decide in place of one that an error hides.
		hidden := slices.Contains(now, fact.Error(f.Group))
		if endsGroup && (likeness == Alike || hidden) {
			break
		}
	}
	return likeness
}

// MergeFingerprints returns what to store for a box that had the stored
// fingerprint: its current facts, and those of the kinds that it does not show now.
func MergeFingerprints(stored, current string) string {
	now := fact.Parse(current)
	if stored != "" && hasKind(now, fact.Unreadable) {
		return stored
	}
	merged := withoutKind(now, fact.Unreadable)
	for _, f := range fact.Parse(stored) {
		if f.Kind == fact.Shared || !hasKind(now, f.Kind) {
			merged = append(merged, f)
		}
	}
	return fact.Format(merged)
}

// HasFacts reports whether a fingerprint can tell its box from another.
func HasFacts(fingerprint string) bool { return CompareHardware(fingerprint, fingerprint) == Alike }

// HasFactFor reports whether value is one of the facts in a fingerprint.
func HasFactFor(fingerprint, value string) bool {
	return hasDigest(fact.Parse(fingerprint), fact.Digest(value))
}

func withoutKind(facts []fact.Fact, kind string) []fact.Fact {
	return slices.DeleteFunc(slices.Clone(facts), func(f fact.Fact) bool { return f.Kind == kind })
}

func hasKind(facts []fact.Fact, kind string) bool {
	return slices.ContainsFunc(facts, func(f fact.Fact) bool { return f.Kind == kind })
}

func hasDigest(facts []fact.Fact, digest string) bool {
	return slices.ContainsFunc(facts, func(f fact.Fact) bool { return f.Digest == digest })
}
