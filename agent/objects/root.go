// Package objects holds what the bindings of the data model share. Its
// sub-packages declare the Broadband Forum objects and the vendor's own.
package objects

import "errors"

// Root is the root data model that the ACS expects.
type Root uint8

// The root data models.
const (
	// Device2 is TR-181 issue 2.
	Device2 Root = iota
	// Device1 is TR-106.
	Device1
)

func (r Root) String() string {
	if r == Device1 {
		return "Device:1"
	}
	return "Device:2"
}

// UnmarshalText reads "Device:1" or "Device:2".
func (r *Root) UnmarshalText(text []byte) error {
	switch string(text) {
	case Device2.String():
		*r = Device2
	case Device1.String():
		*r = Device1
	default:
		return errors.New(`expected "Device:2" or "Device:1"`)
	}
	return nil
}

// VendorName names something of the agent's own that no standard defines. It
// uses the box maker's OUI, as TR-106 3.3 asks.
func VendorName(oui, name string) string { return "X_" + oui + "_" + name }
