package tr181

import (
	"math"
	"net/netip"
	"strconv"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/platform"
)

type ipv6Support struct{ capable, enabled bool }

func (n *network) withIPv6(o *datamodel.Object, link string, declare func(ipv6Support)) {
	group(o, func() (s ipv6Support) {
		s.capable, s.enabled = n.System.IPv6(link)
		return s
	}, func(s ipv6Support) {
		n.External.Writable(o, "IPv6Enable", boolean(), strconv.FormatBool(s.enabled))
		declare(s)
	})
}

func (n *network) declareIP(ip *datamodel.Object) {
	// Linux has no switch for IPv4.
	ip.Bool("IPv4Capable", true)
	n.External.Writable(ip, "IPv4Enable", boolean(), "true")
	ip.String("IPv4Status", "Enabled")
	n.withIPv6(ip, platform.AllLinks, func(s ipv6Support) {
		ip.Bool("IPv6Capable", s.capable)
		ip.String("IPv6Status", enabledIf(s.enabled))
	})
	n.linkRows(ip, "Interface", ipTable, n.declareIPInterface)
}

func (n *network) declareIPInterface(o *datamodel.Object, l *link) {
	n.declareInterface(o, l, ipTable)
	n.External.Writable(o, "IPv4Enable", boolean(), "true")
	n.withIPv6(o, l.Name, func(ipv6Support) {})
	n.External.Trigger(o, "Reset")
	n.declareMTU(o, l)
	kind := "Normal"
	if l.Kind == platform.LoopbackLink {
		kind = "Loopback"
	}
	o.String("Type", kind)
	o.Bool("Loopback", l.Kind == platform.LoopbackLink)

	addressRows(o, "IPv4Address", func() []address { return n.addressesOf(l, false) }, n.declareIPv4Address)
	addressRows(o, "IPv6Address", func() []address { return n.addressesOf(l, true) }, func(row *datamodel.Object, a address) {
		n.declareIPv6Address(row, a, l)
	})
	addressRows(o, "IPv6Prefix", func() []address { return prefixesOf(n.addressesOf(l, true)) }, declareIPv6Prefix)
	n.declareStats(o, l, ipTable)
}

// declareMTU leaves out a size that TR-181 cannot express.
func (n *network) declareMTU(o *datamodel.Object, l *link) {
	const name, smallest, largest = "MaxMTUSize", 64, math.MaxUint16
	if !o.Wants(name) {
		return
	}
	spec := datamodel.Between(smallest, largest)
	if o.IsSchema() || n.stateOf(l).MTU < smallest {
		n.External.OptionalWritable(o, name, spec)
	} else {
		n.External.Writable(o, name, spec, decimal(min(n.stateOf(l).MTU, largest)))
	}
}

// address is a row of one of an interface's three address tables.
type address struct {
	platform.LinkAddress
	number uint32
}

func addressRows(o *datamodel.Object, name string, list func() []address, declare func(*datamodel.Object, address)) {
	rows(o, name, list, func(t datamodel.Table, _ int, a address) {
		t.Row(a.number, func(row *datamodel.Object) {
			row.Alias()
			declare(row, a)
		})
	})
}

// addressesOf numbers a link's addresses of one family. Row 1 is the main IPv4
// address, or the IPv6 link-local one, so that a new lease is a change of value
// that a server can watch. Any other row stays with its address.
func (n *network) addressesOf(l *link, ipv6 bool) (found []address) {
	taken := numbering{}
	for _, a := range n.addressesByLink()[l.Name] {
		ip := a.Prefix.Addr()
		if ip.Is6() != ipv6 {
			continue
		}
		number := uint32(1)
		if principal := ip.IsLinkLocalUnicast() == ipv6 || ip.IsLoopback(); !principal || taken[1] {
			number = hashedNumber(a.Prefix.String())
		}
		found = append(found, address{a, taken.take(number)})
	}
	return found
}

// prefixesOf keeps one address from each subnet.
func prefixesOf(addresses []address) (found []address) {
	taken := numbering{}
	for _, a := range addresses {
		a.number = prefixNumber(a.Prefix)
		if !taken[a.number] {
			taken[a.number] = true
			found = append(found, a)
		}
	}
	return found
}

func prefixNumber(prefix netip.Prefix) uint32 { return hashedNumber(prefix.Masked().String()) }

func (n *network) declareIPv4Address(o *datamodel.Object, a address) {
	o.FunctionalKey("IPAddress", "SubnetMask")
	n.External.Writable(o, "Enable", boolean(), "true")
	o.String("Status", "Enabled")
	n.External.Writable(o, "IPAddress", ipv4Address(), a.Prefix.Addr().String())
	n.External.Writable(o, "SubnetMask", ipv4Address(), SubnetMask(a.Prefix))
	n.External.Param(o, "AddressingType", oneOf("DHCP", "IKEv2", "AutoIP", "IPCP", "Static"), byOrigin(a.Origin, "DHCP", "AutoIP"))
}

func (n *network) declareIPv6Address(o *datamodel.Object, a address, l *link) {
	origin := byOrigin(a.Origin, "DHCPv6", "AutoConfigured")
	if a.Prefix.Addr().IsLoopback() {
		origin = "WellKnown"
	}
	o.FunctionalKey("IPAddress")
	n.External.Writable(o, "Enable", boolean(), "true")
	o.String("Status", "Enabled")
	o.String("IPAddressStatus", [...]string{
		platform.AddressPreferred:  "Preferred",
		platform.AddressDeprecated: "Deprecated",
		platform.AddressTentative:  "Tentative",
		platform.AddressDuplicate:  "Duplicate",
		platform.AddressOptimistic: "Optimistic",
	}[a.State])
	n.External.Writable(o, "IPAddress", ipv6Address(), a.Prefix.Addr().String())
	n.External.Param(o, "Origin", oneOf("AutoConfigured", "DHCPv6", "IKEv2", "MAP", "WellKnown", "Static"), origin)
	o.Reference("Prefix", l.reference(ipTable)+".IPv6Prefix."+decimal(prefixNumber(a.Prefix)))
	group(o, n.now, func(now time.Time) {
		o.Time("PreferredLifetime", expiry(now, a.Preferred))
		o.Time("ValidLifetime", expiry(now, a.Valid))
	})
}

func declareIPv6Prefix(o *datamodel.Object, a address) {
	origin := byOrigin(a.Origin, "AutoConfigured", "RouterAdvertisement")
	if !a.Prefix.Addr().IsGlobalUnicast() {
		origin = "WellKnown"
	}
	o.FunctionalKey("Prefix")
	o.Bool("Enable", true)
	o.String("Status", "Enabled")
	o.String("Prefix", a.Prefix.Masked().String())
	o.String("Origin", origin)
}

func byOrigin(origin platform.AddressOrigin, dhcp, automatic string) string {
	return [...]string{platform.StaticAddress: "Static", platform.DHCPAddress: dhcp, platform.AutomaticAddress: automatic}[origin]
}

func expiry(now time.Time, lifetime time.Duration) time.Time {
	if lifetime == platform.Forever {
		return time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC) // TR-106 3.2.1
	}
	return now.Add(lifetime).Truncate(time.Second)
}
