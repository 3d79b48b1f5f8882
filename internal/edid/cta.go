package edid

import "github.com/stbagent/stbagent/platform"

const (
	blockVideo       = 2
	blockVendor      = 3
	blockExtended    = 7
	extendedVideo420 = 14
	hdmiOUI          = "\x03\x0c\x00"
)

func (d *Display) readCTA(block []byte) {
	const firstDataBlock = 4
	revision, timings := block[1], int(block[2])
	if timings < firstDataBlock || timings >= blockSize {
		return
	}
	for rest := block[firstDataBlock:timings]; revision >= 3 && len(rest) > 0; {
		tag, end := rest[0]>>5, 1+int(rest[0]&31)
		if end > len(rest) {
			break
		}
		switch payload := rest[1:end]; {
		case tag == blockVideo:
			d.readVideoCodes(payload)
		case tag == blockExtended && end > 1 && payload[0] == extendedVideo420:
			d.readVideoCodes(payload[1:])
		case tag == blockVendor && end > 3 && string(payload[:3]) == hdmiOUI:
			d.readHDMI(payload)
		}
		rest = rest[end:]
	}
	d.readDescriptors(block[timings : blockSize-1])
}

func (d *Display) readVideoCodes(codes []byte) {
	for _, code := range codes {
		// The top bit marks a native mode, but only for codes 1 to 64.
		if code > 128 && code <= 192 {
			code -= 128
		}
		d.add(modeOf(code))
	}
}

// readHDMI reads the vendor-specific data block of HDMI 1.4.
func (d *Display) readHDMI(payload []byte) {
	const (
		hasLatency           = 0x80
		hasInterlacedLatency = 0x40
		hasVideoDetails      = 0x20
	)
	if len(payload) < 8 {
		return
	}
	flags, rest := payload[7], payload[8:]
	if flags&hasLatency != 0 {
		size := 2
		if flags&hasInterlacedLatency != 0 {
			size = 4
		}
		if len(rest) < size {
			return
		}
		d.ReportsLatency = true
		// 0 is unknown and 255 is no video.
		if code := rest[0]; code >= 1 && code <= 251 {
			d.VideoLatencyMillis = platform.Measured(2 * int64(code-1))
		}
		rest = rest[size:]
	}
	if flags&hasVideoDetails == 0 || len(rest) == 0 {
		return
	}
	d.Supports3D = rest[0]&0x80 != 0
	if len(rest) < 2 {
		return
	}
	// Early 4K displays list those modes only here, under codes of HDMI's own.
	ctaCodes := [...]byte{1: 95, 2: 94, 3: 93, 4: 98}
	for _, code := range rest[2:min(2+int(rest[1]>>5), len(rest))] {
		if int(code) < len(ctaCodes) {
			d.add(modeOf(ctaCodes[code]))
		}
	}
}
