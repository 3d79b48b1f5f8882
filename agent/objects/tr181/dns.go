package tr181

import (
	"net/netip"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/platform"
)

func (n *network) declareDNS(dns *datamodel.Object) {
	dns.String("SupportedRecordTypes", "A,AAAA")
	dns.Object("Client", func(client *datamodel.Object) {
		n.External.Writable(client, "Enable", boolean(), "true")
		client.String("Status", "Enabled")

		// A row is a place in the resolver's order, so it survives a change of
		// address. A box without resolv.conf publishes its rows.
		var servers []netip.Addr
		list := func() (numbers []uint32) {
			servers = n.System.NameServers()
			for i := range servers {
				numbers = append(numbers, uint32(i+1))
			}
			return numbers
		}
		n.External.Rows(client, "Server", list, func(o *datamodel.Object, number uint32) {
			var server netip.Addr
			if number >= 1 && number <= uint32(len(servers)) {
				server = servers[number-1]
			}
			n.declareNameServer(o, server)
		})
	})
}

func (n *network) declareNameServer(o *datamodel.Object, server netip.Addr) {
	o.FunctionalKey("DNSServer")
	o.AliasBy("DNSServer")
	n.External.Writable(o, "Enable", boolean(), "true")
	o.String("Status", "Enabled")
	n.External.Writable(o, "DNSServer", IPAddress(), FormatAddress(server))
	n.External.Writable(o, "Interface", datamodel.Spec{MaxLength: 256, Reference: true}, "") // Empty means that routing decides.
	group(o, func() string { return n.originOf(server) }, func(origin string) {
		n.External.Param(o, "Type", oneOf("DHCPv4", "DHCPv6", "RouterAdvertisement", "IPCP", "Static"), origin)
	})
}

// originOf takes a name server to have come the way that the box's addresses of
// its family did. resolv.conf does not say.
func (n *network) originOf(server netip.Addr) string {
	if !server.IsValid() || server.IsLoopback() {
		return "Static"
	}
	origin := platform.StaticAddress
	for _, addresses := range n.addressesByLink() {
		for _, a := range addresses {
			ip := a.Prefix.Addr()
			if ip.Is4() == server.Is4() && ip.IsGlobalUnicast() && a.Origin != platform.StaticAddress && origin != platform.DHCPAddress {
				origin = a.Origin
			}
		}
	}
	if server.Is4() {
		return byOrigin(origin, "DHCPv4", "Static")
	}
	return byOrigin(origin, "DHCPv6", "RouterAdvertisement")
}
