package linux

import (
	"cmp"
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

// location is where a fact may be written: the first line of a file, or the values
// of some of its keys, joined by "-".
type location struct {
	file string
	keys []string
	// suffixKey's value is joined to the others unless it is all zeros.
	suffixKey string
}

func locationOf(file string, keys ...string) location { return location{file: file, keys: keys} }

// Describe implements platform.Box.
func (b *Box) Describe() platform.Description {
	found := b.hardware()
	found.SoftwareVersion = b.softwareVersion()
	return found
}

func (b *Box) describeHardware() platform.Description {
	device := b.config.Device
	return platform.Description{
		Model: b.describe(platform.Finding{Value: device.ModelName, Source: "device.model_name"}, "",
			locationOf("/proc/stb/info/hwmodel"), locationOf("/proc/stb/info/gbmodel"),
			locationOf("/proc/stb/info/vumodel"), locationOf("/proc/stb/info/boxtype"),
			locationOf("/system/build.prop", "ro.product.model"),
			locationOf("/vendor/build.prop", "ro.product.vendor.model"),
			locationOf("/vendor/build.prop", "ro.vendor.product.model"), // Android 8 spells it so.
			locationOf("/sys/firmware/devicetree/base/model"), locationOf("/proc/device-tree/model"),
			locationOf("/proc/stb/info/model"), // Many brands give another brand's model here.
			locationOf("/sys/class/dmi/id/product_name"),
			locationOf("/proc/cpuinfo", "machine"), locationOf("/proc/cpuinfo", "Hardware")),
		HardwareVersion: b.describe(platform.Finding{Value: device.HardwareVersion, Source: "device.hardware_version"}, device.HardwareVersionFile,
			locationOf("/proc/stb/info/board_revision"), locationOf("/proc/stb/info/version"),
			locationOf("/sys/class/dmi/id/board_version"),
			locationOf("/proc/cpuinfo", "Revision"), locationOf("/sys/devices/soc0/revision")),
	}
}

func (b *Box) describe(configured platform.Finding, file string, locations ...location) platform.Finding {
	if configured.Value != "" {
		return configured
	}
	if file != "" {
		// There is no fallback, since a version from elsewhere would look like an upgrade.
		text, _ := Root("").Text(file)
		return locationOf(file).find("", text)
	}
	var text string
	for i, candidate := range locations {
		if i == 0 || candidate.file != locations[i-1].file {
			text, _ = b.root.Text(candidate.file)
		}
		if found := candidate.find(b.root, text); strings.Trim(found.Value, "0") != "" && !isFillerText(found.Value) {
			return found
		}
	}
	return platform.Finding{}
}

// find takes the fact from text, which is that of the location's file.
func (l location) find(root Root, text string) platform.Finding {
	value := firstLineOf(text)
	if len(l.keys) > 0 {
		var parts []string
		for _, key := range l.keys {
			if part := valueInAnySpelling(text, key); part != "" {
				parts = append(parts, part)
			}
		}
		if suffix := valueInAnySpelling(text, l.suffixKey); len(parts) > 0 && strings.Trim(suffix, "0") != "" {
			parts = append(parts, suffix)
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
	return platform.Finding{Value: string(printable), Source: root.Path(l.file)}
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
	return firstValue(text, func(name string) bool { return name == key })
}

// valueInAnySpelling is valueOfKey for files that an image's makers write, where the
// key may also be in another case or follow a shell's "export".
func valueInAnySpelling(text, key string) string {
	if key == "" {
		return ""
	}
	return cmp.Or(valueOfKey(text, key), firstValue(text, func(name string) bool {
		return strings.EqualFold(strings.TrimSpace(strings.TrimPrefix(name, "export ")), key)
	}))
}

func firstValue(text string, isKey func(name string) bool) string {
	for line := range strings.Lines(text) {
		if split := strings.IndexAny(line, "=:"); split > 0 && isKey(strings.TrimSpace(line[:split])) {
			return unquote(trimPadding(line[split+1:]))
		}
	}
	return ""
}

// unquote also drops what follows the closing quote, such as a comment.
func unquote(value string) string {
	if strings.HasPrefix(value, `"`) || strings.HasPrefix(value, "'") {
		value, _, _ = strings.Cut(value[1:], value[:1])
	}
	return value
}
