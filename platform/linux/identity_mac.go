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
	wired, wireless, err := b.builtInMACs()
	switch {
	case err != nil:
		return "", err
	case len(wired) > 0:
		return slices.Min(wired), nil
	case len(wireless) > 0:
		return slices.Min(wireless), nil
	}
	return "", absence("no built-in interface has a permanent, unique address")
}

func (b *Box) builtInMACs() (wired, wireless []string, err error) {
	names, err := b.root.readNames("/sys/class/net")
	if unlessMissingOrDenied(err) != nil {
		return nil, nil, err
	}
	for _, name := range names {
		link := Root(b.root.Path("/sys/class/net", name))
		kind, err := attachmentOf(link)
		if err != nil {
			return nil, nil, err
		}
		if kind == notBuiltIn {
			continue
		}
		mac, assignment, err := b.readMAC(link)
		if unlessAbsent(err) != nil {
			return nil, nil, err
		}
		// Boot loaders make up locally administered addresses that the kernel takes for permanent.
		switch {
		case err != nil || assignment != macPermanent || mac[0]&2 != 0:
		case kind == builtInWireless:
			wireless = append(wireless, macSerial(mac))
		default:
			wired = append(wired, macSerial(mac))
		}
	}
	return wired, wireless, nil
}

// namedMAC trusts the configuration that the interface belongs to the box.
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

func macSerial(mac net.HardwareAddr) string { return strings.ToUpper(normalize(mac.String())) }

// attachment is how a network interface belongs to the box.
type attachment uint8

const (
	notBuiltIn attachment = iota // It is virtual or on USB.
	builtInWired
	builtInWireless
)

func attachmentOf(link Root) (attachment, error) {
	entries, err := link.readNames()
	if err != nil || !slices.Contains(entries, "device") {
		return notBuiltIn, unlessMissingOrDenied(err)
	}
	bus, err := os.Readlink(link.Path("device/subsystem"))
	switch {
	case unlessMissingOrDenied(err) != nil:
		return notBuiltIn, err
	case filepath.Base(bus) == "usb":
		return notBuiltIn, nil
	case slices.Contains(entries, "wireless") || slices.Contains(entries, "phy80211"):
		return builtInWireless, nil
	}
	return builtInWired, nil
}
