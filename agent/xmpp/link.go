package xmpp

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stbagent/stbagent/agent/xmpp/internal/client"
	"github.com/stbagent/stbagent/internal/httpclient"
	"github.com/stbagent/stbagent/internal/schedule"
	"github.com/stbagent/stbagent/jitter"
)

// stableAfter is how long a connection must last for the waits to start again from
// the shortest. Two boxes that share an address push each other off, and so back off.
const stableAfter = 2 * time.Minute

var errRenumbered = errors.New("the box's address has changed")

// signal wakes a link. Sending never blocks, and any number of one kind count once.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// link keeps the box connected to one target.
type link struct {
	*service
	target target
	timing atomic.Pointer[timing]
	stats  *client.Stats

	retimed, networkChanged, woke, informing signal

	stop func()
	done chan struct{}
}

// pause is the wait before an attempt to connect.
type pause struct {
	window jitter.Window
	// retry counts from 1. It is zero if window only spreads the fleet.
	retry int
	// failure is that of the last attempt, if it failed.
	failure error
}

// run returns when ctx ends. first spreads the first attempt.
func (l *link) run(ctx context.Context, first jitter.Window) {
	next := pause{window: first}
	for l.wait(ctx, next) {
		made, err := l.connect(ctx)
		if err != nil {
			if ctx.Err() == nil {
				l.noteFailure(err)
			}
			next = l.retryPause(next.retry+1, err)
			continue
		}
		l.noteConnected(made)
		began := time.Now()
		err = l.keep(ctx, made)
		if ctx.Err() != nil {
			return
		}
		l.noteLost(err)
		switch {
		case errors.Is(err, errRenumbered):
			next = pause{window: l.window(jitter.AddressChange)}
		case time.Since(began) >= stableAfter:
			next = l.retryPause(1, nil)
		default:
			next = l.retryPause(next.retry+1, nil)
		}
	}
}

func (l *link) retryPause(retry int, failure error) pause {
	return pause{window: l.timing.Load().reconnect.Window(retry), retry: retry, failure: failure}
}

// wait reports false if ctx has ended. News that gives an attempt a better chance shortens the wait.
func (l *link) wait(ctx context.Context, p pause) bool {
	end := schedule.NewAlarm()
	defer end.Stop()
	end.SetWithin(p.window.Draw(l.random))
	for {
		select {
		case <-ctx.Done():
			return false
		case <-end.Rings():
			return ctx.Err() == nil
		case <-l.informing:
			// The network works, and sessions are spread already. The ACS may also
			// want to reach the box as soon as it has heard from it (TR-069 K.2.1).
			if p.retry == 0 || isUnreachable(p.failure) {
				return true
			}
		case <-l.networkChanged:
			// Routers renew addresses every few minutes, which must not undo the backoff.
			if httpclient.IsLocalOutage(p.failure) {
				end.SetWithin(l.window(jitter.NetworkBack).Draw(l.random))
			}
		case <-l.woke:
			end.SetWithin(l.window(jitter.Wakeup).Draw(l.random))
		case <-l.retimed:
			if p.retry > 0 {
				end.SetWithin(l.retryPause(p.retry, nil).window.Draw(l.random))
			}
		}
	}
}

// keep answers requests and sends keep-alives. It returns why the connection has ended.
func (l *link) keep(ctx context.Context, c *connection) error {
	ctx, end := context.WithCancelCause(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() {
		end(c.Serve(l.answer))
	})
	running.Go(func() {
		l.keepAlive(ctx, c, end)
	})
	<-ctx.Done()
	c.Close()
	return context.Cause(ctx)
}

// keepAlive also tests the connection when the box has woken or its network has
// changed, since a router that was off has forgotten it.
func (l *link) keepAlive(ctx context.Context, c *connection, end func(error)) {
	next := schedule.NewAlarm()
	defer next.Stop()
	for {
		if interval := l.timing.Load().keepAlive; interval > 0 {
			next.SetWithin(interval)
		}
		select {
		case <-ctx.Done():
			return
		case <-next.Rings():
			next.Stop()
			if err := c.KeepAlive(); err != nil {
				end(err)
			}
			l.host.WorkEnded()
		case <-l.networkChanged:
			if local, err := l.host.Box.Address(c.peer); err == nil && c.local.IsValid() && local != c.local {
				end(errRenumbered)
			}
			next.SetWithin(l.window(jitter.NetworkBack).Draw(l.random))
		case <-l.woke:
			next.SetWithin(l.window(jitter.Wakeup).Draw(l.random))
		case <-l.retimed:
			next.Stop()
		case <-l.informing:
		}
	}
}
