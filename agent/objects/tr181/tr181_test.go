package tr181

import (
	"maps"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/test/conformance"
)

func TestMatchesTheStandard(t *testing.T) {
	standard, r := conformance.Load(t, conformance.Device2), newRig(t)
	r.publish("WiFi.SSID.101.SSID", "home")
	r.publish("WiFi.SSID.101.BSSID", "02:00:00:00:00:01")
	standard.ExpectMatch(t, r.model)
	standard.ExpectClaimable(t, r.model, "MemoryStatus:1", "ProcessStatus:1", "TempStatus:1")
	standard.ExpectComplete(t, r.model, "Time:1", "Time:2", "EthernetInterface:2", "EthernetLink:1", "IPInterface:2")

	r.claimAll()
	standard.ExpectMatch(t, r.model)
	standard.ExpectClaimable(t, r.model, "Time:1", "Time:2")
}

func TestReadsOnlyWhatIsAskedForAndOnce(t *testing.T) {
	r := newRig(t)
	r.get("")
	if counts := slices.Collect(maps.Values(r.reads)); len(counts) < 14 || slices.Max(counts) != 1 || r.writes != 0 {
		t.Errorf("the whole tree took the readings %v and %d writes", r.reads, r.writes)
	}
	for path, want := range map[string]string{
		"Time.Status":                                "",
		"IP.Interface.1.Name":                        "links",
		"IP.Interface.1.Status":                      "eth0,links",
		"Ethernet.Interface.1.Stats.BytesSent":       "links,traffic",
		"IP.Interface.*.IPv4Address.1.IPAddress":     "addresses,links",
		"DNS.Client.Server.1.DNSServer":              "servers",
		"DeviceInfo.ProcessStatus.Process.1.Command": "process 1,processes",
	} {
		clear(r.reads)
		r.get(path)
		if got := strings.Join(slices.Sorted(maps.Keys(r.reads)), ","); got != want {
			t.Errorf("%s read %q, want %q", path, got, want)
		}
	}
}

func TestSimulatedValuesChangeWithTimeAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, twin := newRig(t), newRig(t)
		before := r.get("")
		time.Sleep(47 * time.Second)
		after := r.get("")
		for _, path := range []string{"DeviceInfo.MemoryStatus.Free", "IP.Interface.1.Stats.BytesReceived", "Ethernet.Interface.1.LastChange"} {
			if before["Device."+path] == after["Device."+path] {
				t.Errorf("%s stands still", path)
			}
			twin.expect("", path+"="+after["Device."+path])
		}
	})
}

func TestTheStackJoinsEachLinksLayers(t *testing.T) {
	r := newRig(t)
	r.status = platform.LinkDown
	r.expect("IP.Interface.1.", "Name=eth0", "LowerLayers=Device.Ethernet.Link.1", "Status=LowerLayerDown")
	r.expect("Ethernet.", "Link.1.LowerLayers=Device.Ethernet.Interface.1", "Link.101.LowerLayers=Device.WiFi.SSID.101",
		"Interface.1.LowerLayers=", "Interface.1.Status=Down", "InterfaceNumberOfEntries=1", "LinkNumberOfEntries=2")
	r.expect("IP.Interface.900.", "Type=Loopback", "LowerLayers=", "MaxMTUSize=65535")
	r.expect("InterfaceStack", "NumberOfEntries=5", ".2010000101.LowerLayer=Device.WiFi.Radio.101", ".2.HigherLayer=Device.Ethernet.Link.1", ".2.LowerLayer=Device.Ethernet.Interface.1")

	for reference, want := range map[string]string{
		"Device.IP.Interface.1": "eth0", "Device.IP.Interface.101.": "wlan0", "Device.Ethernet.Interface.1": "eth0",
		"Device.Ethernet.Interface.101": "", "Device.IP.Interface.2": "", "eth0": "", "": "",
	} {
		if got, ok := InterfaceName(r, reference); got != want || ok != (want != "") {
			t.Errorf("%q names %q, %t", reference, got, ok)
		}
	}
}

func TestNumbersStayWithTheirThing(t *testing.T) {
	r := newRig(t)
	r.links, r.addresses = nil, nil
	for _, name := range []string{"br0", "enp3s0", "eth0", "eth01", "eth1", "eth100"} {
		r.links = append(r.links, platform.Link{Name: name, Kind: platform.EthernetLink})
	}
	for _, prefix := range []string{"169.254.1.1/16", "192.0.2.1/24", "192.0.2.2/24", "192.0.2.3/25"} {
		r.addresses = append(r.addresses, platform.LinkAddress{Link: "eth1", Prefix: netip.MustParsePrefix(prefix)})
	}
	things := func() map[string]string {
		all := r.get("IP.Interface.*.Name")
		maps.Copy(all, r.get("IP.Interface.2.IPv4Address.*.IPAddress"))
		return all
	}
	before := things()
	r.links = slices.Delete(r.links, 1, 3)
	r.addresses = []platform.LinkAddress{r.addresses[1], r.addresses[3]}
	after := things()
	for path, thing := range after {
		if before[path] != thing {
			t.Errorf("%s was %q and is %q", path, before[path], thing)
		}
	}
	if len(before) != 10 || len(after) != 6 {
		t.Errorf("before: %v\nafter: %v", before, after)
	}

	r.addresses[0].Prefix = netip.MustParsePrefix("198.51.100.9/26")
	r.expect("IP.Interface.2.IPv4Address.1.", "IPAddress=198.51.100.9", "SubnetMask=255.255.255.192", "AddressingType=Static")
}

