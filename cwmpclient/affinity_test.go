package cwmpclient

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// cluster is a name with three addresses, which DNS gives in rotating order.
type cluster struct {
	addresses []netip.Addr
	delays    map[string]time.Duration // negative refuses
}

type labelled struct {
	net.Conn
	address string
}

func newCluster() *cluster {
	return &cluster{
		addresses: []netip.Addr{netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("192.0.2.2"), netip.MustParseAddr("2001:db8::3")},
		delays:    map[string]time.Duration{},
	}
}

func (c *cluster) lookup(context.Context, string, string) ([]netip.Addr, error) {
	c.addresses = slices.Concat(c.addresses[1:], c.addresses[:1])
	return c.addresses, nil
}

func (c *cluster) dial(ctx context.Context, _, address string) (net.Conn, error) {
	delay := c.delays[address]
	if delay < 0 {
		return nil, syscall.ECONNREFUSED
	}
	select {
	case <-time.After(delay):
		near, _ := net.Pipe()
		return labelled{near, address}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func dialed(t *testing.T, a *Affinity) string {
	return must(a.Dial(t.Context(), "tcp", "acs.test:80")).(labelled).address
}

func TestBoxesSpreadOverAddressesAndStay(t *testing.T) {
	c, counts := newCluster(), map[string]int{}
	for seed := range uint64(300) {
		a := NewAffinity(c.dial, c.lookup, seed)
		first := dialed(t, a)
		if second := dialed(t, a); second != first {
			t.Fatalf("moved from %s to %s", first, second)
		}
		counts[first]++
	}
	if min(counts["192.0.2.1:80"], counts["192.0.2.2:80"], counts["[2001:db8::3]:80"]) < 70 {
		t.Errorf("spread %v", counts)
	}
}

func TestAffinityMovesOnFailure(t *testing.T) {
	for delay, want := range map[time.Duration]time.Duration{-1: 0, time.Hour: attemptDelay} {
		synctest.Test(t, func(t *testing.T) {
			c := newCluster()
			a := NewAffinity(c.dial, c.lookup, 1)
			first, start := dialed(t, a), time.Now()
			c.delays[first] = delay
			second := dialed(t, a)
			clear(c.delays)
			if third := dialed(t, a); second == first || third != second || time.Since(start) != want {
				t.Errorf("dialed %s, %s, %s in %v", first, second, third, time.Since(start))
			}
		})
	}
}

func TestMoveOnLeavesAnAddressThatConnects(t *testing.T) {
	c := newCluster()
	a := NewAffinity(c.dial, c.lookup, 1)
	a.MoveOn() // before any address is known
	for range 20 {
		before := dialed(t, a)
		a.MoveOn()
		if after := dialed(t, a); after == before {
			t.Fatalf("stayed at %s", before)
		}
	}
}

func TestAffinityWaitsForSlowServersAndReportsFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster()
		a := NewAffinity(c.dial, c.lookup, 1)
		c.delays = map[string]time.Duration{"192.0.2.1:80": -1, "192.0.2.2:80": 20 * time.Second, "[2001:db8::3]:80": -1}
		if got := dialed(t, a); got != "192.0.2.2:80" {
			t.Errorf("dialed %s", got)
		}
		c.delays["192.0.2.2:80"] = -1
		if _, err := a.Dial(t.Context(), "tcp", "acs.test:80"); !errors.Is(err, syscall.ECONNREFUSED) {
			t.Errorf("got %v", err)
		}
		if conn, err := a.Dial(t.Context(), "tcp", "192.0.2.9:80"); err != nil || conn.(labelled).address != "192.0.2.9:80" {
			t.Errorf("a literal address gave %v, %v", conn, err)
		}
	})
}
