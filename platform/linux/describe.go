package linux

import (
	"strings"
	"unicode"

	"github.com/stbagent/stbagent/platform"
)

// maxDescription is the length of ModelName and the versions in TR-181.
const maxDescription = 64

// DeviceConfig goes inline in the section "device". What is empty is detected.
type DeviceConfig struct {
	ModelName           string `key:"model_name"`
	HardwareVersion     string `key:"hardware_version"`
	HardwareVersionFile string `key:"hardware_version_file"`
	SoftwareVersionFile string `key:"software_version_file"`
}

// place is where a fact may be written: the first line of a file, or the values
// of some of its keys, joined by "-".
type place struct {
	file string
	keys []string
}

func placeAt(file string, keys ...string) place { return place{file, keys} }

// Describe implements platform.Box.
func (b *Box) Describe() platform.Description {
	found := b.hardware()
	found.SoftwareVersion = b.describe(platform.Finding{}, b.config.Device.SoftwareVersionFile,
		placeAt("/version.txt", "imagename"), placeAt("/version.txt"),
		placeAt("/system/build.prop", "ro.build.version.incremental"),
		placeAt("/etc/image-version", "version", "build"),
		placeAt("/etc/os-release", "IMAGE_VERSION"),
		placeAt("/etc/os-release", "VERSION_ID", "BUILD_ID"),
		placeAt("/usr/lib/os-release", "VERSION_ID", "BUILD_ID"),
		placeAt("/etc/version"))
	return found
}

func (b *Box) describeHardware() platform.Description {
	device := b.config.Device
	return platform.Description{
		Model: b.describe(platform.Finding{Value: device.ModelName, Source: "device.model_name"}, "",
			placeAt("/proc/stb/info/hwmodel"), placeAt("/proc/stb/info/gbmodel"),
			placeAt("/proc/stb/info/vumodel"), placeAt("/proc/stb/info/boxtype"),
			placeAt("/system/build.prop", "ro.product.model"),
			placeAt("/vendor/build.prop", "ro.product.vendor.model"),
			placeAt("/sys/firmware/devicetree/base/model"), placeAt("/proc/device-tree/model"),
			placeAt("/proc/stb/info/model"), // Many brands imitate another's here.
			placeAt("/sys/class/dmi/id/product_name"),
			placeAt("/proc/cpuinfo", "machine"), placeAt("/proc/cpuinfo", "Hardware")),
		HardwareVersion: b.describe(platform.Finding{Value: device.HardwareVersion, Source: "device.hardware_version"}, device.HardwareVersionFile,
			placeAt("/proc/stb/info/board_revision"), placeAt("/proc/stb/info/version"),
			placeAt("/sys/class/dmi/id/board_version"),
			placeAt("/proc/cpuinfo", "Revision"), placeAt("/sys/devices/soc0/revision")),
	}
}

func (b *Box) describe(configured platform.Finding, file string, places ...place) platform.Finding {
	if configured.Value != "" {
		return configured
	}
	if file != "" {
		// No other place stands in for it: a different version would pass for an upgrade.
		return placeAt(file).read("")
	}
	for _, place := range places {
		if found := place.read(b.root); strings.Trim(found.Value, "0") != "" && !isStockPhrase(found.Value) {
			return found
		}
	}
	return platform.Finding{}
}

func (p place) read(root Root) platform.Finding {
	text, _ := root.Text(p.file)
	value := firstLineOf(text)
	if len(p.keys) > 0 {
		var parts []string
		for _, key := range p.keys {
			if part := valueOfKey(text, key); part != "" {
				parts = append(parts, part)
			}
		}
		value = strings.Join(parts, "-")
	}
	printable := make([]rune, 0, maxDescription)
	for _, char := range strings.ToValidUTF8(value, "") {
		if unicode.IsPrint(char) && len(printable) < maxDescription {
			printable = append(printable, char)
		}
	}
	if len(printable) == 0 {
		return platform.Finding{}
	}
	return platform.Finding{Value: string(printable), Source: root.Path(p.file)}
}

// firstLineOf also stops at a NUL, and drops the 0xFF bytes of erased flash.
func firstLineOf(text string) string {
	text = trimPadding(text)
	if end := strings.IndexAny(text, "\x00\r\n"); end >= 0 {
		text = text[:end]
	}
	for strings.HasSuffix(text, "\xFF") {
		text = text[:len(text)-1]
	}
	return trimPadding(text)
}

// valueOfKey reads the first line of the form key=value or key: value.
func valueOfKey(text, key string) string {
	for line := range strings.Lines(text) {
		if split := strings.IndexAny(line, "=:"); split > 0 && strings.TrimSpace(line[:split]) == key {
			return strings.Trim(trimPadding(line[split+1:]), `"'`)
		}
	}
	return ""
}
