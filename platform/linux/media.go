package linux

import (
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/internal/dvb"
)

// Media implements platform.Media.
type Media struct {
	root   Root
	tuners dvb.Finder
}

// NewMedia returns the television hardware under root. It reads nothing yet.
func NewMedia(root Root) *Media {
	return &Media{root: root, tuners: dvb.Finder{Root: string(root)}}
}

// Tuners implements platform.Media.
func (m *Media) Tuners() []platform.Tuner { return m.tuners.Tuners() }

// HDMIOutputs implements platform.Media. A vendor's interface comes before DRM,
// which shows the same connector but not its mode.
func (m *Media) HDMIOutputs() []platform.HDMIOutput {
	if output, ok := m.amlogicHDMI(); ok {
		return []platform.HDMIOutput{output}
	}
	if output, ok := m.enigmaHDMI(); ok {
		return []platform.HDMIOutput{output}
	}
	return m.drmHDMI()
}

func (m *Media) drmHDMI() (outputs []platform.HDMIOutput) {
	const folder = "/sys/class/drm"
	for _, name := range m.root.List(folder) {
		if !strings.Contains(name, "-HDMI-") {
			continue
		}
		status, _ := m.root.Text(folder, name, "status")
		enabled, _ := m.root.Text(folder, name, "enabled")
		output := platform.HDMIOutput{Name: name, Enabled: enabled == "enabled", Connected: status == "connected"}
		if output.Connected {
			output.EDID = m.readEDID(folder, name, "edid")
		}
		outputs = append(outputs, output)
	}
	return outputs
}

func (m *Media) amlogicHDMI() (output platform.HDMIOutput, found bool) {
	const folder = "/sys/class/amhdmitx/amhdmitx0"
	plugged, err := m.root.Text(folder, "hpd_state")
	if err != nil {
		return output, false
	}
	// The mode is "null" when the output is off, and "576cvbs" when the picture goes elsewhere.
	mode, _ := m.root.Text("/sys/class/display/mode")
	output = platform.HDMIOutput{Name: "amhdmitx0", Connected: plugged == "1", Mode: parseVideoMode(mode)}
	output.Enabled = mode != "null" && !strings.Contains(mode, "cvbs")
	if output.Connected {
		output.EDID = m.readEDID(folder, "rawedid")
	}
	return output, true
}

// enigmaHDMI takes an EDID as the sign of a display, since there is no plug state.
func (m *Media) enigmaHDMI() (output platform.HDMIOutput, found bool) {
	const edid = "/proc/stb/hdmi/raw_edid"
	if !m.root.Exists(edid) {
		return output, false
	}
	mode, _ := m.root.Text("/proc/stb/video/videomode")
	output = platform.HDMIOutput{Name: "hdmi", Enabled: true, Mode: parseVideoMode(mode), EDID: m.readEDID(edid)}
	output.Connected = output.EDID != nil
	return output, true
}

// readEDID takes bytes or hexadecimal text. A buffer of zeros is no EDID.
func (m *Media) readEDID(elements ...string) []byte {
	data, _ := m.root.Read(elements...)
	if decoded, err := hex.DecodeString(strings.Join(strings.Fields(string(data)), "")); err == nil {
		data = decoded
	}
	if strings.Trim(string(data), "\x00") == "" {
		return nil
	}
	return data
}

// parseVideoMode reads names such as 1080i50hz, 2160p60hz420, 4k2k30hz, smpte24hz,
// 1366x768p60hz, 720p50 and 1080p. It returns the zero mode for any other.
func parseVideoMode(name string) platform.VideoMode {
	name, _, _ = strings.Cut(name, "hz")
	name = strings.NewReplacer("4k2ksmpte", "4096x2160p24", "smpte", "4096x2160p", "4k2k", "2160p").Replace(name)
	scan := strings.IndexAny(name, "ip")
	if scan < 0 {
		return platform.VideoMode{}
	}
	mode := platform.VideoMode{Rate: 60, Interlaced: name[scan] == 'i'}
	mode.Width, mode.Height = parsePictureSize(name[:scan])
	if mode.Interlaced && mode.Width == 720 {
		mode.Width = 1440
	}
	if rate := name[scan+1:]; rate != "" {
		mode.Rate = positiveNumber(rate, 8)
	} else if mode.Height == 576 {
		mode.Rate = 50
	}
	if mode.Width == 0 || mode.Height == 0 || mode.Rate == 0 {
		return platform.VideoMode{}
	}
	return mode
}

// parsePictureSize reads WIDTHxHEIGHT, or the height of a television format.
func parsePictureSize(size string) (width, height uint16) {
	if across, down, hasWidth := strings.Cut(size, "x"); hasWidth {
		return positiveNumber(across, 16), positiveNumber(down, 16)
	}
	height = positiveNumber(size, 16)
	return map[uint16]uint16{480: 720, 576: 720, 720: 1280, 1080: 1920, 2160: 3840}[height], height
}

// positiveNumber returns zero for anything but a number that fits in so many bits.
func positiveNumber(text string, bits int) uint16 {
	number, err := strconv.ParseUint(text, 10, bits)
	if err != nil {
		return 0
	}
	return uint16(number)
}
