package tr181

import (
	"errors"
	"net"
	"net/netip"
	"strconv"

	"github.com/stbagent/stbagent/agent/datamodel"
)

func boolean() datamodel.Spec { return datamodel.Spec{Type: datamodel.Boolean} }

func text(maxLength int) datamodel.Spec { return datamodel.Spec{MaxLength: maxLength} }

func oneOf(values ...string) datamodel.Spec { return datamodel.Spec{Enum: values} }

// noActiveNotify is for values that change all the time. Use it only where the
// standard says canDeny.
func noActiveNotify(t datamodel.Type) datamodel.Spec {
	return datamodel.Spec{Type: t, Notify: datamodel.NotifyNeverActive}
}

// Gauge declares an unsignedInt that changes too often for active notification.
func Gauge(o *datamodel.Object, name string, value uint32) {
	if o.Wants(name) {
		o.Value(name, noActiveNotify(datamodel.UnsignedInt), decimal(value))
	}
}

func decimal(n uint32) string { return strconv.FormatUint(uint64(n), 10) }

func enabledIf(on bool) string {
	if on {
		return "Enabled"
	}
	return "Disabled"
}

// IPAddress describes an address of either family, or none.
func IPAddress() datamodel.Spec {
	return datamodel.Spec{MaxLength: 45, Check: func(value string) error {
		return checkAddress(value, netip.Addr.IsValid, "expected an IP address")
	}}
}

func ipv4Address() datamodel.Spec {
	return datamodel.Spec{MaxLength: 15, Check: func(value string) error {
		return checkAddress(value, netip.Addr.Is4, "expected an IPv4 address")
	}}
}

func ipv6Address() datamodel.Spec {
	return datamodel.Spec{MaxLength: 45, Check: func(value string) error {
		return checkAddress(value, netip.Addr.Is6, "expected an IPv6 address")
	}}
}

// checkAddress refuses a zone, which can be any text and would reach a hook.
func checkAddress(value string, fits func(netip.Addr) bool, refusal string) error {
	if address, _ := netip.ParseAddr(value); value != "" && (!fits(address) || address.Zone() != "") {
		return errors.New(refusal)
	}
	return nil
}

// MACAddress describes an Ethernet address, or none.
func MACAddress() datamodel.Spec {
	return datamodel.Spec{MaxLength: 17, Check: func(value string) error {
		if mac, _ := net.ParseMAC(value); value != "" && (len(mac) != 6 || value[2] != ':') {
			return errors.New("expected six pairs of hex digits with colons between them")
		}
		return nil
	}}
}

// FormatAddress writes an address without its zone, and the zero one as empty.
func FormatAddress(address netip.Addr) string {
	if !address.IsValid() {
		return ""
	}
	return address.WithZone("").String()
}

// SubnetMask is the dotted mask of an IPv4 prefix, and empty for any other.
func SubnetMask(prefix netip.Prefix) string {
	if !prefix.Addr().Is4() {
		return ""
	}
	return net.IP(net.CIDRMask(prefix.Bits(), 32)).String()
}
