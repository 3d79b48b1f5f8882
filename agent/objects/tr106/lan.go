package tr106

import (
	"errors"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects/tr181"
	"github.com/stbagent/stbagent/platform"
)

const maxServerList = 256

// lan holds one request's readings, each taken when it is first needed. Every
// Inform has IPAddress, which needs none of the others.
type lan struct {
	tr181.Sources
	address func() netip.Addr
	uplink  func() platform.LinkAddress
	state   func() platform.LinkState
}

func newLAN(sources tr181.Sources, address func() netip.Addr) *lan {
	l := &lan{Sources: sources, address: sync.OnceValue(address)}
	l.uplink = sync.OnceValue(l.findUplink)
	l.state = sync.OnceValue(func() platform.LinkState { return l.System.LinkState(l.uplink().Link) })
	return l
}

// findUplink finds the link that has the box's address. With no address, or
// with an ACS behind a proxy on the box, it is the first port or radio in use.
func (l *lan) findUplink() (found platform.LinkAddress) {
	own := l.address().WithZone("").Unmap()
	for _, a := range l.System.Addresses() {
		if a.Prefix.Addr() == own {
			found = a
		}
	}
	if found.Link == "" || own.IsLoopback() {
		links := l.System.Links()
		if i := slices.IndexFunc(links, func(link platform.Link) bool { return link.Enabled && link.Kind.IsHardware() }); i >= 0 {
			found.Link = links[i].Name
		}
	}
	return found
}

func (l *lan) declare(o *datamodel.Object) {
	setting := func(name string, spec datamodel.Spec, read func() string) {
		datamodel.Group(o, func() (string, error) { return read(), nil }, func(value string) { l.External.Writable(o, name, spec, value) })
	}
	setting("AddressingType", datamodel.Spec{Enum: []string{"DHCP", "Static"}}, func() string {
		if l.uplink().Origin == platform.StaticAddress {
			return "Static"
		}
		return "DHCP"
	})
	setting("IPAddress", tr181.IPAddress(), func() string { return tr181.FormatAddress(l.address().Unmap()) })
	setting("SubnetMask", tr181.IPAddress(), func() string { return tr181.SubnetMask(l.uplink().Prefix) })
	setting("DefaultGateway", tr181.IPAddress(), func() string {
		return tr181.FormatAddress(l.System.Gateway(l.uplink().Link, l.uplink().Prefix.Addr().Is6()))
	})
	setting("DNSServers", datamodel.Spec{MaxLength: maxServerList, Check: checkServers}, l.nameServers)
	setting("MACAddress", tr181.MACAddress(), func() string { return l.state().MAC })
	o.Object("Stats", l.declareStats)
}

func (l *lan) nameServers() (list string) {
	for _, server := range l.System.NameServers() {
		longer := strings.TrimPrefix(list+","+tr181.FormatAddress(server), ",")
		if len(longer) > maxServerList {
			break
		}
		list = longer
	}
	return list
}

func checkServers(list string) error {
	for server := range strings.SplitSeq(list, ",") {
		if tr181.IPAddress().Check(strings.TrimSpace(server)) != nil {
			return errors.New("expected IP addresses with commas between them")
		}
	}
	return nil
}

func (l *lan) declareStats(o *datamodel.Object) {
	datamodel.Group(o, func() (platform.LinkState, error) { return l.state(), nil }, func(state platform.LinkState) {
		if state.Status != platform.LinkUp {
			state.Unchanged = 0
		}
		tr181.Gauge(o, "ConnectionUpTime", tr181.Seconds(state.Unchanged))
	})
	read := func() (platform.Traffic, error) { return tr181.TrafficOf(l.System.Traffic(), l.uplink().Link), nil }
	datamodel.Group(o, read, func(t platform.Traffic) {
		tr181.Gauge(o, "TotalBytesSent", uint32(t.Sent.Bytes))
		tr181.Gauge(o, "TotalBytesReceived", uint32(t.Received.Bytes))
		tr181.Gauge(o, "TotalPacketsSent", uint32(t.Sent.Packets))
		tr181.Gauge(o, "TotalPacketsReceived", uint32(t.Received.Packets))
	})
}
