// Package fact writes and reads the words of a fingerprint. The first release
// compares a stored fingerprint after a rollback, and ignores kinds that it does
// not know, so all that it lacks is expressed as further kinds.
package fact

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
)

// The kinds that have a meaning of their own.
const (
	// Opaque is a word with no kind, from a box that has its own form of fingerprint.
	Opaque = ""
	// Shared repeats the digest of a value that a family of boxes has in common.
	Shared = "shared"
	// Unreadable says that an error hid a fact of its group.
	Unreadable = "unreadable"
	// Ethernet and WiFi are the addresses of the built-in interfaces.
	Ethernet = "ethernet"
	WiFi     = "wifi"
	// MAC is the one address that the first release knows. Which one that is
	// depends on the drivers that have loaded.
	MAC = "mac"
)

// Fact is one word of a fingerprint.
type Fact struct {
	// Group is 0 for the most reliable facts.
	Group        int
	Kind, Digest string
}

// Error returns the fact of kind Unreadable for a group.
func Error(group int) Fact { return Fact{group, Unreadable, "error"} }

// Digest stands for a value in a fingerprint.
func Digest(value string) string {
	sum := sha256.Sum256([]byte(strings.ToLower(value)))
	return hex.EncodeToString(sum[:8])
}

// FamilyValues lists shared values that the first release took for facts.
func FamilyValues() []string {
	return []string{
		"000023344566",                         // The MAC address built into HiSilicon's U-Boot.
		"03000200-0400-0500-0006-000700080009", // AMI's default DMI UUID, in both byte orders.
		"00020003-0004-0005-0006-000700080009",
	}
}

// KnownSharedDigests identifies shared values that the first release stored
// unmarked, even when the box does not show them any more.
func KnownSharedDigests() (digests []string) {
	for _, value := range FamilyValues() {
		digests = append(digests, Digest(value))
	}
	for family := range 256 {
		// An Amlogic chip gives only its family's number as its serial.
		digests = append(digests, Digest(fmt.Sprintf("%02x00000000000000", family)))
	}
	return digests
}

// Parse reads groups that semicolons separate, each a list of kind=digest words.
func Parse(fingerprint string) (facts []Fact) {
	for group, words := range strings.Split(fingerprint, ";") {
		for word := range strings.FieldsSeq(words) {
			kind, digest, _ := strings.Cut(word, "=")
			if strings.Trim(digest, "=") == "" { // Base64 may end with "=".
				kind, digest = Opaque, word
			}
			facts = append(facts, Fact{group, kind, digest})
		}
	}
	return facts
}

// Format is the inverse of Parse. It sorts the facts, so that the same ones give
// the same text and cost no write to flash.
func Format(facts []Fact) string {
	sorted := slices.SortedFunc(slices.Values(facts), func(a, b Fact) int {
		return cmp.Or(a.Group-b.Group, strings.Compare(a.Kind, b.Kind), strings.Compare(a.Digest, b.Digest))
	})
	var groups []string
	for _, f := range slices.Compact(sorted) {
		for len(groups) <= f.Group {
			groups = append(groups, "")
		}
		if f.Kind != Opaque {
			groups[f.Group] += f.Kind + "="
		}
		groups[f.Group] += f.Digest + " "
	}
	return strings.Join(groups, ";")
}
