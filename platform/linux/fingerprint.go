package linux

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/stbagent/stbagent/platform"
)

// driverLoadTime is how long after a boot drivers may still be loading.
const driverLoadTime = 2 * time.Minute

// Fingerprint implements platform.Identifier.
func (b *Box) Fingerprint() string { return b.InspectHardware().Fingerprint }

// InspectHardware implements platform.HardwareInspector.
func (b *Box) InspectHardware() platform.Hardware {
	early, late := b.readFacts()
	if early.unreadable {
		// A MAC address may change, and must not decide in place of a better fact.
		late.text = ""
	}
	lenient := New(b.config, b.runner)
	lenient.keepsFamilyValues = true
	storedEarly, storedLate := lenient.readFacts()
	return platform.Hardware{
		Fingerprint:       joinGroups(early, late),
		StoredFingerprint: joinGroups(storedEarly, storedLate),
		Unreadable:        early.unreadable || late.unreadable,
		Booting:           b.Uptime() < driverLoadTime,
	}
}

// factGroup is one group of a fingerprint.
type factGroup struct {
	text       string
	unreadable bool
}

func (g *factGroup) add(kind, value string, err error) {
	switch {
	case err == nil:
		g.text += hardwareFact(kind, value)
	case unlessMissingOrDenied(err) != nil:
		g.unreadable = true
	}
}

func joinGroups(early, late factGroup) string {
	if early.text == "" && late.text == "" {
		return ""
	}
	return early.text + ";" + late.text
}

// readFacts puts the facts that wait for a driver in the late group.
func (b *Box) readFacts() (early, late factGroup) {
	addSources := func(group *factGroup, names ...string) {
		for _, name := range names {
			serial, err := b.askSource(context.Background(), SerialSource{Builtin: name})
			group.add(name, serial, err)
		}
	}
	soc, err := b.firstSerialIn("/sys/devices/soc0/serial_number")
	early.add("soc", soc, err)
	uuid, err := b.firstSerialIn("/sys/class/dmi/id/product_uuid")
	early.add("dmi", uuid, err)
	cards, err := b.emmcSerials()
	early.add("emmc", cards, err)
	addSources(&early, "device_tree", "cpuinfo", "cmdline")
	addSources(&late, "mac", "enigma2")
	return early, late
}

func hardwareFact(kind, value string) string {
	if value == "" {
		return ""
	}
	digest := sha256.Sum256([]byte(strings.ToLower(value)))
	return kind + "=" + hex.EncodeToString(digest[:8]) + " "
}

// emmcSerials leaves out SD cards, which move between boxes.
func (b *Box) emmcSerials() (string, error) {
	const bus = "/sys/bus/mmc/devices"
	names, err := b.root.readNames(bus)
	if err != nil {
		return "", err
	}
	var serials []string
	for _, name := range names {
		kind, err := b.root.Text(bus, name, "type")
		if kind == "MMC" {
			var serial string
			serial, err = b.firstSerialIn(path.Join(bus, name, "cid"))
			serials = append(serials, serial)
		}
		if unlessMissingOrDenied(err) != nil {
			return "", err
		}
	}
	slices.Sort(serials)
	return strings.Join(serials, ""), nil
}
