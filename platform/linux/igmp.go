package linux

import (
	"cmp"
	"encoding/binary"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/stbagent/stbagent/platform"
)

const newestIGMP = 3

// IGMP implements platform.Multicast. A kernel without multicast lacks the file.
func (m *Media) IGMP() (platform.IGMP, error) {
	table, err := m.root.Read("/proc/net/igmp")
	if err != nil {
		return platform.IGMP{}, err
	}
	setting := func(elements ...string) uint32 {
		value, _ := m.root.Int(append([]string{"/proc/sys/net/ipv4"}, elements...)...)
		return uint32(max(value, 0))
	}
	igmp := platform.IGMP{Version: newestIGMP, Robustness: setting("igmp_qrv"), MaxGroups: setting("igmp_max_memberships")}

	// Each link has settings of its own. Those of one that receives a group matter most.
	var firstLink, receivingLink string
	for _, each := range parseMemberships(string(table), binary.NativeEndian) {
		if each.Link == "lo" {
			continue
		}
		firstLink = cmp.Or(firstLink, each.Link)
		if !each.Group.IsLinkLocalMulticast() {
			receivingLink = cmp.Or(receivingLink, each.Link)
		}
		// Every link is in the all-systems group, which IGMP never reports (RFC 3376 5).
		if each.Group != netip.AddrFrom4([4]byte{224, 0, 0, 1}) {
			igmp.Memberships = append(igmp.Memberships, each)
		}
	}
	link := cmp.Or(receivingLink, firstLink, "default")
	for _, scope := range []string{"all", link} {
		if forced := setting("conf", scope, "force_igmp_version"); forced != 0 {
			igmp.Version = min(igmp.Version, forced)
		}
	}
	interval := "igmpv2_unsolicited_report_interval"
	if igmp.Version == newestIGMP {
		interval = "igmpv3_unsolicited_report_interval"
	}
	igmp.UnsolicitedReportInterval = time.Duration(setting("conf", link, interval)) * time.Millisecond
	return igmp, nil
}

// parseMemberships reads /proc/net/igmp, where a line such as "2\teth0      :     1      V3"
// comes before the indented lines of that link's groups. The kernel prints a group's
// four bytes as one number, so their order is the CPU's.
func parseMemberships(table string, cpu binary.ByteOrder) (all []platform.Membership) {
	var current platform.Membership
	for line := range strings.Lines(table) {
		fields := strings.Fields(strings.ReplaceAll(line, ":", " "))
		if len(fields) < 4 {
			continue
		}
		if line[0] != '\t' {
			version, _ := strconv.ParseUint(strings.TrimPrefix(fields[3], "V"), 10, 8) // Zero is unknown.
			current = platform.Membership{Link: fields[1], Version: uint32(version)}
			continue
		}
		number, err := strconv.ParseUint(fields[0], 16, 32)
		var address [4]byte
		cpu.PutUint32(address[:], uint32(number))
		current.Group = netip.AddrFrom4(address)
		if err == nil && current.Group.IsMulticast() {
			all = append(all, current)
		}
	}
	return all
}
