package tr135

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stbagent/stbagent/platform"
)

type multicastMedia struct{ *fakeMedia }

func (multicastMedia) IGMP() (platform.IGMP, error) {
	first, second := netip.MustParseAddr("224.0.1.1"), netip.MustParseAddr("239.255.255.255")
	return platform.IGMP{Version: 3, MaxGroups: 20, UnsolicitedReportInterval: 200 * time.Millisecond, Memberships: []platform.Membership{
		{Group: first, Link: "eth0", Version: 3}, {Group: second, Link: "eth0", Version: 3}, {Group: first, Link: "wlan0", Version: 2},
	}}, nil
}

func TestIPFrontEndComesFromTheKernel(t *testing.T) {
	b := newBox(t, multicastMedia{terrestrialTuner()}, Config{})
	b.expect("Components.FrontEndNumberOfEntries", "=2")
	b.expect("Components.FrontEnd.101.Name", "=IP network")
	b.expect("Components.FrontEnd.101.IP.IGMP.", "Enable=true", "Status=Enabled", "ClientVersion=v3", "MaximumNumberOfConcurrentGroups=20",
		"ClientUnsolicitedReportInterval=1", "ClientGroupNumberOfEntries=2",
		"ClientGroup.258.GroupAddress=224.0.1.1", "ClientGroup.258.X_00AB12_Interfaces=eth0,wlan0", "ClientGroup.258.X_00AB12_Version=v2",
		"ClientGroup.268435456.GroupAddress=239.255.255.255", "ClientGroup.268435456.X_00AB12_Interfaces=eth0", "ClientGroup.268435456.X_00AB12_Version=v3")
}

func TestIPFrontEndJoinsThePlayersRows(t *testing.T) {
	const client = "Components.FrontEnd.7.IP.IGMP."
	b := newBox(t, multicastMedia{&fakeMedia{}}, Config{})
	b.mustPublish("Components.FrontEnd.1.Name=Cable", "Components.FrontEnd.7.Name=IPTV",
		client+"ClientGroup.1.GroupAddress=224.0.1.1", client+"ClientGroup.1.UpTime=5")
	b.expect("Components.FrontEndNumberOfEntries", "=2")
	b.expect("Components.FrontEnd.1.", "Name=Cable")
	b.expect("Components.FrontEnd.7.Name", "=IPTV")
	b.expect(client+"ClientGroupNumberOfEntries", "=2")
	b.expect(client+"ClientGroup.1.", "GroupAddress=224.0.1.1", "UpTime=5", "X_00AB12_Interfaces=eth0,wlan0", "X_00AB12_Version=v2")
	for _, entry := range []string{client + "ClientGroup.2.GroupAddress=channel", "AVStreams.AVStream.1.PVRState=Playing"} {
		if b.publish(entry) == nil {
			t.Errorf("%s passed", entry)
		}
	}
}
