package connection

import (
	"context"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/stbagent/stbagent/agent/boot"
	"github.com/stbagent/stbagent/internal/httpclient"
	"github.com/stbagent/stbagent/internal/schedule"
	"github.com/stbagent/stbagent/internal/usp/mtp"
	"github.com/stbagent/stbagent/jitter"
)

// stableAfter is how long a connection must last for the waits to start again from
// the shortest. So a server that accepts and then drops the box sees it back off.
const stableAfter = 2 * time.Minute

// news is a set of things that a link is told. Any number of one kind count once.
type news uint32

const (
	retargeted news = 1 << iota
	networkChanged
	woke
	retryNow
	reconnect
)

func (n news) has(other news) bool { return n&other != 0 }

// link keeps the box connected to one target.
type link struct {
	*Service
	target atomic.Pointer[Target]
	status atomic.Pointer[Status]
	// open is nil unless records may be sent, which is between the Connect and the Disconnect records.
	open atomic.Pointer[mtp.Conn]

	unread atomic.Uint32
	told   chan struct{}

	// lifetime is the agent's, for the handler.
	lifetime context.Context
	// stop ends the link in good order, and abort at once.
	stop, abort context.CancelCauseFunc
	aborted     context.Context
	ended       chan struct{}

	// The rest belongs to the link's goroutine.
	boot   boot.Facts
	random *rand.Rand
	// attempted is the target as it was at the last attempt.
	attempted *Target
}

// pause is the wait before an attempt to connect.
type pause struct {
	// spread is the fleet's window for what has caused the wait.
	spread jitter.Window
	// retry counts from 1. It is zero if the retry table does not apply.
	retry int
	// failure is that of the last attempt, if it failed.
	failure error
}

// startLink is called with the lock held.
func (s *Service) startLink(lifetime context.Context, target Target) *link {
	l := &link{
		Service: s, lifetime: lifetime, told: make(chan struct{}, 1), ended: make(chan struct{}),
		boot:   s.memory.bootFacts(),
		random: jitter.NewSource(s.dialer.EndpointID+" usp "+target.Name, s.host.Seed),
	}
	l.target.Store(&target)
	l.status.Store(&Status{Since: s.host.Box.Uptime()})
	l.aborted, l.abort = context.WithCancelCause(context.Background())
	ctx, stop := context.WithCancelCause(lifetime)
	l.stop = stop

	var first pause // A manager that adds a connection later has paced that itself.
	var untilReady time.Duration
	if !s.started {
		first.spread = s.host.Jitter().Window(l.boot.Cause())
		untilReady = s.host.Readiness.Wait(s.host.Box.Uptime(), l.boot)
	}
	leaving := slices.Clone(s.leaving)
	go func() {
		defer close(l.ended)
		for _, earlier := range leaving {
			<-earlier.ended // Its Disconnect record must not follow this link's Connect record.
		}
		l.awaitReady(ctx, untilReady)
		l.run(ctx, first)
	}()
	return l
}

func (l *link) hasEnded() bool {
	select {
	case <-l.ended:
		return true
	default:
		return false
	}
}

func (l *link) retarget(target Target) {
	if !reflect.DeepEqual(l.target.Load(), &target) {
		l.target.Store(&target)
		l.tell(retargeted)
	}
}

// tell never blocks.
func (l *link) tell(what news) {
	l.unread.Or(uint32(what))
	select {
	case l.told <- struct{}{}:
	default:
	}
}

func (l *link) takeNews() news { return news(l.unread.Swap(0)) }

func (l *link) window(cause jitter.Cause) jitter.Window {
	return l.boot.Policy(l.host.Jitter()).Window(cause)
}

// run returns when ctx ends.
func (l *link) run(ctx context.Context, next pause) {
	for l.wait(ctx, next) {
		began := l.host.Box.Uptime()
		l.attempted = l.target.Load()
		c, err := l.connect(ctx, l.attempted)
		if err != nil {
			next = pause{retry: next.retry + 1, failure: err}
			if ctx.Err() == nil {
				l.noteFailure(began, err, next.retry)
			}
			continue
		}
		l.boot.Reported = true
		l.noteConnected(began, c)
		err = l.keep(ctx, c)
		if l.host.Box.Uptime()-began >= stableAfter {
			next.retry = 0
		}
		next = l.pauseAfter(err, next.retry)
		l.noteEnded(c, err, next.retry)
	}
}

// pauseAfter follows the end of a connection, which a whole district may see at once.
func (l *link) pauseAfter(cause error, retry int) pause {
	switch {
	case errors.Is(cause, errReconfigured), errors.Is(cause, errTestingNetwork):
		return pause{}
	case errors.Is(cause, errRenumbered):
		return pause{spread: l.window(jitter.AddressChange)}
	}
	return pause{spread: l.window(jitter.BrokerConnect), retry: retry + 1}
}

func (l *link) draw(p pause) time.Duration {
	if p.retry == 0 {
		return p.spread.Draw(l.random)
	}
	target := l.target.Load()
	return target.Retry.Window(p.retry).Below(target.MaxRetryWait).AsWideAs(p.spread).Draw(l.random)
}

// awaitReady waits for the box's software, for at most limit. It leaves the news for wait.
func (l *link) awaitReady(ctx context.Context, limit time.Duration) {
	end := time.NewTimer(limit)
	defer end.Stop()
	defer l.tell(0)
	for !news(l.unread.Load()).has(retryNow | reconnect) {
		select {
		case <-l.told:
			continue
		case <-l.host.Readiness.Ready():
		case <-end.C:
		case <-ctx.Done():
		}
		return
	}
}

// wait reports false if ctx has ended. News that gives a retry a better chance shortens the wait.
func (l *link) wait(ctx context.Context, p pause) bool {
	end := schedule.NewAlarm()
	defer end.Stop()
	end.SetWithin(l.draw(p))
	for {
		select {
		case <-ctx.Done():
			return false
		case <-end.Rings():
			l.takeNews() // The attempt answers all that has come so far.
			return ctx.Err() == nil
		case <-l.told:
		}
		told := l.takeNews()
		// A manager that mends a setting has paced that itself.
		if told.has(retryNow|reconnect) || p.retry > 0 && !l.attempted.connectsLike(l.target.Load()) {
			end.SetWithin(0)
		}
		// Routers renew addresses every few minutes, which must not undo the backoff.
		if told.has(networkChanged) && httpclient.IsLocalOutage(p.failure) {
			p.failure = nil // The earliest of many draws would be early on every box.
			end.SetWithin(l.window(jitter.NetworkBack).Draw(l.random))
		}
		if told.has(woke) && p.retry > 0 {
			end.SetWithin(l.window(jitter.Wakeup).Draw(l.random))
		}
		if told.has(retargeted) && p.retry > 0 {
			end.SetWithin(l.draw(p))
		}
	}
}
