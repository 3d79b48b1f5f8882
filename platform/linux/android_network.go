package linux

import (
	"encoding/binary"
	"math"
	"net"
	"net/netip"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/stbagent/stbagent/platform"
)

// gatewayInAnyTable finds a link's IPv4 default route outside the main table, which is
// all that /proc/net/route shows. Android gives each network a table of its own.
func gatewayInAnyTable(link string) (best netip.Addr) {
	device, err := net.InterfaceByName(link)
	if err != nil {
		return best
	}
	dump, _ := syscall.NetlinkRIB(unix.RTM_GETROUTE, unix.AF_INET)
	messages, _ := syscall.ParseNetlinkMessage(dump)
	lowest := uint64(math.MaxUint64)
	for _, message := range messages {
		const destinationLength = 1 // In struct rtmsg.
		if message.Header.Type != unix.RTM_NEWROUTE || len(message.Data) < unix.SizeofRtMsg || message.Data[destinationLength] != 0 {
			continue
		}
		if r := parseRoute(message); r.link == uint32(device.Index) && r.gateway.IsValid() && uint64(r.metric) < lowest {
			best = r.gateway
			lowest = uint64(r.metric)
		}
	}
	return best
}

type ipv4Route struct {
	gateway      netip.Addr
	link, metric uint32
}

func parseRoute(message syscall.NetlinkMessage) (r ipv4Route) {
	attributes, _ := syscall.ParseNetlinkRouteAttr(&message)
	for _, attribute := range attributes {
		if len(attribute.Value) != 4 {
			continue
		}
		switch attribute.Attr.Type {
		case unix.RTA_GATEWAY:
			r.gateway = netip.AddrFrom4([4]byte(attribute.Value))
		case unix.RTA_OIF:
			r.link = binary.NativeEndian.Uint32(attribute.Value)
		case unix.RTA_PRIORITY:
			r.metric = binary.NativeEndian.Uint32(attribute.Value)
		}
	}
	return r
}

// markAndroidLeases recognises addresses from Android's DHCP client. It sets them with
// no lifetime, and its settings are in files that SELinux keeps to the system server.
// But it holds UDP port 68 while it runs, and it does not run for a static address.
func (s *System) markAndroidLeases(addresses []platform.LinkAddress) {
	if !s.root.Exists("/system/build.prop") {
		return
	}
	const localAddress, dhcpClientPort = 1, ":0044"
	for words := range s.records("/proc/net/udp") {
		if len(words) <= localAddress || !strings.HasSuffix(words[localAddress], dhcpClientPort) {
			continue
		}
		bound := procAddress(strings.TrimSuffix(words[localAddress], dhcpClientPort))
		for i, a := range addresses {
			if ip := a.Prefix.Addr(); ip.Is4() && ip.IsGlobalUnicast() && (bound == ip || bound.IsUnspecified()) {
				addresses[i].Origin = platform.DHCPAddress
			}
		}
	}
}
