package linux

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
)

// Fingerprint implements platform.Identifier. It uses nothing that an image can
// hold. Facts that wait for a driver count only on a box that has no others.
func (b *Box) Fingerprint() string {
	facts := b.chipSerials()
	add := func(builtin string) {
		if serial, err := b.askSource(context.Background(), SerialSource{Builtin: builtin}); err == nil {
			facts = append(facts, strings.ToLower(serial))
		}
	}
	for _, early := range []string{"device_tree", "cpuinfo", "cmdline"} {
		add(early)
	}
	for _, late := range []string{"mac", "enigma2"} {
		if len(facts) == 0 {
			add(late)
		}
	}
	if len(facts) == 0 {
		return ""
	}
	// A newer kernel may show the same number in one more place.
	slices.Sort(facts)
	digest := sha256.Sum256([]byte(strings.Join(slices.Compact(facts), "\n")))
	return hex.EncodeToString(digest[:16])
}

// chipSerials are those of the SoC, the main board and soldered eMMC. SD cards
// move between boxes.
func (b *Box) chipSerials() (serials []string) {
	files := []string{"/sys/devices/soc0/serial_number", "/sys/class/dmi/id/product_uuid"}
	for _, name := range b.root.List("/sys/bus/mmc/devices") {
		card := "/sys/bus/mmc/devices/" + name
		if kind, _ := b.root.Text(card, "type"); kind == "MMC" {
			files = append(files, card+"/cid")
		}
	}
	for _, file := range files {
		if serial, err := b.firstSerialIn(file); err == nil {
			serials = append(serials, strings.ToLower(serial))
		}
	}
	return serials
}
