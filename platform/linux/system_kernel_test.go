package linux

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stbagent/stbagent/internal/testkit/reference"
	"github.com/stbagent/stbagent/platform"
)

func TestSystemReadsTheKernelsAddressesAndRoutes(t *testing.T) {
	ip := reference.Program(t, "ip")
	// The thread is never unlocked, so it ends with the test, and the namespace with it.
	runtime.LockOSThread()
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		reference.Missing(t, "a network namespace takes root: %v", err)
	}
	setup := exec.Command(ip, "-batch", "-")
	setup.Stdin = strings.NewReader(`link add port type veth peer name other
link set port addrgenmode none
link set other addrgenmode none
link set port up
link set other up
address add 192.0.2.7/24 dev port valid_lft 7230 preferred_lft 7230
address add 198.51.100.7 peer 198.51.100.8 dev port label port:1
address add 169.254.3.4/16 dev port
address add 2001:db8::7/64 dev port nodad valid_lft 3630 preferred_lft 0
address add 2001:db8:1::7/128 dev port nodad valid_lft 3630 preferred_lft 3630
route add default via 192.0.2.1
route add default via 2001:db8::1
`)
	if output, err := setup.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}

	f := newSystemFixture(t, map[string]string{"proc/version": ""})
	f.kernelAddresses = dumpAddresses
	if err := os.Symlink("/proc/thread-self/net", f.root.Path("proc/net")); err != nil {
		t.Fatal(err)
	}
	describe := func(prefix any, origin platform.AddressOrigin, state platform.AddressState, valid time.Duration) string {
		return fmt.Sprint(prefix, " ", origin, state, int(valid.Hours()))
	}
	var got []string
	for _, a := range f.Addresses() {
		f.expect(a.Link, "port")
		got = append(got, describe(a.Prefix, a.Origin, a.State, a.Valid))
	}
	slices.Sort(got)
	f.expect(got, []string{
		describe("169.254.3.4/16", platform.AutomaticAddress, platform.AddressPreferred, platform.Forever),
		describe("192.0.2.7/24", platform.DHCPAddress, platform.AddressPreferred, 2*time.Hour),
		describe("198.51.100.7/32", platform.StaticAddress, platform.AddressPreferred, platform.Forever),
		describe("2001:db8:1::7/128", platform.DHCPAddress, platform.AddressPreferred, time.Hour),
		describe("2001:db8::7/64", platform.AutomaticAddress, platform.AddressDeprecated, time.Hour),
	})
	f.expect(f.Gateway("port", false).String(), "192.0.2.1")
	f.expect(f.Gateway("port", true).String(), "2001:db8::1")
	// A veth reports a fixed speed, and the loopback driver has no answer.
	f.expect([]bool{negotiationIsOff("port"), negotiationIsOff("lo")}, []bool{true, false})
}

func TestSystemReadsThisProcess(t *testing.T) {
	system, id := NewSystem(New(DefaultConfig(), nil)), uint32(os.Getpid())
	name, _ := system.root.Text("/proc/self/comm")
	process, err := system.Process(id)
	if err != nil || process.Name != name || process.ResidentKiB < 1024 || !slices.Contains(system.ProcessIDs(), id) {
		t.Errorf("process %d, %s, reads as %+v, %v", id, name, process, err)
	}
}

func FuzzAddressDump(f *testing.F) {
	f.Add([]byte{unix.AF_INET, 24, 0, 0, 1, 0, 0, 0, 8, 0, unix.IFA_LOCAL, 0, 192, 0, 2, 7})
	f.Fuzz(func(t *testing.T, body []byte) {
		body = body[:len(body)&^3] // The kernel pads, and package syscall relies on it.
		header := make([]byte, unix.SizeofNlMsghdr)
		binary.NativeEndian.PutUint32(header, uint32(len(header)+len(body)))
		binary.NativeEndian.PutUint16(header[4:], unix.RTM_NEWADDR)
		for _, a := range parseAddressDump(append(header, body...), func(uint32) string { return "eth0" }) {
			if !a.Prefix.IsValid() || a.Valid < 0 {
				t.Errorf("got %+v", a)
			}
		}
	})
}
