package tr181

import (
	"hash/crc32"
	"strconv"
	"strings"
)

// Instance numbers must stay with their thing, also over a reboot (TR-069
// A.2.2.1). Here they follow from its name, so nothing has to be stored.
const (
	familySize     = 100
	loopbackNumber = 900
	firstHashed    = 1000
	// hashedNumbers leaves room to double a number within the int32 that some
	// servers keep it in.
	hashedNumbers = 1_000_000_000
)

// linkNumber gives the usual names the small numbers that servers' templates
// expect: eth0 is 1, wlan0 is 101 and end0 is 201.
func linkNumber(name string) uint32 {
	if name == "lo" {
		return loopbackNumber
	}
	for i, family := range [...]string{"eth", "wlan", "end"} {
		if digits, ok := strings.CutPrefix(name, family); ok {
			if unit, err := strconv.ParseUint(digits, 10, 32); err == nil && unit < familySize && decimal(uint32(unit)) == digits {
				return uint32(i)*familySize + uint32(unit) + 1
			}
		}
	}
	return hashedNumber(name)
}

func hashedNumber(name string) uint32 {
	return firstHashed + crc32.ChecksumIEEE([]byte(name))%hashedNumbers
}

// numbering keeps the numbers of one table apart, should two names hash alike.
type numbering map[uint32]bool

func (taken numbering) take(number uint32) uint32 {
	for taken[number] {
		number++
	}
	taken[number] = true
	return number
}
