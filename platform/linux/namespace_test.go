package linux

import (
	"bytes"
	"encoding/binary"
	"errors"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stbagent/stbagent/internal/testkit/reference"
	"github.com/stbagent/stbagent/platform"
)

// inOwnNamespaces runs the test again in a process with a network and mounts of
// its own. It returns true in that process.
func inOwnNamespaces(t *testing.T) bool {
	t.Helper()
	const marker = "STBAGENT_TEST_NAMESPACED"
	if os.Getenv(marker) == t.Name() {
		return true
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=1m")
	child.Env = append(os.Environ(), marker+"="+t.Name())
	child.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output, err := child.CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); err != nil && (!ran || bytes.Contains(output, []byte("not permitted"))) {
		reference.Missing(t, "cannot use namespaces: %v %s", err, output)
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return false
}

func runIP(t *testing.T, commands ...string) {
	t.Helper()
	for _, command := range commands {
		if output, err := exec.Command("ip", strings.Fields(command)...).CombinedOutput(); err != nil {
			t.Fatalf("ip %s: %v: %s", command, err, output)
		}
	}
}

func TestWatchFollowsTheNetwork(t *testing.T) {
	if reference.Program(t, "ip"); !inOwnNamespaces(t) {
		return
	}
	runIP(t, "link add name lan0 type veth peer name lan1", "link set lan0 up")
	for _, command := range []string{
		"addr add 192.0.2.7/24 dev lan0", "route add default via 192.0.2.1", "route del default",
		"addr del 192.0.2.7/24 dev lan0", "link set lan0 down",
	} {
		t.Run(command, func(t *testing.T) {
			changes := make(chan platform.Change, 100)
			notify := func(change platform.Change) {
				if change != platform.ClockChanged { // The machine's clock may step at any time.
					changes <- change
				}
			}
			if err := new(Box).Watch(t.Context(), notify); err != nil {
				t.Fatal(err)
			}
			runIP(t, command)
			select {
			case change := <-changes:
				if change != platform.NetworkChanged {
					t.Errorf("got change %d", change)
				}
			case <-time.After(10 * time.Second):
				t.Error("no change was reported")
			}
		})
	}
}

func TestAddress(t *testing.T) {
	if reference.Program(t, "ip"); !inOwnNamespaces(t) {
		return
	}
	expect := func(link, peer, want string) {
		t.Helper()
		address, _ := netip.ParseAddr(peer)
		got, err := New(Config{Platform: PlatformConfig{Interface: link}}, nil).Address(address)
		if err == nil && got.String() != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q to %q: got %v, %v; want %s", link, peer, got, err, want)
		}
	}
	expect("", "203.0.113.1", "unreachable")
	expect("lan0", "203.0.113.1", "interface lan0")
	runIP(t, "link add name lan0 type veth peer name lan1")
	expect("lan0", "203.0.113.1", "is down")
	runIP(t, "link set lan0 up", "link set lan1 up", "addr add 169.254.0.9/16 dev lan0")
	expect("lan0", "203.0.113.1", "no address yet")
	runIP(t, "addr add 10.0.0.7/24 dev lan0", "addr add 192.0.2.7/24 dev lan0", "route add default via 192.0.2.1",
		"addr add 198.51.100.7/24 dev lan1", "addr add 2001:db8::7/64 dev lan1 nodad")
	expect("", "::ffff:203.0.113.1", "192.0.2.7")
	expect("", "2001:db8::1", "2001:db8::7")
	expect("lan0", "203.0.113.1", "192.0.2.7")
	expect("lan1", "203.0.113.1", "198.51.100.7")
	expect("lan1", "2001:db8:1::1", "2001:db8::7")
	expect("lan1", "", "198.51.100.7")
}

