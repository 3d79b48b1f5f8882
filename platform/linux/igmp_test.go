package linux

import (
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/stbagent/stbagent/internal/testkit/reference"
	"github.com/stbagent/stbagent/platform"
)

func TestGroupsAreReadInEitherByteOrder(t *testing.T) {
	const table = "Idx\tDevice    : Count Querier\tGroup    Users Timer\tReporter\n" +
		"2\teth0      :     1      V2\n\t\t\t\t%s     1 0:00000000\t\t1\n" +
		"3\tenx0200000000a1:     1      V3\n\t\t\t\t%s     2 1:0000001C\t\t0\n\t\t\t\tjunk 1 0:0 0\n"
	// Backwards, the first is a multicast address too.
	want := []platform.Membership{
		{Group: netip.MustParseAddr("239.1.2.232"), Link: "eth0", Version: 2},
		{Group: netip.MustParseAddr("232.0.0.7"), Link: "enx0200000000a1", Version: 3},
	}
	for cpu, text := range map[binary.ByteOrder]string{
		binary.LittleEndian: fmt.Sprintf(table, "E80201EF", "070000E8"),
		binary.BigEndian:    fmt.Sprintf(table, "EF0102E8", "E8000007"),
	} {
		if got := parseMemberships(text, cpu); !slices.Equal(got, want) {
			t.Errorf("%s: got %v", cpu, got)
		}
	}
	if _, err := mediaOver(t, nil).IGMP(); err == nil {
		t.Error("a kernel without multicast has IGMP")
	}
}

func TestIGMPFollowsRealJoins(t *testing.T) {
	if reference.Program(t, "ip"); !inOwnNamespaces(t) {
		return
	}
	runIP(t, "link set lo up", "link add name lan0 type veth peer name iptv0", "link set lan0 up", "link set iptv0 up")
	want := platform.IGMP{Version: 3, Robustness: 2, MaxGroups: 20, UnsolicitedReportInterval: time.Second}
	expect := func(when string) {
		t.Helper()
		if got, err := NewMedia("/").IGMP(); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v; want %+v", when, got, err, want)
		}
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	channel := netip.MustParseAddr("239.1.2.232")
	join := func(name string) *net.UDPConn {
		link, err := net.InterfaceByName(name)
		check(err)
		socket, err := net.ListenMulticastUDP("udp4", link, &net.UDPAddr{IP: channel.AsSlice()})
		check(err)
		return socket
	}
	defer join("lo").Close()
	expect("before a join")

	player := join("iptv0")
	want.Memberships = []platform.Membership{{Group: channel, Link: "iptv0", Version: 3}}
	expect("joined")

	check(os.WriteFile("/proc/sys/net/ipv4/conf/iptv0/force_igmp_version", []byte("2"), 0))
	want.Version, want.Memberships[0].Version, want.UnsolicitedReportInterval = 2, 2, 10*time.Second
	expect("held to version 2")

	check(os.WriteFile("/proc/sys/net/ipv4/conf/all/force_igmp_version", []byte("2"), 0))
	check(player.Close())
	want.Memberships = nil
	expect("after the leave")
}
