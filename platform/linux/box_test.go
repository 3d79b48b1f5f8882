package linux

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestDescribe(t *testing.T) {
	for want, board := range map[string]boardFiles{
		"||": {"/proc/cpuinfo": "Revision: 0000", "/proc/stb/info/model": "unknown"},
		"Khadas VIM3|a02082|2025.02-7": {
			"/proc/device-tree/model": "Khadas VIM3\x00", "/proc/cpuinfo": "Revision\t: a02082\n",
			"/etc/os-release": "NAME=Buildroot\nVERSION_ID=\"2025.02\"\nBUILD_ID='7'\n",
		},
		"solo4k|1.2|7.4-20250101": {
			"/proc/stb/info/model": "dm8000\n", "/proc/stb/info/vumodel": "solo4k\n", "/proc/stb/info/board_revision": "1.2",
			"/etc/image-version": "version=7.4\nbuild=20250101\n",
		},
		"M301H||eng.20240101":           {"/system/build.prop": "# ro.product.model=no\nro.product.model=M301H\nro.build.version.incremental=eng.20240101\n"},
		"||XI6_4.2p1":                   {"/version.txt": "imagename:XI6_4.2p1\nVERSION=4.2\n"},
		"||v" + strings.Repeat("é", 63): {"/version.txt": "v\x01\xFE" + strings.Repeat("é", 100)},
	} {
		d := boxOver(t, board).Describe()
		if got := d.Model.Value + "|" + d.HardwareVersion.Value + "|" + d.SoftwareVersion.Value; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestConfiguredVersionFileIsReadAfreshAndHasNoFallback(t *testing.T) {
	box := boxOver(t, boardFiles{"/version.txt": "built-in", "/proc/device-tree/model": "Board"})
	file := box.root.Path("release")
	box.config.Device = DeviceConfig{ModelName: "Mine", SoftwareVersionFile: file}
	if got := box.Describe(); got.SoftwareVersion.Value != "" || got.Model.Value != "Mine" {
		t.Errorf("got %+v", got)
	}
	if err := os.WriteFile(file, []byte("1.10\r\nnotes"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := box.Describe().SoftwareVersion; got.Value != "1.10" || got.Source != file {
		t.Errorf("got %+v", got)
	}
}

func TestBootID(t *testing.T) {
	with, without := boxOver(t, boardFiles{"/proc/sys/kernel/random/boot_id": "abc\n"}).BootID(), boxOver(t).BootID()
	if with != "abc" || without != "" {
		t.Errorf("got %q and %q", with, without)
	}
}

func TestClockSet(t *testing.T) {
	// What adjtimex reports under each program.
	var (
		untouched      = unix.Timex{Status: unix.STA_UNSYNC}
		synchronized   = unix.Timex{}
		busyBoxStepped = unix.Timex{Status: unix.STA_PLL | unix.STA_FREQHOLD | unix.STA_UNSYNC}
		busyBox        = unix.Timex{Status: unix.STA_PLL | unix.STA_UNSYNC, Offset: -250}
		ntpdSearching  = unix.Timex{Status: unix.STA_PLL | unix.STA_UNSYNC}
	)
	box := boxOver(t, boardFiles{"/marker": ""})
	expect := func(situation string, year int, kernel unix.Timex, want bool) {
		t.Helper()
		if box.clockSet(time.Date(year, 6, 1, 0, 0, 0, 0, time.UTC), &kernel) != want {
			t.Errorf("%s: want %v", situation, want)
		}
	}
	expect("power-on value", 1970, untouched, false)
	expect("restored time", 2040, untouched, false)
	expect("the reference ntpd with no server", 2040, ntpdSearching, false)
	expect("BusyBox's ntpd after its step", 2040, busyBoxStepped, true)
	expect("BusyBox's ntpd", 2040, busyBox, true)
	expect("clock reset under BusyBox's ntpd", 1970, busyBox, false)
	expect("NTP", 2040, synchronized, true)
	expect("NTP lost since", 2040, untouched, true)
	expect("clock reset", 1970, untouched, false)
	expect("restored again", 2040, untouched, false)
	box.config.Platform.ClockSetFile = box.root.Path("marker")
	expect("marker file", 2040, untouched, true)
}

func TestClockTrust(t *testing.T) {
	for _, c := range []struct {
		trust     ClockTrust
		year      int
		set, want bool
	}{
		{TrustDate, 1970, false, false}, {TrustDate, 2040, false, true}, {TrustSet, 2040, false, false}, {TrustSet, 2040, true, true},
	} {
		box := boxOver(t, boardFiles{})
		box.config.Platform.ClockTrust = c.trust
		if box.trusts(time.Date(c.year, 6, 1, 0, 0, 0, 0, time.UTC), func() bool { return c.set }) != c.want {
			t.Errorf("%+v", c)
		}
	}
}

func TestUptimeIsTheKernels(t *testing.T) {
	box := New(DefaultConfig(), nil)
	before := box.Uptime()
	text, _ := box.root.Text("/proc/uptime")
	kernel, err := time.ParseDuration(strings.Fields(text)[0] + "s")
	if after := box.Uptime(); err != nil || kernel < before-time.Second || kernel > after+time.Second {
		t.Errorf("%v is not between %v and %v: %v", kernel, before, after, err)
	}
}

// Setting the clock is out of a test's reach, so this checks what the kernel was asked for.
func TestClockTimerIsCancelledOnSetAndNeverExpires(t *testing.T) {
	if err := watchClock(t.Context(), func() {}); err != nil {
		t.Fatal(err)
	}
	descriptors := Root("/proc/self/fdinfo")
	for _, fd := range descriptors.List() {
		info, _ := descriptors.Text(fd)
		if valueOfKey(info, "settime flags") == "03" && valueOfKey(info, "clockid") == "0" && valueOfKey(info, "it_value") == "(0, 0)" {
			return
		}
	}
	t.Error("the process has no such timer")
}

func TestReadEventsStopsAndClosesWithItsContext(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, _ = writer.WriteString("event")
	var got string
	readEvents(ctx, reader, 8, unix.ECANCELED, func(data []byte) { got += string(data); cancel() })
	if _, err := reader.Read(make([]byte, 1)); got != "event" || !errors.Is(err, os.ErrClosed) {
		t.Errorf("got %q, then %v", got, err)
	}
}

// fakeNameServer answers every A query with 127.0.0.1, and others with nothing.
func fakeNameServer(t *testing.T) (NameServer, net.PacketConn) {
	const resolved = 0x8180
	return nameServerWithFlags(t, resolved, true)
}

func nameServerWithFlags(t *testing.T, flags uint16, answers bool) (NameServer, net.PacketConn) {
	t.Helper()
	conn, err := new(Box).ListenPacket(t.Context(), "udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	go func() {
		for {
			query := make([]byte, 512)
			_, client, err := conn.ReadFrom(query)
			if err != nil {
				return
			}
			reply := query[:12+strings.IndexByte(string(query[12:]), 0)+5]
			copy(reply[2:], "\x81\x80\x00\x01\x00\x00\x00\x00\x00\x00")
			binary.BigEndian.PutUint16(reply[2:], flags)
			if answers && binary.BigEndian.Uint16(reply[len(reply)-4:]) == 1 {
				reply[7] = 1
				reply = append(reply, "\xC0\x0C\x00\x01\x00\x01\x00\x00\x00\x3C\x00\x04\x7F\x00\x00\x01"...)
			}
			_, _ = conn.WriteTo(reply, client)
		}
	}()
	return NameServer{netip.MustParseAddrPort(conn.LocalAddr().String())}, conn
}

func TestDialUsesTheNameServerThatWorks(t *testing.T) {
	box := boxOver(t)
	alive, _ := fakeNameServer(t)
	dead, socket := fakeNameServer(t)
	_ = socket.Close()
	box.config.Platform.NameServers = []NameServer{dead, alive}
	listener, err := box.Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	for range 3 {
		conn, err := box.Dial(t.Context(), "tcp", fmt.Sprint("acs.example.:", listener.Addr().(*net.TCPAddr).Port))
		if err != nil {
			t.Fatal(err)
		}
		_ = conn.Close()
	}
	if failures := box.serverFailures.Load(); failures != 1 {
		t.Errorf("changed server %d times", failures)
	}
}

func TestANameServerThatDeclinesIsLeft(t *testing.T) {
	working, _ := fakeNameServer(t)
	for reply, flags := range map[string]uint16{"REFUSED": 0x8185, "SERVFAIL": 0x8182, "a referral": 0x8100} {
		box := boxOver(t)
		declining, _ := nameServerWithFlags(t, flags, false)
		box.config.Platform.NameServers = []NameServer{declining, working}
		_, _ = box.Resolver().LookupNetIP(t.Context(), "ip4", "acs.example.")
		if _, err := box.Resolver().LookupNetIP(t.Context(), "ip4", "acs.example."); err != nil {
			t.Errorf("after %s: %v", reply, err)
		}
	}
}

func TestNameServerText(t *testing.T) {
	for text, want := range map[string]string{
		"192.0.2.1": "192.0.2.1:53", "2001:db8::1": "[2001:db8::1]:53", "[2001:db8::1]:54": "[2001:db8::1]:54", "dns.example": "",
	} {
		var server NameServer
		if err := server.UnmarshalText([]byte(text)); (err != nil) != (want == "") || err == nil && server.String() != want {
			t.Errorf("%s: got %v, %v", text, server, err)
		}
	}
}
