package linux

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/platform/internal/fact"
)

// The groups of a fingerprint, by falling reliability.
const (
	chipFacts   = iota
	driverFacts // They are missing until their driver has loaded.
	wifiFacts   // A Wi-Fi module can be replaced, and some drivers make up an address.
)

// Fingerprint implements platform.Identifier. It includes the values that a
// family of boxes shares, marked as such, because the first release counts them.
func (b *Box) Fingerprint() string {
	reader := New(b.config, b.runner)
	reader.keepsFamilyValues = true

	var facts []fact.Fact
	add := func(group int, kind string, err error, values ...string) {
		if unlessMissingOrDenied(err) != nil {
			facts = append(facts, fact.Error(group))
		}
		for _, value := range values {
			if err != nil || value == "" {
				continue
			}
			facts = append(facts, fact.Fact{Group: group, Kind: kind, Digest: fact.Digest(value)})
			if isFamilyValue(value) {
				facts = append(facts, fact.Fact{Group: group, Kind: fact.Shared, Digest: fact.Digest(value)})
			}
		}
	}
	addSources := func(group int, names ...string) {
		for _, name := range names {
			serial, err := reader.serialFrom(context.Background(), SerialSource{Builtin: name})
			add(group, name, err, serial)
		}
	}
	soc, err := reader.firstSerialIn("/sys/devices/soc0/serial_number")
	add(chipFacts, "soc", err, soc)
	uuid, err := reader.firstSerialIn("/sys/class/dmi/id/product_uuid")
	add(chipFacts, "dmi", err, uuid)
	cards, err := reader.emmcSerials()
	add(chipFacts, "emmc", err, cards)
	addSources(chipFacts, "device_tree", "cpuinfo", "cmdline")
	addSources(driverFacts, fact.MAC, "enigma2")
	wired, wireless, err := reader.builtInMACs()
	add(driverFacts, fact.Ethernet, err, wired...)
	add(wifiFacts, fact.WiFi, err, wireless...)
	return fact.Format(facts)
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