func TestVolatile(t *testing.T) {
	if !inOwnNamespaces(t) {
		return
	}
	for _, kind := range []string{"tmpfs", "ramfs"} {
		folder := t.TempDir()
		if err := unix.Mount("none", folder, kind, 0, ""); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = unix.Unmount(folder, 0) })
		links := boxOver(t, boardFiles{"dangling": "-> " + folder + "/later", "loop": "-> loop"}).root
		for path, want := range map[string]bool{
			folder: true, folder + "/not/yet": true, links.Path("dangling/state"): true, links.Path("loop"): false, "/proc/not/yet": false,
		} {
			if Volatile(path) != want {
				t.Errorf("%s, with %s: want %v", path, kind, want)
			}
		}
	}
}

func routingMessage(kind uint16, body []byte, attributes ...uint16) []byte {
	order := binary.NativeEndian
	for _, attribute := range attributes {
		body = append(order.AppendUint16(order.AppendUint16(body, 8), attribute), 1, 2, 3, 4)
	}
	header := make([]byte, unix.SizeofNlMsghdr)
	order.PutUint32(header, uint32(len(header)+len(body)))
	order.PutUint16(header[4:], kind)
	return append(header, body...)
}

func linkMessage(flags uint32, attributes ...uint16) []byte {
	body := make([]byte, unix.SizeofIfInfomsg)
	binary.NativeEndian.PutUint32(body[8:], flags)
	return routingMessage(unix.RTM_NEWLINK, body, attributes...)
}

func TestKernelDropsWirelessEvents(t *testing.T) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = unix.Close(pair[0]), unix.Close(pair[1]) }()
	if err := dropWirelessEvents(pair[0]); err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]struct {
		message []byte
		arrives bool
	}{
		"scan":    {linkMessage(unix.IFF_UP, unix.IFLA_IFNAME, unix.IFLA_WIRELESS), false},
		"carrier": {linkMessage(unix.IFF_UP, unix.IFLA_IFNAME, unix.IFLA_MTU), true},
		"route":   {routingMessage(unix.RTM_NEWROUTE, make([]byte, 16), unix.IFLA_WIRELESS), true},
	} {
		if _, err := unix.Write(pair[1], test.message); err != nil {
			t.Fatal(err)
		}
		if _, err := unix.Read(pair[0], make([]byte, 100)); (err == nil) != test.arrives {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestOnlyChangesAreReported(t *testing.T) {
	address := func(kind uint16, flags byte) []byte {
		return routingMessage(kind, []byte{unix.AF_INET6, 64, flags, 0, 0, 0, 0, 0}, unix.IFA_ADDRESS)
	}
	cached := binary.NativeEndian.AppendUint32(make([]byte, 8), unix.RTM_F_CLONED)
	known := networkState{}
	for _, step := range []struct {
		name     string
		datagram []byte
		changed  bool
	}{
		{"link up", linkMessage(unix.IFF_UP), true},
		{"promiscuous", linkMessage(unix.IFF_UP | unix.IFF_PROMISC), false},
		{"carrier", linkMessage(unix.IFF_UP | unix.IFF_RUNNING), true},
		{"tentative address", address(unix.RTM_NEWADDR, unix.IFA_F_TENTATIVE), true},
		{"usable address", address(unix.RTM_NEWADDR, 0), true},
		{"renewal", address(unix.RTM_NEWADDR, 0), false},
		{"address gone", address(unix.RTM_DELADDR, 0), true},
		{"address back", address(unix.RTM_NEWADDR, 0), true},
		{"cached route", routingMessage(unix.RTM_NEWROUTE, cached), false},
		{"overflow", nil, true},
		{"renewal after overflow", address(unix.RTM_NEWADDR, 0), true},
	} {
		if known.apply(step.datagram) != step.changed {
			t.Errorf("%s: want %v", step.name, step.changed)
		}
	}
}

func FuzzNetworkState(f *testing.F) {
	f.Add(uint16(unix.RTM_NEWADDR), make([]byte, 16))
	f.Add(uint16(unix.RTM_NEWLINK), make([]byte, 16))
	f.Fuzz(func(t *testing.T, kind uint16, body []byte) {
		known := networkState{}
		known.apply(body)
		message := routingMessage(kind, body[:len(body)&^3])
		if known.apply(message); kind == unix.RTM_NEWLINK && known.apply(message) {
			t.Error("a repeated link message was a change")
		}
	})
}
