package linux

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"net/netip"
	"strconv"
	"strings"

	"github.com/stbagent/stbagent/platform"
)

// maxNameServers is where resolvers stop reading resolv.conf.
const maxNameServers = 3

// Addresses implements platform.Internet. BusyBox's DHCP client sets its
// address like a static one, so only ifupdown's file tells them apart.
func (s *System) Addresses() []platform.LinkAddress {
	addresses := s.kernelAddresses()
	s.markAndroidLeases(addresses)
	for words := range s.records("/etc/network/interfaces") {
		if len(words) < 4 || words[0] != "iface" || words[2] != "inet" || words[3] != "dhcp" {
			continue
		}
		for i, a := range addresses {
			if a.Link == words[1] && a.Prefix.Addr().Is4() && a.Origin != platform.AutomaticAddress {
				addresses[i].Origin = platform.DHCPAddress
				break
			}
		}
	}
	return addresses
}

// IPv6 implements platform.Internet.
func (s *System) IPv6(link string) (capable, enabled bool) {
	disabled := s.attribute("/proc/sys/net/ipv6/conf/" + link + "/disable_ipv6")
	return disabled != "", disabled == "0"
}

// Gateway implements platform.Internet.
func (s *System) Gateway(link string, ipv6 bool) (best netip.Addr) {
	lowest := uint64(math.MaxUint64)
	consider := func(gateway netip.Addr, metric uint64) {
		if gateway.IsValid() && !gateway.IsUnspecified() && metric < lowest {
			best, lowest = gateway, metric
		}
	}
	if ipv6 {
		const prefixLength, nextHop, metric, device = 1, 4, 5, 9
		for words := range s.records("/proc/net/ipv6_route") {
			if len(words) > device && words[device] == link && words[prefixLength] == "00" {
				bytes, _ := hex.DecodeString(words[nextHop])
				gateway, _ := netip.AddrFromSlice(bytes)
				cost, _ := strconv.ParseUint(words[metric], 16, 32)
				consider(gateway, cost)
			}
		}
		return best
	}
	const device, nextHop, metric, mask = 0, 2, 6, 7
	for words := range s.records("/proc/net/route") {
		if len(words) > mask && words[device] == link && words[mask] == "00000000" {
			consider(procAddress(words[nextHop]), counterOf(words[metric]))
		}
	}
	if !best.IsValid() {
		return gatewayInAnyTable(link)
	}
	return best
}

// procAddress reads an IPv4 address in /proc/net, where the kernel prints its bytes as
// one number in the CPU's order.
func procAddress(digits string) netip.Addr {
	number, err := strconv.ParseUint(digits, 16, 32)
	if err != nil {
		return netip.Addr{}
	}
	return netip.AddrFrom4([4]byte(binary.NativeEndian.AppendUint32(nil, uint32(number))))
}

// NameServers implements platform.Internet. Those in the configuration come
// instead of resolv.conf's, as they do for the agent's own look-ups.
func (s *System) NameServers() (servers []netip.Addr) {
	for _, server := range s.nameServers {
		servers = append(servers, server.Addr())
	}
	if servers != nil {
		return servers
	}
	for words := range s.records("/etc/resolv.conf") {
		if len(words) >= 2 && words[0] == "nameserver" && len(servers) < maxNameServers {
			if server, err := netip.ParseAddr(words[1]); err == nil {
				servers = append(servers, server)
			}
		}
	}
	return servers
}

// TimeZone implements platform.TimeSettings. uClibc and OpenWrt keep the string
// in /etc/TZ; a zone file of version 2 or later ends with it (RFC 8536 3.3).
func (s *System) TimeZone() string {
	zone, _, _ := strings.Cut(s.attribute("/etc/TZ"), "\n")
	if zone == "" {
		content, _ := s.root.Read("/etc/localtime")
		if file, hasFooter := strings.CutSuffix(string(content), "\n"); hasFooter && strings.HasPrefix(file, "TZif") {
			zone = file[strings.LastIndexByte(file, '\n')+1:]
		}
	}
	if zone != printable(zone, maxNameLength) {
		return ""
	}
	return zone
}

// TimeServers implements platform.TimeSettings, for ntpd (BusyBox's too), chrony
// and systemd-timesyncd.
func (s *System) TimeServers() (servers []string) {
	for _, file := range [...]string{"/etc/ntp.conf", "/etc/chrony.conf", "/etc/chrony/chrony.conf", "/etc/systemd/timesyncd.conf"} {
		for words := range s.records(file) {
			if first, ok := strings.CutPrefix(words[0], "NTP="); ok && first != "" {
				servers = append(append(servers, first), words[1:]...)
			} else if len(words) >= 2 && (words[0] == "server" || words[0] == "pool") && !strings.HasPrefix(words[1], "127.127.") {
				servers = append(servers, words[1]) // 127.127.x.x is ntpd's name for a local clock.
			}
		}
		if servers != nil {
			break
		}
	}
	for i, server := range servers {
		servers[i] = printable(server, maxNameLength)
	}
	return servers
}
