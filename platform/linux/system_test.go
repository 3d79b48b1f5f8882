package linux

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/sim"
)

// systemFixture is a System over a folder, on a clock that the test moves.
type systemFixture struct {
	*System
	t   *testing.T
	box *sim.Box
}

func newSystemFixture(t *testing.T, files map[string]string) systemFixture {
	t.Helper()
	config := DefaultConfig()
	config.Platform.Root = Root(t.TempDir())
	f := systemFixture{NewSystem(New(config, nil)), t, sim.New("A")}
	f.clock = f.box
	f.kernelAddresses = func() []platform.LinkAddress { return nil }
	f.isForced = func(link string) bool { return link == "eth1" }
	for name, content := range files {
		f.write(name, content)
	}
	return f
}

func (f systemFixture) write(name, content string) {
	f.t.Helper()
	path := f.root.Path(name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		f.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		f.t.Fatal(err)
	}
}

func (f systemFixture) expect(got, want any) {
	f.t.Helper()
	if !reflect.DeepEqual(got, want) {
		f.t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func readingOrError[T any](value T, err error) any {
	if err != nil {
		return "error"
	}
	return value
}

func TestSystemMemory(t *testing.T) {
	const old = "MemTotal: 1000 kB\nMemFree: 100 kB\n%sBuffers: 20 kB\nCached: 300 kB\nSwapCached: 7 kB\n"
	f := newSystemFixture(t, nil)
	f.expect(readingOrError(f.Memory()), "error")
	f.write("proc/meminfo", fmt.Sprintf(old, ""))
	f.expect(readingOrError(f.Memory()), platform.Memory{TotalKiB: 1000, FreeKiB: 420})
	f.write("proc/meminfo", fmt.Sprintf(old, "MemAvailable: 350 kB\n"))
	f.expect(readingOrError(f.Memory()), platform.Memory{TotalKiB: 1000, FreeKiB: 350})
}

func TestSystemCPUUsageCoversTheTimeSinceTheLastReading(t *testing.T) {
	f := newSystemFixture(t, nil)
	f.expect(readingOrError(f.CPUUsage()), "error")
	for _, step := range []struct {
		after   time.Duration
		ticks   string
		percent uint32
	}{
		{0, "50 0 51 849 50 0 0 0 40 0", 11},
		{0, "55 0 51 849 50 0 0 0 40 0", 11}, // too soon to measure
		{time.Second, "125 0 51 874 50 0 0 0 90 0", 75},
		{time.Second, "60 0 20 400 20 0 0 0 0 0", 75}, // a processor went offline
		{time.Second, "60 0 20 500 20 0 0 0 0 0", 0},
	} {
		f.box.Suspend(step.after)
		f.write("proc/stat", "cpu  "+step.ticks+"\ncpu0 1 2 3 4\n")
		f.expect(readingOrError(f.CPUUsage()), step.percent)
	}
}

func TestSystemProcesses(t *testing.T) {
	const stat = "9 (%s) %s 1 1 1 0 -1 4194560 9 9 9 9 150 25 7 7 %d 0 1 0 3 99999 256 18446744073709551615 1\n"
	f := newSystemFixture(t, map[string]string{
		"proc/100/stat": fmt.Sprintf(stat, "a) R (b\n\xff", "D", 20),
		"proc/9/stat":   fmt.Sprintf(stat, "irq/9", "R", -51),
		"proc/12/stat":  "12 (cut) S 1",
		"proc/self/x":   "",
	})
	f.expect(f.ProcessIDs(), []uint32{9, 12, 100})
	want := platform.Process{Name: "irq/9", State: platform.ProcessRunning, ResidentKiB: uint64(os.Getpagesize() / 4), CPUTime: 1750 * time.Millisecond}
	f.expect(readingOrError(f.Process(9)), want)
	want.Name, want.State, want.Priority = "a) R (b??", platform.ProcessUninterruptible, 20
	f.expect(readingOrError(f.Process(100)), want)
	f.expect(readingOrError(f.Process(12)), "error")
	f.expect(readingOrError(f.Process(13)), "error")
}

func TestSystemSensors(t *testing.T) {
	f := newSystemFixture(t, map[string]string{
		"sys/class/thermal/thermal_zone10/temp":  "-1500\n",
		"sys/class/thermal/thermal_zone2/temp":   "54500\n",
		"sys/class/thermal/thermal_zone2/type":   "soc\n",
		"sys/class/thermal/thermal_zone3/type":   "broken\n",
		"sys/class/thermal/thermal_zone4/temp":   "65\n",
		"sys/class/thermal/cooling_device0/type": "fan\n",
	})
	f.expect(f.Sensors(), []uint32{2, 3, 4, 10})
	f.expect(f.SensorName(2), "soc")
	f.expect(readingOrError(f.Celsius(2)), int32(55))
	f.expect(readingOrError(f.Celsius(10)), int32(-2))
	f.expect(readingOrError(f.Celsius(4)), int32(65))
	f.expect(readingOrError(f.Celsius(3)), "error")
}

func TestSystemLinks(t *testing.T) {
	f := newSystemFixture(t, map[string]string{"sys/class/net/bonding_masters": ""})
	for _, l := range [][]string{
		{"br0", "1", "0x1003"}, {"enp1s0", "1", "0x1002", "device"}, {"eth0", "1", "0x1003"}, {"eth0.10", "1", "0x1003"},
		{"lo", "772", "0x9"}, {"ppp0", "512", "0x1091"}, {"ra0", "1", "0x1003", "device", "wireless"}, {"sit0", "776", "0x80"},
	} {
		f.write(linkFile(l[0], "type"), l[1]+"\n")
		f.write(linkFile(l[0], "flags"), l[2]+"\n")
		for _, marker := range l[3:] {
			f.write(linkFile(l[0], marker), "")
		}
	}
	link := func(name string, kind platform.LinkKind) platform.Link {
		return platform.Link{Name: name, Kind: kind, Enabled: name != "enp1s0"}
	}
	f.expect(f.Links(), []platform.Link{
		link("br0", platform.VirtualLink), link("enp1s0", platform.EthernetLink), link("eth0", platform.EthernetLink),
		link("eth0.10", platform.VirtualLink), link("lo", platform.LoopbackLink), link("ppp0", platform.OtherLink), link("ra0", platform.WiFiLink),
	})
}

func TestSystemLinkMode(t *testing.T) {
	f := newSystemFixture(t, map[string]string{
		linkFile("eth0", "duplex"): "full\n", linkFile("eth0", "speed"): "1000\n",
		linkFile("eth1", "duplex"): "half\n", linkFile("eth1", "speed"): "10\n",
	})
	f.expect(f.LinkMode("eth0"), platform.LinkMode{Mbps: 1000, FullDuplex: true})
	f.expect(f.LinkMode("eth1"), platform.LinkMode{Mbps: 10, HalfDuplex: true, Forced: true})
	for _, unknown := range []string{"-1", "65535", "4294967295"} {
		f.write(linkFile("eth2", "speed"), unknown)
		f.expect(f.LinkMode("eth2"), platform.LinkMode{})
	}
}

func TestSystemDatesLinkChanges(t *testing.T) {
	f := newSystemFixture(t, map[string]string{
		linkFile("eth0", "operstate"): "up\n", linkFile("eth0", "address"): "02:AA:00:00:00:01\n", linkFile("eth0", "mtu"): "1500\n",
	})
	expectAfterAnHour := func(link string, hours int) {
		t.Helper()
		f.box.Suspend(time.Hour)
		f.expect(int(f.LinkState(link).Unchanged.Hours()), hours)
	}
	f.box.Suspend(time.Hour)
	f.NoteLinks()
	expectAfterAnHour("eth0", 2)

	f.write(linkFile("eth0", "carrier_changes"), "2\n")
	expectAfterAnHour("eth0", 0)
	expectAfterAnHour("eth0", 1)

	f.write(linkFile("eth0", "operstate"), "down\n")
	f.write(linkFile("wlan0", "operstate"), "dormant\n")
	f.NoteLinks()
	expectAfterAnHour("eth0", 1)
	expectAfterAnHour("wlan0", 2)

	state := f.LinkState("eth0")
	f.expect(state, platform.LinkState{Status: platform.LinkDown, Unchanged: state.Unchanged, MAC: "02:aa:00:00:00:01", MTU: 1500})
}

const (
	netDevSample = `Inter-|   Receive                                                |  Transmit
 face |bytes    packets errs drop fifo frame compressed multicast|bytes    packets errs drop fifo colls carrier compressed
  eth0:50000000000 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16
`
	wirelessSample = `Inter-| sta-|   Quality        |   Discarded packets               | Missed | WE
 face | tus | link level noise |  nwid  crypt   frag  retry   misc | beacon | 22
 wlan0: 0000   54.  -56.  -256        0      0      0      0      0        0
 wlan1: 0000    0     0     0         0      0      0      0      0        0
 wlan2: 0000   90.   71.    0.        0      0      0      0      0        0
 wlan3: 0000    0  -256  -256         0      0      0      0      0        0
`
)

func TestSystemTrafficAndSignal(t *testing.T) {
	f := newSystemFixture(t, map[string]string{"proc/net/dev": netDevSample, "proc/net/wireless": wirelessSample})
	f.expect(f.Traffic(), map[string]platform.Traffic{"eth0": {
		Received:          platform.Flow{Bytes: 50_000_000_000, Packets: 2, Errors: 3, Discards: 4},
		Sent:              platform.Flow{Bytes: 9, Packets: 10, Errors: 11, Discards: 12},
		MulticastReceived: 8,
	}})
	f.expect(f.WiFiSignals(), map[string]int32{"wlan0": -56})
}

func TestSystemGatewayHasTheLowestMetric(t *testing.T) {
	route := func(link string, host byte, metric int, mask string) string {
		return fmt.Sprintf("%s\t00000000\t%08X\t0003\t0\t0\t%d\t%s\t0\t0\t0\n", link, binary.NativeEndian.Uint32([]byte{192, 0, 2, host}), metric, mask)
	}
	f := newSystemFixture(t, map[string]string{"proc/net/route": route("eth0", 1, 100, "00000000") + route("eth0", 2, 20, "00000000") +
		route("eth0", 3, 0, "00FFFFFF") + route("wlan0", 4, 0, "00000000")})
	f.expect(f.Gateway("eth0", false).String(), "192.0.2.2")
	f.expect(f.Gateway("eth0", true), netip.Addr{})
}

func TestSystemReadsDHCPFromIfupdown(t *testing.T) {
	f := newSystemFixture(t, map[string]string{"etc/network/interfaces": "auto eth0\niface eth0 inet dhcp\n# iface eth1 inet dhcp\n"})
	f.kernelAddresses = func() (addresses []platform.LinkAddress) {
		for _, link := range []string{"eth0", "eth0", "eth1"} {
			addresses = append(addresses, platform.LinkAddress{Link: link, Prefix: netip.MustParsePrefix("192.0.2.9/24")})
		}
		return addresses
	}
	var origins []platform.AddressOrigin
	for _, a := range f.Addresses() {
		origins = append(origins, a.Origin)
	}
	f.expect(origins, []platform.AddressOrigin{platform.DHCPAddress, platform.StaticAddress, platform.StaticAddress})
}

func TestSystemNameServers(t *testing.T) {
	f := newSystemFixture(t, map[string]string{
		"etc/resolv.conf": "#nameserver 192.0.2.9\nnameserver nonsense\nnameserver 192.0.2.1 # eth0\nnameserver fe80::1%eth0\nnameserver 192.0.2.3\nnameserver 192.0.2.4\n",
	})
	f.expect(fmt.Sprint(f.NameServers()), "[192.0.2.1 fe80::1%eth0 192.0.2.3]")
	f.nameServers = []NameServer{{netip.MustParseAddrPort("192.0.2.53:53")}}
	f.expect(fmt.Sprint(f.NameServers()), "[192.0.2.53]")
}

func TestSystemTimeSettings(t *testing.T) {
	f := newSystemFixture(t, nil)
	f.expect(f.TimeZone(), "")
	f.write("etc/localtime", "TZif\x00\x00\x01\n\x00\x02\n")
	f.expect(f.TimeZone(), "")
	f.write("etc/localtime", "TZif2\x00\n\x00\x01\nCST-8\n")
	f.expect(f.TimeZone(), "CST-8")
	f.write("etc/TZ", "GMT0BST,M3.5.0/1,M10.5.0\n")
	f.expect(f.TimeZone(), "GMT0BST,M3.5.0/1,M10.5.0")

	f.write("etc/systemd/timesyncd.conf", "[Time]\n#NTP=x\nNTP=a.example b.example\nFallbackNTP=c\n")
	f.expect(f.TimeServers(), []string{"a.example", "b.example"})
	f.write("etc/ntp.conf", "server 127.127.1.0\npool p.example iburst\nserver s.example\n")
	f.expect(f.TimeServers(), []string{"p.example", "s.example"})
}

func FuzzSystemFiles(f *testing.F) {
	for _, seed := range []string{netDevSample, wirelessSample, "cpu 1 2 3 4", "1 (a) S 1 2", "NTP=\xff", "TZif2\nUTC0\n", "iface e inet dhcp"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		s := newSystemFixture(t, nil)
		for _, file := range []string{
			"proc/meminfo", "proc/stat", "proc/1/stat", "proc/net/dev", "proc/net/wireless", "proc/net/route", "proc/net/ipv6_route",
			"etc/resolv.conf", "etc/localtime", "etc/ntp.conf", "etc/network/interfaces",
		} {
			s.write(file, content)
		}
		_ = []any{readingOrError(s.Memory()), s.Traffic(), s.WiFiSignals(), s.Gateway("e", true), s.Gateway("e", false), s.NameServers(), s.Addresses()}
		if percent, _ := s.CPUUsage(); percent > 100 {
			t.Errorf("the CPU usage is %d", percent)
		}
		process, _ := s.Process(1)
		for _, text := range append(s.TimeServers(), s.TimeZone(), process.Name) {
			if !utf8.ValidString(text) || len(text) > maxNameLength {
				t.Errorf("%q is not fit to show", text)
			}
		}
	})
}
