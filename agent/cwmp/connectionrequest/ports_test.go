package connectionrequest

import (
	"context"
	"crypto/hmac"
	"crypto/sha1"
	"fmt"
	"net"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/platform"
)

const year = 365 * 24 * time.Hour

func TestBusyPortIsTriedAgainUnprompted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBox(t, nil)
		squatter, _ := b.network.Listen(t.Context(), "tcp", ":7547")
		b.SetAddress(boxAddress)
		b.set(paramPassword, "secret")
		time.Sleep(time.Hour)
		squatter.Close()
		time.Sleep(time.Minute)
		synctest.Wait()
		if err := b.call(b.URL(), "secret"); err != nil {
			t.Error(err)
		}
	})
}

// fedPort is a UDP port that receives what the test sends. A nil packet is a failed read.
type fedPort struct {
	unansweredPort
	packets chan []byte
}

func (p *fedPort) ReadFrom(buffer []byte) (int, net.Addr, error) {
	select {
	case <-p.closed:
		return 0, nil, net.ErrClosed
	case packet := <-p.packets:
		if packet == nil {
			return 0, nil, syscall.ENOMEM
		}
		return copy(buffer, packet), nil, nil
	}
}

// udpRig is a box that takes UDP connection requests, and its flash.
type udpRig struct {
	*box
	platform.Clock
	port     *fedPort
	flash    []byte
	flashErr error
	writes   int
	lastID   int
}

func withUDP(t *testing.T, test func(*testing.T, *udpRig)) {
	synctest.Test(t, func(t *testing.T) {
		r := new(udpRig)
		r.start(t)
		test(t, r)
	})
}

func (r *udpRig) Replace(content []byte) error {
	if r.flashErr == nil {
		r.flash = content
		r.writes++
	}
	return r.flashErr
}

// start abandons the box that runs, as a crash does, and starts another on its flash.
func (r *udpRig) start(t *testing.T) {
	store, err := state.New(r.flash, r)
	if err != nil {
		t.Fatal(err)
	}
	r.port = &fedPort{unansweredPort{closed: make(chan struct{})}, make(chan []byte, 1)}
	r.box = newBox(t, func(config *Config, deps *Deps) {
		config.ConnectionRequest.Password, config.ConnectionRequest.MaxPerMinute = "secret", 0
		if r.Clock == nil {
			r.Clock = deps.Clock
		}
		deps.Store, deps.Clock = store, r.Clock
		deps.ListenPacket = func(context.Context, string, string) (net.PacketConn, error) { return r.port, nil }
	})
	r.Sync(t.Context(), managed)
}

// request is made a second from now, by an ACS whose clock is that far ahead of the box's.
func (r *udpRig) request(ahead time.Duration) []byte {
	time.Sleep(time.Second)
	r.lastID++
	ts, user := r.Now().Add(ahead).Unix(), managed.DefaultUsername
	mac := hmac.New(sha1.New, []byte("secret"))
	fmt.Fprintf(mac, "%d%d%sN", ts, r.lastID, user)
	return fmt.Appendf(nil, "GET http://box?ts=%d&id=%d&un=%s&cn=N&sig=%x HTTP/1.1\r\n\r\n", ts, r.lastID, user, mac.Sum(nil))
}

func (r *udpRig) expect(what string, packet []byte, want bool) {
	r.t.Helper()
	before := r.requests.Load()
	r.port.packets <- packet
	synctest.Wait()
	if accepted := r.requests.Load() > before; accepted != want {
		r.t.Fatalf("%s: accepted is %v", what, accepted)
	}
}

func TestUDPRequestIsNotReplayedAfterACrash(t *testing.T) {
	withUDP(t, func(t *testing.T, r *udpRig) {
		first, second := r.request(0), r.request(0)
		r.expect("the first", first, true)
		r.expect("the second", second, true)
		r.start(t)
		for range 3 {
			r.expect("the first again", first, false)
			r.expect("the second again", second, false)
			time.Sleep(24 * time.Hour)
		}
		r.expect("a new one", r.request(0), true)
	})
}

func TestUDPRequestsSpareTheFlash(t *testing.T) {
	withUDP(t, func(t *testing.T, r *udpRig) {
		var last []byte
		for range 100 {
			last = r.request(0)
			r.expect("a new one", last, true)
		}
		r.Close()
		if r.writes > 5 {
			t.Errorf("%d writes", r.writes)
		}
		r.start(t)
		r.expect("the last before the stop", last, false)
	})
}

func TestUDPRequestsNeedNoFlash(t *testing.T) {
	withUDP(t, func(_ *testing.T, r *udpRig) {
		r.flashErr = syscall.EROFS
		request := r.request(0)
		r.expect("a new one", request, true)
		r.expect("its copy", request, false)
	})
}

func TestACSIsHeardOnceItsClockIsCorrected(t *testing.T) {
	withUDP(t, func(t *testing.T, r *udpRig) {
		old, ahead := r.request(-time.Hour), r.request(year)
		r.expect("from a clock that jumped", ahead, true)
		r.expect("an old one", old, false)
		r.start(t)
		r.expect("from the corrected clock", r.request(0), true)
		r.expect("the one that jumped, again", ahead, false)
	})
	// The box's own clock is far behind, so it cannot tell which is right.
	withUDP(t, func(t *testing.T, r *udpRig) {
		r.expect("from a clock that jumped", r.request(20*year), true)
		r.start(t)
		r.expect("from the corrected clock", r.request(10*year), false)
		time.Sleep(time.Hour)
		r.expect("an hour later", r.request(10*year), true)
		r.expect("the next", r.request(10*year), true)
	})
}

func TestUDPPortOutlastsAFailedRead(t *testing.T) {
	withUDP(t, func(_ *testing.T, r *udpRig) {
		r.expect("the failed read", nil, false)
		r.expect("a request", r.request(0), true)
	})
}
