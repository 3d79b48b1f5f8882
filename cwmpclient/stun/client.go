// Package stun keeps a NAT binding open for UDP connection requests, as TR-069
// Annex G describes. That is classic STUN (RFC 3489), over IPv4.
package stun

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stbagent/stbagent/jitter"
)

// maxPacket is more than any STUN response or UDP connection request needs.
const maxPacket = 1500

// readPause spaces out the attempts while reading fails.
const readPause = 250 * time.Millisecond

// Client finds and keeps one binding. Fill it in, then call Run once.
type Client struct {
	// Conn is the port on which UDP connection requests arrive. Its owner reads
	// it, and hands STUN messages to Deliver.
	Conn net.PacketConn
	// ListenProbe opens another port, to test the binding from outside.
	ListenProbe func(context.Context) (net.PacketConn, error)
	// Resolve finds the server, at the start and after a failure.
	Resolve func(context.Context) (netip.AddrPort, error)

	Username, Password string
	// MinPeriod and MaxPeriod bound the time between keep-alives. A negative
	// MaxPeriod is no bound, and MaxPeriod wins a conflict.
	MinPeriod, MaxPeriod time.Duration
	// Spread is the time over which a fleet's clients start, or zero to spread nothing.
	Spread time.Duration

	// Mapped is told the public address at first and whenever it changes.
	Mapped func(netip.AddrPort)
	// Random is used by Run alone.
	Random *rand.Rand
	Log    *slog.Logger

	waiting atomic.Pointer[transaction]
	server  netip.AddrPort
	mapped  netip.AddrPort
	failing bool
}

// Run keeps the binding until ctx ends.
func (c *Client) Run(ctx context.Context) {
	period := newPeriodSearch(c.MinPeriod, c.MaxPeriod)
	// Where the bounds leave boxes no room to drift apart, the first keep-alive
	// comes at a random point of the period.
	stagger := c.Spread > 0 && !period.canSearch()
	// The search for the time-out loses bindings, and a new one can cost the ACS a
	// session. So it starts after the fleet's boot sessions, spread over a longer time.
	searchFrom := time.Now().Add(jitter.Window{Min: c.Spread, Max: 10 * c.Spread}.Draw(c.Random))
	// Many servers ignore RESPONSE-ADDRESS. So a failed probe means a lost binding
	// only if a probe of a fresh binding has succeeded.
	var probesWork, probesTried bool
	for ctx.Err() == nil {
		started := time.Now()
		bound := c.keepAlive(ctx)
		if !bound {
			probesWork = false
			probesTried = false
		} else if !probesTried && period.canSearch() && !started.Before(searchFrom) {
			probesWork = c.probe(ctx)
			probesTried = true
		}
		wait := period.safeWait(c.Random)
		probe := false
		if probesWork {
			wait, probe = period.next(c.Random)
		} else if stagger {
			wait = jitter.Window{Max: wait}.Draw(c.Random)
			stagger = false
		}
		if !sleep(ctx, wait-time.Since(started)) {
			return
		}
		if probe {
			period.recordProbe(wait, c.probe(ctx))
		}
	}
}

func sleep(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// keepAlive logs only the first failure of a run of them.
func (c *Client) keepAlive(ctx context.Context) bool {
	err := c.bind(ctx)
	if err != nil && !c.failing && ctx.Err() == nil {
		c.Log.Warn("STUN binding request failed", "error", err)
	}
	c.failing = err != nil
	return err == nil
}

func (c *Client) bind(ctx context.Context) (err error) {
	if c.failing || !c.server.IsValid() {
		c.server, err = c.Resolve(ctx)
		if err != nil {
			return err
		}
	}
	marker := attribute{attrRequestBinding, []byte(requestBinding)}
	sends := allSends
	if c.failing {
		sends = outageSends
	}
	mapped, err := c.request(ctx, c.Conn, sends, marker)
	if err != nil || mapped == c.mapped {
		return err
	}
	c.mapped = mapped
	c.Mapped(mapped)
	// If this fails it must not be sent again (TR-069 G.2.1.3).
	_, err = c.request(ctx, c.Conn, allSends, marker, attribute{kind: attrBindingChange})
	return err
}

// probe reports whether the server can still reach Conn. It asks from another
// port, since a packet from Conn would renew the binding.
func (c *Client) probe(ctx context.Context) bool {
	conn, err := c.ListenProbe(ctx)
	if err != nil {
		c.Log.Warn("cannot open a port to test the NAT binding", "error", err)
		return false
	}
	var reading sync.WaitGroup
	defer reading.Wait()
	defer conn.Close()
	// A 401 goes to the asking port, whatever RESPONSE-ADDRESS says.
	reading.Go(func() { Read(conn, func(packet []byte) { c.deliver(packet, false) }) })
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	_, err = c.request(ctx, conn, probeSends, addressAttribute(attrResponseAddress, c.mapped))
	return err == nil
}

// Read hands each datagram to handle, which must not keep it, until conn is closed.
func Read(conn net.PacketConn, handle func(packet []byte)) {
	buffer := make([]byte, maxPacket)
	for {
		n, _, err := conn.ReadFrom(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			// A temporary error, such as a shortage of memory, must not end the reading.
			time.Sleep(readPause)
			continue
		}
		handle(buffer[:n])
	}
}
