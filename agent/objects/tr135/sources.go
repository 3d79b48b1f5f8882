package tr135

import (
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/platform"
)

// These methods ask every source but the hardware. Their paths start below the service.

// given returns a parameter's value.
func (s *service) given(object, name string) (value string, ok bool) {
	if value, ok = s.external.Value(Path + object + name); ok {
		return value, true
	}
	if value, ok = s.fixed.Value(object, name); ok {
		return value, true
	}
	return s.player.Value(object, name)
}

// referenced is given for the row that a reference names, in full or, as in
// TR-135's examples, from the service on: .AVStreams.AVStream.2.
func (s *service) referenced(reference, name string) (value string, ok bool) {
	row := strings.Trim(strings.TrimPrefix(reference, Path), ".")
	return s.given(row+".", name)
}

// isGiven reports whether there is a value below an object.
func (s *service) isGiven(object string) bool {
	_, isPublished := s.external.Below(Path + object)
	_, isFixed := s.fixed.Below(object)
	_, isPlayed := s.player.Below(object)
	return isPublished || isFixed || isPlayed
}

// givenRows lists the rows of a table in rising order.
func (s *service) givenRows(table string) []uint32 {
	published, _ := s.external.Below(Path + table)
	fixed, _ := s.fixed.Below(table)
	played, _ := s.player.Below(table)
	rows := slices.Concat(published, fixed, played)
	slices.Sort(rows)
	return slices.Compact(rows)
}

// nameOf puts the vendor's prefix before a name that takes it.
func (s *service) nameOf(name string, of traits) string {
	if of.has(vendor) {
		return objects.VendorName(s.oui, name)
	}
	return name
}

// playerWithoutOUI asks a platform.Player, which knows no OUI, for X_Name in
// place of X_<OUI>_Name.
type playerWithoutOUI struct {
	player platform.Player
	prefix string
}

func (p playerWithoutOUI) shorten(path string) string {
	return strings.ReplaceAll(path, p.prefix, "X_")
}

func (p playerWithoutOUI) Below(object string) ([]uint32, bool) {
	return p.player.Below(p.shorten(object))
}

func (p playerWithoutOUI) Value(object, name string) (string, bool) {
	return p.player.Value(p.shorten(object), p.shorten(name))
}
