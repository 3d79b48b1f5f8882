// Package edid reads what a display says about itself: the VESA E-EDID base
// block and its CTA-861 extensions.
package edid

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/platform"
)

const (
	blockSize      = 128
	descriptorSize = 18
	header         = "\x00\xff\xff\xff\xff\xff\xff\x00"

	firstDescriptor = 54
	extensionCount  = 126
	tagProductName  = 0xfc
	tagCTA          = 0x02

	// maxModes is several times what a real display lists.
	maxModes = 128
)

// Display is what an EDID tells.
type Display struct {
	// Manufacturer is a PNP code of three letters.
	Manufacturer string
	// Name may be empty.
	Name string
	// Modes has the preferred mode first, and each mode once. It leaves out the
	// base block's lists of computer modes.
	Modes []platform.VideoMode
	// ReportsLatency is set if the display takes part in HDMI's lip sync correction.
	ReportsLatency bool
	// VideoLatencyMillis is for progressive video.
	VideoLatencyMillis platform.Measure
	Supports3D         bool
}

// Parse needs a sound base block, and passes over extensions that are damaged or cut off.
func Parse(data []byte) (Display, error) {
	var d Display
	switch {
	case len(data) < blockSize:
		return d, errors.New("the EDID is shorter than one block")
	case string(data[:len(header)]) != header:
		return d, errors.New("the EDID lacks its header")
	case !sumsToZero(data[:blockSize]):
		return d, errors.New("the EDID's checksum is wrong")
	}
	id := binary.BigEndian.Uint16(data[8:])
	d.Manufacturer = string([]byte{'@' + byte(id>>10&31), '@' + byte(id>>5&31), '@' + byte(id&31)})
	d.readDescriptors(data[firstDescriptor:extensionCount])
	// The base block's count is not used: an HDMI 2.1 display may have more than it says.
	for block := range slices.Chunk(data[blockSize:], blockSize) {
		if len(block) == blockSize && block[0] == tagCTA && sumsToZero(block) {
			d.readCTA(block)
		}
	}
	return d, nil
}

func sumsToZero(block []byte) bool {
	var sum byte
	for _, b := range block {
		sum += b
	}
	return sum == 0
}

func (d *Display) readDescriptors(area []byte) {
	for ; len(area) >= descriptorSize; area = area[descriptorSize:] {
		switch {
		case area[0] != 0 || area[1] != 0:
			d.add(detailedTiming(area))
		case area[3] == tagProductName:
			name, _, _ := bytes.Cut(area[5:descriptorSize], []byte{'\n'})
			d.Name = strings.TrimSpace(strings.Map(keepPrintable, string(name)))
		}
	}
}

func keepPrintable(r rune) rune {
	if r < ' ' || r > '~' {
		return -1
	}
	return r
}

// detailedTiming returns the zero mode for a timing that no display could show.
func detailedTiming(b []byte) platform.VideoMode {
	twelveBits := func(low, high byte) int { return int(low) | int(high&15)<<8 }
	width, height := twelveBits(b[2], b[4]>>4), twelveBits(b[5], b[7]>>4)
	if width < 64 || height < 64 {
		return platform.VideoMode{}
	}
	clock := int(binary.LittleEndian.Uint16(b)) * 10_000
	pixels := (width + twelveBits(b[3], b[4])) * (height + twelveBits(b[6], b[7]))
	rate := (clock + pixels/2) / pixels
	if rate < 1 || rate > 1000 {
		return platform.VideoMode{}
	}
	interlaced := b[17]&0x80 != 0
	if interlaced {
		height *= 2
	}
	return platform.VideoMode{Width: uint16(width), Height: uint16(height), Rate: uint16(rate), Interlaced: interlaced}
}

func (d *Display) add(mode platform.VideoMode) {
	if mode.Width != 0 && len(d.Modes) < maxModes && !slices.Contains(d.Modes, mode) {
		d.Modes = append(d.Modes, mode)
	}
}
