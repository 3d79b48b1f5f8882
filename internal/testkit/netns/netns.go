// Package netns gives a test Linux network namespaces of its own. They have no
// names and no link to the machine's network, and vanish with the test.
package netns

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"

	"github.com/stbagent/stbagent/internal/testkit/reference"
)

// Namespace is one host of a test's network. A thread that stays in it does its work.
type Namespace struct {
	t      testing.TB
	thread int
	work   chan func()
}

// New returns a namespace with only its loopback interface. The test is skipped
// without the right to make one, or without iproute2.
func New(t testing.TB) *Namespace {
	t.Helper()
	reference.Program(t, "ip")
	n := &Namespace{t: t, work: make(chan func())}
	entered := make(chan error)
	go func() {
		runtime.LockOSThread() // It is never unlocked, so the thread ends with the goroutine.
		n.thread = syscall.Gettid()
		entered <- syscall.Unshare(syscall.CLONE_NEWNET)
		for work := range n.work {
			work()
		}
	}()
	t.Cleanup(func() { close(n.work) })
	if err := <-entered; err != nil {
		reference.Missing(t, "a network namespace takes root: %v", err)
	}
	n.Shell("ip link set lo up")
	return n
}

// Do runs work inside. The sockets that it opens and the processes that it
// starts stay inside, but goroutines that it starts are outside. It must not
// call t.Fatal.
func (n *Namespace) Do(work func()) {
	done := make(chan struct{})
	n.work <- func() {
		defer close(done)
		work()
	}
	<-done
}

// Shell runs a script inside, and fails the test if a line of it fails.
func (n *Namespace) Shell(script string) {
	n.t.Helper()
	var output []byte
	var err error
	n.Do(func() { output, err = exec.Command("sh", "-ec", script).CombinedOutput() })
	if err != nil {
		n.t.Fatalf("%s\n%v: %s", script, err, output)
	}
}

// Start runs a program inside until the test ends.
func (n *Namespace) Start(command *exec.Cmd) {
	n.t.Helper()
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	var err error
	if n.Do(func() { err = command.Start() }); err != nil {
		n.t.Fatal(err)
	}
	n.t.Cleanup(func() {
		_ = command.Process.Kill() // It may have ended by itself.
		_ = command.Wait()
	})
}

// Listen is a platform.ListenFunc that listens inside.
func (n *Namespace) Listen(ctx context.Context, network, address string) (listener net.Listener, err error) {
	n.Do(func() { listener, err = new(net.ListenConfig).Listen(ctx, network, address) })
	return listener, err
}

// Prefix goes in front of a command line, to run it inside.
func (n *Namespace) Prefix() []string {
	n.t.Helper()
	return []string{reference.Program(n.t, "nsenter"), "--net=" + n.file()}
}

func (n *Namespace) file() string {
	return fmt.Sprintf("/proc/%d/task/%d/ns/net", os.Getpid(), n.thread)
}

// End is one end of a cable.
type End struct {
	In     *Namespace
	Device string
	// Addresses have a prefix length, as in 192.0.2.1/24.
	Addresses []string
}

// Connect joins two namespaces with a veth pair.
func Connect(a, b End) {
	a.In.t.Helper()
	a.In.Shell(fmt.Sprintf("ip link add name %s type veth peer name %s netns %s", a.Device, b.Device, b.In.file()))
	for _, end := range []End{a, b} {
		// Without duplicate address detection, IPv6 works at once.
		end.In.Shell(fmt.Sprintf("echo 0 >/proc/sys/net/ipv6/conf/%[1]s/accept_dad; ip link set %[1]s up", end.Device))
		for _, address := range end.Addresses {
			end.In.Shell("ip address add " + address + " dev " + end.Device)
		}
	}
}

// Home is a box behind a router, and an operator's servers beyond it.
type Home struct {
	Box, Router, Operator *Namespace
}

// NewHome wires a Home, whose router forwards but does not translate:
//
//	box eth0       router lan     router wan     operator eth0
//	10.0.0.2       10.0.0.1       192.0.2.254    192.0.2.1 and 192.0.2.2
//	fd00::2        fd00::1        2001:db8::fe   2001:db8::1
func NewHome(t testing.TB) Home {
	t.Helper()
	home := Home{New(t), New(t), New(t)}
	Connect(End{home.Box, "eth0", []string{"10.0.0.2/24", "fd00::2/64"}}, End{home.Router, "lan", []string{"10.0.0.1/24", "fd00::1/64"}})
	Connect(End{home.Operator, "eth0", []string{"192.0.2.1/24", "192.0.2.2/24", "2001:db8::1/64"}}, End{home.Router, "wan", []string{"192.0.2.254/24", "2001:db8::fe/64"}})
	home.Box.Shell("ip route add default via 10.0.0.1; ip route add default via fd00::1")
	home.Router.Shell("echo 1 >/proc/sys/net/ipv4/ip_forward; echo 1 >/proc/sys/net/ipv6/conf/all/forwarding")
	home.Operator.Shell("ip route add 10.0.0.0/24 via 192.0.2.254; ip route add fd00::/64 via 2001:db8::fe")
	return home
}

// Translate makes the router a NAT that picks random ports, and lets nothing in
// but replies.
func (h Home) Translate() {
	h.Router.t.Helper()
	reference.Program(h.Router.t, "nft")
	h.Operator.Shell("ip route delete 10.0.0.0/24")
	h.Router.Shell(`nft -f - <<END
table ip home {
	chain out { type nat hook postrouting priority 100; oifname wan masquerade random; }
	chain through { type filter hook forward priority 0; iifname wan ct state != established drop; }
	chain own { type filter hook input priority 0; iifname wan drop; }
}
END`)
}
