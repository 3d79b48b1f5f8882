package connectionrequest

import (
	"context"
	"net"
	"net/netip"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/internal/httpclient"
)

// unansweredPort is a UDP port that counts what is sent from it.
type unansweredPort struct {
	net.PacketConn
	closed chan struct{}
	sent   atomic.Int32
}

func (p *unansweredPort) LocalAddr() net.Addr { return &net.UDPAddr{IP: net.IPv4zero, Port: 7547} }

func (p *unansweredPort) Close() error {
	close(p.closed)
	return nil
}

func (p *unansweredPort) ReadFrom([]byte) (int, net.Addr, error) {
	<-p.closed
	return 0, nil, net.ErrClosed
}

func (p *unansweredPort) WriteTo(packet []byte, _ net.Addr) (int, error) {
	p.sent.Add(1)
	return len(packet), nil
}

func TestSTUNTriesAgainOnceTheACSIsKnown(t *testing.T) {
	loopback := netip.MustParseAddr("127.0.0.1")
	for _, listen := range []string{":7547", "127.0.0.1:7547"} {
		synctest.Test(t, func(t *testing.T) {
			var acs atomic.Pointer[netip.Addr]
			acs.Store(new(netip.Addr))
			port := &unansweredPort{closed: make(chan struct{})}
			b := newBox(t, func(config *Config, deps *Deps) {
				config.ConnectionRequest.Listen, config.ConnectionRequest.Password, config.STUN.Enable = listen, "secret", true
				deps.Resolve = httpclient.Guard{ACS: func() netip.Addr { return *acs.Load() }}.Resolve
				deps.ListenPacket = func(context.Context, string, string) (net.PacketConn, error) { return port, nil }
			})
			b.Sync(t.Context(), Situation{Enabled: true, ACSHost: loopback.String()})
			if synctest.Wait(); port.sent.Load() != 0 {
				t.Fatalf("%s: the guard let a request through to the box itself", listen)
			}
			acs.Store(&loopback)
			for range 2 { // Each Inform tells the address, and only the first is news.
				b.SetAddress(loopback)
				if synctest.Wait(); port.sent.Load() != 1 {
					t.Errorf("%s: %d requests, want 1", listen, port.sent.Load())
				}
			}
		})
	}
}

func TestNotificationLimitHoldsWhoeverLooks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBox(t, func(config *Config, deps *Deps) { config.STUN.Enable, deps.Root = true, objects.Device1 })
		find := func(address string) { b.setMapped(netip.MustParseAddrPort(address)) }
		expectAfter := func(wait time.Duration, address string, announcements int32) {
			t.Helper()
			time.Sleep(wait)
			synctest.Wait()
			if got := b.get("UDPConnectionRequestAddress"); got != address || b.changes.Load() != announcements {
				t.Errorf("%q after %d announcements, want %q after %d", got, b.changes.Load(), address, announcements)
			}
		}
		b.set(paramNotifyLimit, "60")
		find("192.0.2.254:1")
		expectAfter(0, "192.0.2.254:1", 1)
		find("192.0.2.254:2")
		find("192.0.2.254:3")
		expectAfter(59*time.Second, "192.0.2.254:1", 1)
		expectAfter(time.Second, "192.0.2.254:3", 2)

		// A limit counts from the last announcement, even if it was set later.
		b.store(paramNotifyLimit, "600")
		find("192.0.2.254:4")
		expectAfter(599*time.Second, "192.0.2.254:3", 2)
		expectAfter(time.Second, "192.0.2.254:4", 3)
	})
}
