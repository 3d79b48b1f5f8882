package datamodel

import "strings"

// IsNetworkSetting reports whether a write to the parameter can cut the box off.
func (p *Param) IsNetworkSetting() bool {
	return p.Network || p.Writer.defers() || Path(p.Path).InNetworkObject()
}

// IsNetworkSetting reports whether a write to the parameter can cut the box off.
func (n *Node) IsNetworkSetting() bool { return n.Network || Path(n.Path).InNetworkObject() }

// HasHook reports whether a write to the parameter has an effect outside the
// agent: on a command, a file, or the software that has claimed it.
func (p *Param) HasHook() bool { return p.Writer.replayed() || p.Claimable }

// InNetworkObject reports whether p is at or below one of the objects in which
// TR-181 and TR-106 configure the network. Their diagnostics configure nothing.
func (p Path) InNetworkObject() bool {
	object, below, _ := strings.Cut(strings.TrimPrefix(string(p), RootPath), ".")
	switch object {
	case "Bridging", "Cellular", "DHCPv4", "DHCPv6", "DNS", "Ethernet", "Firewall", "HomePlug", "IEEE8021x",
		"IP", "IPsec", "LAN", "MoCA", "NAT", "NeighborDiscovery", "PPP", "Routing", "WiFi":
		child, _, _ := strings.Cut(below, ".")
		return !strings.HasSuffix(child, "Diagnostics")
	}
	return false
}
