package dvb

import "unsafe"

// Amlogic's kernels before 4.9 depart from linux/dvb/frontend.h in the ways below.

// Their 64-bit build passes on a 32-bit program's FE_GET_PROPERTY untranslated,
// so the program has to use the layout of a 64-bit one.
type (
	wideProperty struct {
		command uint32
		_       [3]uint32
		union   [56]byte
		_       int32
	}
	widePropertyList struct {
		count uint32
		_     uint32
		// first is one 64-bit, little-endian pointer.
		first [8 / pointerSize]*wideProperty
	}
)

// longParameters has the word that they add to dvb_frontend_parameters.
type longParameters struct {
	legacyParameters
	_ uint32
}

// A request holds the size of its argument, so other kernels do not know these, and refuse them.
const (
	getWideProperty = requestBase | 83 | unsafe.Sizeof(widePropertyList{})<<16
	getLongFrontend = requestBase | 77 | unsafe.Sizeof(longParameters{})<<16
)

// getWideProperties answers the commands in all, as FE_GET_PROPERTY does.
func getWideProperties(d device, all properties) error {
	wide := make([]wideProperty, len(all))
	for i := range all {
		wide[i].command = all[i].command
	}
	list := widePropertyList{count: uint32(len(wide))}
	list.first[0] = &wide[0]
	if err := d.ioctl(getWideProperty, unsafe.Pointer(&list)); err != nil {
		return err
	}
	for i := range all {
		copy(all[i].union[:], wide[i].union[:])
	}
	return nil
}

// systemOf names a delivery system. Amlogic puts SYS_ANALOG in the place of
// SYS_TURBO and moves that up by one, so the tuner's capabilities decide.
func (f *frontend) systemOf(code uint32) system {
	switch {
	case code == systemTurbo && !f.canTurbo:
		return system{"Analog", analog}
	case code == systemTurbo+1 && f.canTurbo:
		return systems[systemTurbo]
	case code < uint32(len(systems)):
		return systems[code]
	}
	return system{}
}
