package stun

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha1"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// fakeNAT is a NAT and a STUN server in front of one client. It acts within the
// client's writes, so it needs no lock.
type fakeNAT struct {
	t      *testing.T
	client Client

	timeout       time.Duration // of a binding
	ignoresProbes bool
	password      string // the server demands integrity if it is set
	signsWith     string
	down          func() bool

	port       uint16
	lastUsed   time.Time
	keepAlives []time.Time
	changes    int
	mapped     []netip.AddrPort
}

type socket struct {
	net.PacketConn
	fakeNAT *fakeNAT
	inbox   chan []byte // nil for the primary port
}

func (s *socket) Close() error { close(s.inbox); return nil }

func (s *socket) ReadFrom(p []byte) (int, net.Addr, error) {
	if packet, open := <-s.inbox; open {
		return copy(p, packet), nil, nil
	}
	return 0, nil, net.ErrClosed
}

func (s *socket) WriteTo(packet []byte, _ net.Addr) (int, error) {
	w, primary := s.fakeNAT, s.inbox == nil
	request, err := parse(packet)
	if err != nil || len(packet)%4 != 0 || primary != (string(request.find(0xC001)) == "dslforum.org/TR-111 ") ||
		primary && w.client.Username != "" && string(request.find(attrUsername)) != "box-1   " {
		w.t.Errorf("bad request % x", packet)
	}
	alive := time.Since(w.lastUsed) < w.timeout
	reply := func(packet []byte) { s.inbox <- packet }
	if primary {
		if !alive {
			w.port++
		}
		w.lastUsed, reply = time.Now(), w.client.Deliver
		switch {
		case request.signed != nil:
		case request.find(0xC002) != nil:
			w.changes++
		default:
			w.keepAlives = append(w.keepAlives, time.Now())
		}
	}
	if w.down != nil && w.down() {
		return len(packet), nil
	}
	var key []byte
	if w.password != "" {
		if key = []byte(w.signsWith); !request.signedWith([]byte(w.password)) {
			reply(message{kind: bindingError, id: request.id, attributes: []attribute{{attrErrorCode, []byte{0, 0, 4, 1}}}}.encode(nil))
			return len(packet), nil
		}
	}
	public := netip.AddrPortFrom(netip.MustParseAddr("192.0.2.254"), w.port)
	if target := request.address(attrResponseAddress); target.IsValid() && !w.ignoresProbes {
		if reply = w.client.Deliver; !alive || target != public {
			return len(packet), nil
		}
	}
	reply(message{kind: bindingResponse, id: request.id, attributes: []attribute{addressAttribute(attrMappedAddress, public)}}.encode(key))
	return len(packet), nil
}

func newFakeNAT(t *testing.T, seed uint64, timeout, shortest, longest time.Duration) *fakeNAT {
	w := &fakeNAT{t: t, timeout: timeout}
	w.client = Client{
		Conn: &socket{fakeNAT: w},
		ListenProbe: func(context.Context) (net.PacketConn, error) {
			return &socket{fakeNAT: w, inbox: make(chan []byte, 9)}, nil
		},
		Resolve:   func(context.Context) (netip.AddrPort, error) { return netip.MustParseAddrPort("192.0.2.1:3478"), nil },
		MinPeriod: shortest, MaxPeriod: longest,
		Mapped: func(address netip.AddrPort) { w.mapped = append(w.mapped, address) },
		Random: rand.New(rand.NewPCG(seed, 0)), Log: slog.New(slog.DiscardHandler),
	}
	return w
}

// run returns the times between keep-alives.
func (w *fakeNAT) run(length time.Duration) (gaps []time.Duration) {
	ctx, cancel := context.WithTimeout(w.t.Context(), length)
	defer cancel()
	w.client.Run(ctx)
	for i := 1; i < len(w.keepAlives); i++ {
		gaps = append(gaps, w.keepAlives[i].Sub(w.keepAlives[i-1]))
	}
	return gaps
}

func TestKeepAlivesFindTheTimeoutWithinTheBounds(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		timeout, min, max, settlesFrom, settlesTo time.Duration
		ignoresProbes                             bool
	}{
		"short time-out":        {30 * s, 20 * s, 120 * s, 20 * s, 30 * s, false},
		"time-out in between":   {90 * s, 20 * s, 120 * s, 58 * s, 90 * s, false},
		"long time-out":         {time.Hour, 20 * s, 120 * s, 100 * s, 120 * s, false},
		"no bounds":             {300 * s, 0, -s, 195 * s, 300 * s, false},
		"fixed period":          {60 * s, 25 * s, 25 * s, 25 * s, 25 * s, false},
		"server ignores probes": {90 * s, 20 * s, 120 * s, 20 * s, 23 * s, true},
	} {
		for seed := range uint64(5) {
			synctest.Test(t, func(t *testing.T) {
				w := newFakeNAT(t, seed, c.timeout, c.min, c.max)
				w.ignoresProbes = c.ignoresProbes
				gaps := w.run(3 * time.Hour)
				if slices.Min(gaps) < c.min || c.max > 0 && slices.Max(gaps) > c.max {
					t.Errorf("%s: gaps from %s to %s", name, slices.Min(gaps), slices.Max(gaps))
				}
				if last := gaps[len(gaps)-20:]; slices.Min(last) < c.settlesFrom || slices.Max(last) > c.settlesTo {
					t.Errorf("%s: settled on %v", name, last)
				}
				if len(w.mapped) != int(w.port) || w.changes != len(w.mapped) || w.port > 4 {
					t.Errorf("%s: %d bindings, reported %v, %d BINDING-CHANGE", name, w.port, w.mapped, w.changes)
				}
			})
		}
	}
}

func TestAShorterTimeoutIsFoundAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, start := newFakeNAT(t, 1, time.Hour, 20*time.Second, 5*time.Minute), time.Now()
		w.down = func() bool {
			if time.Since(start) > time.Hour {
				w.timeout = 40 * time.Second
			}
			return false
		}
		if gaps := w.run(3 * time.Hour); slices.Max(gaps[len(gaps)-50:]) >= w.timeout {
			t.Errorf("settled on %v", gaps[len(gaps)-50:])
		}
	})
}

func TestAFleetsKeepAlivesSpreadOut(t *testing.T) {
	// With equal bounds, boxes that booted together would send together for ever.
	for longest, spread := range map[time.Duration]time.Duration{20 * time.Second: time.Second, 2 * time.Minute: 10 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			var fleet [200]*fakeNAT
			var running sync.WaitGroup
			for i := range fleet {
				fleet[i] = newFakeNAT(t, uint64(i), time.Hour, 20*time.Second, longest)
				fleet[i].client.Spread = spread
				running.Go(func() {
					start := time.Now()
					if fleet[i].run(10 * time.Minute); !fleet[i].keepAlives[0].Equal(start) {
						t.Error("the discovery was put off")
					}
				})
				time.Sleep(spread / time.Duration(len(fleet)))
			}
			running.Wait()
			perSecond := map[int64]int{}
			for _, w := range fleet {
				for _, sent := range w.keepAlives[1:] {
					if perSecond[sent.Unix()]++; perSecond[sent.Unix()] == len(fleet)/6 {
						t.Errorf("at most %s apart: a sixth of the fleet sent at %s", longest, sent)
					}
				}
			}
		})
	}
}

func TestNoBindingIsLostWhileAFleetBoots(t *testing.T) {
	const spread, fleet = 4 * time.Minute, 100
	perSpread := map[time.Duration]int{}
	for seed := range uint64(fleet) {
		synctest.Test(t, func(t *testing.T) {
			w, start := newFakeNAT(t, seed, 30*time.Second, 20*time.Second, 2*time.Minute), time.Now()
			w.client.Spread = spread
			w.client.Mapped = func(netip.AddrPort) { perSpread[time.Since(start)/spread]++ }
			w.run(time.Hour)
		})
	}
	if perSpread[0] != fleet || len(perSpread) < 9 {
		t.Errorf("new bindings in each %v: %v", spread, perSpread)
	}
	for period, count := range perSpread {
		if period > 0 && count > fleet/3 {
			t.Errorf("%d new bindings in period %d", count, period)
		}
	}
}

func TestIntegrityOnDemand(t *testing.T) {
	for signsWith, believed := range map[string]bool{"secret": true, "forged": false} {
		synctest.Test(t, func(t *testing.T) {
			w := newFakeNAT(t, 1, time.Hour, 20*time.Second, 2*time.Minute)
			w.client.Username, w.client.Password, w.password, w.signsWith = "box-1", "secret", "secret", signsWith
			gaps := w.run(30 * time.Minute)
			if (len(w.mapped) == 1) != believed || (slices.Max(gaps) > time.Minute) != believed {
				t.Errorf("signed with %q: mapped %v, gaps up to %s", signsWith, w.mapped, slices.Max(gaps))
			}
		})
	}
}

func TestRetransmissionAndRecovery(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, start := newFakeNAT(t, 1, time.Hour, 20*time.Second, 20*time.Second), time.Now()
		w.down = func() bool { return time.Since(start) < 25*time.Second }
		w.run(50 * time.Second)
		var sent []int64
		for _, at := range w.keepAlives {
			sent = append(sent, at.Sub(start).Milliseconds())
		}
		if !slices.Equal(sent, []int64{0, 100, 300, 700, 1500, 3100, 4700, 6300, 7900, 20000, 20100, 40000}) || len(w.mapped) != 1 {
			t.Errorf("sent at %v ms, mapped %v", sent, w.mapped)
		}
	})
}

func TestSignedRequestOnTheWire(t *testing.T) {
	covered := "\x00\x01\x00\x20" + "0123456789abcdef" + "\x00\x06\x00\x04box "
	mac := hmac.New(sha1.New, []byte("secret"))
	mac.Write(append([]byte(covered), make([]byte, 64-len(covered))...))
	want := mac.Sum([]byte(covered + "\x00\x08\x00\x14"))
	request := message{kind: bindingRequest, id: transactionID([]byte("0123456789abcdef")), attributes: []attribute{usernameAttribute("box")}}
	if got := request.encode([]byte("secret")); !bytes.Equal(got, want) {
		t.Errorf("got  % x\nwant % x", got, want)
	}
}

func FuzzResponse(f *testing.F) {
	address := addressAttribute(attrMappedAddress, netip.MustParseAddrPort("192.0.2.1:7547"))
	f.Add(message{kind: bindingResponse, attributes: []attribute{address}}.encode([]byte("another")))
	f.Add(message{kind: bindingError, attributes: []attribute{{attrErrorCode, []byte{0, 0, 4, 1}}}}.encode(nil))
	f.Fuzz(func(t *testing.T, packet []byte) {
		var client Client
		waiting := &transaction{key: []byte("secret"), response: make(chan message, 1)}
		client.waiting.Store(waiting)
		client.Deliver(packet)
		close(waiting.response)
		if response, taken := <-waiting.response; taken && response.kind != bindingError {
			t.Errorf("believed without the password: code %d", response.errorCode())
		} else if response.errorCode() > 7*100+255 {
			t.Errorf("code %d", response.errorCode())
		}
	})
}
