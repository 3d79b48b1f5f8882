package linux

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
)

// Fingerprint implements platform.Identifier. Facts that wait for a driver are
// in the second group.
func (b *Box) Fingerprint() string {
	builtin := func(name string) string {
		serial, _ := b.askSource(context.Background(), SerialSource{Builtin: name})
		return hardwareFact(name, serial)
	}
	soc, _ := b.firstSerialIn("/sys/devices/soc0/serial_number")
	uuid, _ := b.firstSerialIn("/sys/class/dmi/id/product_uuid")
	early := hardwareFact("soc", soc) + hardwareFact("dmi", uuid) + hardwareFact("emmc", b.emmcSerials()) +
		builtin("device_tree") + builtin("cpuinfo") + builtin("cmdline")
	late := builtin("mac") + builtin("enigma2")
	if early+late == "" {
		return ""
	}
	return early + ";" + late
}

func hardwareFact(kind, value string) string {
	if value == "" {
		return ""
	}
	digest := sha256.Sum256([]byte(strings.ToLower(value)))
	return kind + "=" + hex.EncodeToString(digest[:8]) + " "
}

// emmcSerials leaves out SD cards, which move between boxes.
func (b *Box) emmcSerials() string {
	var serials []string
	for _, name := range b.root.List("/sys/bus/mmc/devices") {
		card := "/sys/bus/mmc/devices/" + name
		if kind, _ := b.root.Text(card, "type"); kind == "MMC" {
			serial, _ := b.firstSerialIn(card + "/cid")
			serials = append(serials, serial)
		}
	}
	slices.Sort(serials)
	return strings.Join(serials, "")
}
