package linux

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Values of addr_assign_type.
const (
	macPermanent = 0
	macRandom    = 1
)

// builtInMAC returns the lowest permanent address of the wired interfaces on
// the board, or else of the wireless ones. Names and probe order play no part.
func (b *Box) builtInMAC() (string, error) {
	var wired, wireless []string
	for _, name := range b.root.List("/sys/class/net") {
		link := Root(b.root.Path("/sys/class/net", name))
		if !link.Exists("device") || isOnUSB(link) {
			continue
		}
		mac, assignment, err := b.readMAC(link)
		if _, absent := asAbsence(err); err != nil && !absent {
			return "", err
		}
		// Boot loaders make up locally administered addresses that the kernel takes for permanent.
		switch {
		case err != nil || assignment != macPermanent || mac[0]&2 != 0:
		case link.Exists("wireless") || link.Exists("phy80211"):
			wireless = append(wireless, macSerial(mac))
		default:
			wired = append(wired, macSerial(mac))
		}
	}
	switch {
	case len(wired) > 0:
		return slices.Min(wired), nil
	case len(wireless) > 0:
		return slices.Min(wireless), nil
	}
	return "", absence("no built-in interface has a permanent, unique address")
}

// namedMAC takes the integrator's word that the interface belongs to the box.
func (b *Box) namedMAC(name string) (string, error) {
	mac, assignment, err := b.readMAC(Root(b.root.Path("/sys/class/net", name)))
	if err == nil && assignment == macRandom {
		return "", absence("the address is random")
	}
	return macSerial(mac), err
}

func (b *Box) readMAC(link Root) (mac net.HardwareAddr, assignment int64, err error) {
	text, err := link.Text("address")
	if err != nil {
		return nil, 0, err
	}
	mac, err = net.ParseMAC(text)
	if err != nil || len(mac) != 6 || mac[0]&1 != 0 || mac[3]|mac[4]|mac[5] == 0 || b.isPlaceholder(text) {
		return nil, 0, absence("the address " + text + " is not unique")
	}
	assignment, err = link.Int("addr_assign_type")
	return mac, assignment, err
}

func macSerial(mac net.HardwareAddr) string { return strings.ToUpper(bareForm(mac.String())) }

func isOnUSB(link Root) bool {
	bus, _ := os.Readlink(link.Path("device/subsystem"))
	return filepath.Base(bus) == "usb"
}
