package connectionrequest

import (
	"context"
	"encoding/binary"
	"net"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/jitter"
)

const (
	publicAddress = "192.0.2.254:4000"
	roundTrip     = 30 * time.Millisecond
)

// natPort is a UDP port with a STUN server behind it, which is silent while
// public is empty.
type natPort struct {
	unansweredPort
	inbox chan []byte

	mu       sync.Mutex
	public   string
	requests []time.Time
}

func (p *natPort) ReadFrom(buffer []byte) (int, net.Addr, error) {
	select {
	case packet := <-p.inbox:
		return copy(buffer, packet), nil, nil
	case <-p.closed:
		return 0, nil, net.ErrClosed
	}
}

func (p *natPort) WriteTo(request []byte, _ net.Addr) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests = append(p.requests, time.Now())
	if public, err := netip.ParseAddrPort(p.public); err == nil {
		response := slices.Concat([]byte{1, 1, 0, 12}, request[4:20], []byte{0, 1, 0, 8, 0, 1},
			binary.BigEndian.AppendUint16(nil, public.Port()), public.Addr().AsSlice())
		time.AfterFunc(roundTrip, func() { p.inbox <- response })
	}
	return len(request), nil
}

func (p *natPort) mapTo(public string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.public = public
}

// firstSince is how long after start the first request came, or -1.
func (p *natPort) firstSince(start time.Time) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, sent := range p.requests {
		if !sent.Before(start) {
			return sent.Sub(start)
		}
	}
	return -1
}

func bootBehindNAT(t *testing.T, seed uint64, policy jitter.Policy, public string) (*box, *natPort) {
	port := &natPort{unansweredPort: unansweredPort{closed: make(chan struct{})}, inbox: make(chan []byte, 9), public: public}
	b := newBox(t, func(config *Config, deps *Deps) {
		config.ConnectionRequest.Password, config.STUN.Enable, config.STUN.KeepAliveMax = "secret", true, config.STUN.KeepAliveMin
		deps.Listen, deps.Random, deps.Jitter = nil, jitter.NewSource("1", seed), func() jitter.Policy { return policy }
		deps.ListenPacket = func(context.Context, string, string) (net.PacketConn, error) { return port, nil }
	})
	b.Sync(t.Context(), managed)
	return b, port
}

// inform returns what AwaitBinding does, and how long it took.
func (b *box) inform(address netip.Addr) ([]string, time.Duration) {
	start := time.Now()
	b.SetAddress(address)
	changed := b.AwaitBinding(b.t.Context())
	return changed, time.Since(start)
}

func TestTheFirstRequestIsSpread(t *testing.T) {
	policy := jitter.Policy{BootMax: 10 * time.Second, NetworkMax: new(time.Minute), AddressMax: new(5 * time.Minute)}
	for window, cause := range map[time.Duration]func(*box){
		policy.BootMax:     func(*box) {},
		*policy.NetworkMax: func(b *box) { b.SetAddress(boxAddress) },
		*policy.AddressMax: func(b *box) { b.SetAddress(boxAddress); b.SetAddress(boxAddress.Next()) },
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			var ports [100]*natPort
			for i := range ports {
				var b *box
				b, ports[i] = bootBehindNAT(t, uint64(i), policy, publicAddress)
				cause(b)
			}
			time.Sleep(window + time.Second)
			var perFifth [5]int
			for _, port := range ports {
				delay := port.firstSince(start)
				if delay < 0 || delay > window {
					t.Fatalf("a first request after %v, in a window of %v", delay, window)
				}
				perFifth[min(4, 5*delay/window)]++
			}
			if slices.Max(perFifth[:]) > len(ports)/3 {
				t.Errorf("first requests in each fifth of %v: %v", window, perFifth)
			}
		})
	}
}

func TestNoWindowAndTheACSsOwnChangesAreNotSpread(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, port := bootBehindNAT(t, 0, jitter.Policy{}, publicAddress)
		if synctest.Wait(); port.firstSince(time.Now()) != 0 {
			t.Error("no request at boot")
		}
		b, port := bootBehindNAT(t, 0, jitter.Policy{BootMax: time.Hour}, publicAddress)
		b.inform(boxAddress)
		time.Sleep(time.Second)
		b.set(paramSTUNPort, "3479")
		if synctest.Wait(); port.firstSince(time.Now()) != 0 {
			t.Error("no request to the new server")
		}
	})
}

func TestAnInformCarriesTheNewBinding(t *testing.T) {
	const path = udpAddressPath
	for name, c := range map[string]struct {
		public, address string
		watched, news   bool
		informAfter     time.Duration
		wait            time.Duration
	}{
		"before STUN's turn": {publicAddress, publicAddress, true, true, 0, roundTrip},
		"after STUN's turn":  {publicAddress, publicAddress, true, true, 2 * time.Minute, 0},
		"no notification":    {publicAddress, publicAddress, false, false, 0, roundTrip},
		"no NAT":             {"10.0.0.2:7547", "10.0.0.2:7547", true, false, 0, roundTrip},
		"silent server":      {"", "10.0.0.2:7547", true, false, 0, discoveryWait},
	} {
		synctest.Test(t, func(t *testing.T) {
			b, _ := bootBehindNAT(t, 0, jitter.Policy{BootMin: time.Second, BootMax: time.Minute}, c.public)
			if c.watched {
				if err := b.deps.Model.SetAttributes(t.Context(), []datamodel.AttributeChange{{Path: path, Notification: new(datamodel.Active)}}); err != nil {
					t.Fatal(err)
				}
			}
			time.Sleep(c.informAfter)
			changed, took := b.inform(boxAddress)
			if got := b.get(paramUDPAddress); got != c.address || took != c.wait || slices.Equal(changed, []string{path}) != c.news {
				t.Errorf("%s: %q after %v, changed %q", name, got, took, changed)
			}
			if changed, took = b.inform(boxAddress); changed != nil || took != 0 {
				t.Errorf("%s: the next Inform waited %v, changed %q", name, took, changed)
			}
		})
	}
}

func TestRenumbering(t *testing.T) {
	for before, meanwhile := range map[string]string{publicAddress: publicAddress, "10.0.0.2:7547": "10.0.0.3:7547"} {
		synctest.Test(t, func(t *testing.T) {
			b, port := bootBehindNAT(t, 0, jitter.Policy{BootMin: time.Second, BootMax: time.Minute}, before)
			b.inform(boxAddress)
			time.Sleep(time.Second)
			port.mapTo("192.0.2.254:5000")
			if b.SetAddress(boxAddress.Next()); b.get(paramUDPAddress) != meanwhile {
				t.Errorf("%s became %s before STUN's turn", before, b.get(paramUDPAddress))
			}
			if b.inform(boxAddress.Next()); b.get(paramUDPAddress) != "192.0.2.254:5000" {
				t.Errorf("the Inform has %s", b.get(paramUDPAddress))
			}
		})
	}
}