func TestIPv6AddressesReferToTheirPrefix(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.expect("IP.Interface.1.", "IPv6AddressNumberOfEntries=2", "IPv6Address.1.ValidLifetime=9999-12-31T23:59:59Z")
		values := r.get("IP.Interface.1.")
		for path, reference := range r.get("IP.Interface.1.IPv6Address.*.Prefix") {
			row := strings.TrimSuffix(path, "Prefix")
			address := netip.MustParseAddr(values[row+"IPAddress"])
			if prefix, _ := netip.ParsePrefix(values[reference+".Prefix"]); !prefix.Contains(address) {
				t.Errorf("%s is not in %s", address, reference)
			}
			if expiry := values[row+"ValidLifetime"]; address.IsGlobalUnicast() && expiry != "2000-01-02T00:00:00Z" {
				t.Errorf("%s expires at %s", address, expiry)
			}
		}
	})
}

func TestTheBoxsSettingsTakeWritesOnlyWhenClaimed(t *testing.T) {
	const path = "IP.Interface.1.IPv4Address.1.IPAddress"
	r := newRig(t)
	if r.set(path, "192.0.2.9") == nil {
		t.Error("an unclaimed address took a write")
	}
	taken := r.claimAll()
	for path, value := range map[string]string{
		path:                            "2001:db8::1",
		"DNS.Client.Server.1.DNSServer": "fe80::1%any text",
		"Ethernet.Link.1.MACAddress":    "02-00-00-00-00-01",
	} {
		if r.set(path, value) == nil {
			t.Errorf("%s took %q", path, value)
		}
	}
	r.mustSet(path, "192.0.2.9")
	if want := []datamodel.Change{{Path: "Device." + path, Value: "192.0.2.9"}}; !slices.Equal(*taken, want) {
		t.Errorf("the claimant got %v", *taken)
	}
}

func TestNameServers(t *testing.T) {
	r := newRig(t)
	r.publish("DNS.Client.Server.5.DNSServer", "2001:db8::53")
	r.expect("DNS.Client.Server", "NumberOfEntries=3", ".1.DNSServer=192.0.2.1", ".1.Type=DHCPv4", ".5.DNSServer=2001:db8::53")
	r.addresses = nil
	r.expect("DNS.Client.Server.1.", "Type=Static")
}

func TestTemperatureHistory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const sensor = "DeviceInfo.TemperatureStatus.TemperatureSensor.1."
		r := newRig(t)
		for _, celsius := range []int32{50, 70, -5, 40} {
			r.celsius = &celsius
			r.get(sensor)
			time.Sleep(time.Minute)
		}
		r.celsius = nil
		r.expect(sensor, "Status=Error", "Value=40", "LastUpdate=2000-01-01T00:03:00Z", "ResetTime=2000-01-01T00:00:00Z",
			"MinValue=-5", "MinTime=2000-01-01T00:02:00Z", "MaxValue=70", "MaxTime=2000-01-01T00:01:00Z")

		r.mustSet(sensor+"Reset", "false")
		r.mustSet(sensor+"Enable", "true")
		r.expect(sensor, "MaxValue=70")
		r.mustSet(sensor+"Reset", "true")
		r.expect(sensor, "Reset=false", "MaxValue=-274", "ResetTime=2000-01-01T00:04:00Z")

		r.celsius = new(int32(60))
		r.expect(sensor, "Status=Enabled", "MaxValue=60")
		r.mustSet(sensor+"Enable", "false")
		r.expect(sensor, "Status=Disabled", "Value=-274")
		r.celsius = new(int32(45))
		r.box.SetClock(time.Unix(0, 0), false)
		r.mustSet(sensor+"Enable", "true")
		r.expect(sensor, "MaxValue=45", "MaxTime=0001-01-01T00:04:00", "LastUpdate=0001-01-01T00:04:00")
	})
}

func TestLocalTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.expect("Time.", "Status=Synchronized", "CurrentLocalTime=2000-01-01T01:00:00+01:00", "NTPServer2=ntp2.example.net")
		r.box.SetClock(time.Date(2040, time.July, 1, 12, 0, 0, 0, time.UTC), false)
		r.expect("Time.", "Status=Unsynchronized", "CurrentLocalTime=2040-07-01T14:00:00+02:00")
		for zone, want := range map[string]string{
			"<+0530>-5:30":                 "17:30:00+05:30",
			"EST+5 EDT,M4.1.0/2,M10.5.0/2": "08:00:00-04:00",
			"Europe/Berlin":                "12:00:00Z",
			"FAR-20":                       "12:00:00Z",
			"":                             "12:00:00Z",
		} {
			r.publish("Time.LocalTimeZone", zone)
			r.expect("Time.", "CurrentLocalTime=2040-07-01T"+want)
		}
	})
}
