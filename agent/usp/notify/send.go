package notify

import (
	"errors"
	"slices"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/internal/schedule"
	"github.com/stbagent/stbagent/internal/usp/mtp"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// answerFirst is how long a notification waits for a request to be answered, and on a new
// connection for the controller's first one. Oktopus takes whatever comes next for the answer.
const answerFirst = 2 * time.Second

// link is what a recipient knows of the connection to its controller.
type link struct {
	isUp  bool
	since time.Duration
	// hasSpoken says that a request has come over this connection, and serving counts the unanswered ones.
	hasSpoken bool
	serving   int
	// pausedUntil and failures follow sends that failed while the connection seemed to be up.
	pausedUntil time.Duration
	failures    int
}

// earliest returns when the link can take what is due.
func (l *link) earliest(due time.Duration) time.Duration {
	if !l.isUp {
		return schedule.Never
	}
	if l.pausedUntil > l.since {
		due = max(due, l.pausedUntil)
	}
	if l.serving > 0 {
		due += answerFirst
	}
	if !l.hasSpoken {
		due = max(due, l.since+answerFirst)
	}
	return due
}

func (r *recipient) countRequest(change int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.link.serving += change
	r.link.hasSpoken = r.link.hasSpoken || change < 0
	if len(r.queue) > 0 && change < 0 {
		r.signal()
	}
}

// sendDue returns when the next notification will be due.
func (r *recipient) sendDue() time.Duration {
	for r.ctx.Err() == nil {
		n, next := r.nextDue()
		if n == nil {
			return next
		}
		r.send(n)
	}
	return schedule.Never
}

// nextDue returns a notification to send now, or else when there will be one.
func (r *recipient) nextDue() (due *notification, next time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.forget(r.queue.remove(r.isOver)...)
	now := r.now()
	next = schedule.Never
	var firstUnsent *notification
	for _, n := range r.queue {
		if firstUnsent == nil && n.attempts == 0 {
			firstUnsent = n
		}
		at := r.link.earliest(n.due)
		switch {
		case at > now:
			next = min(next, at)
		case n.attempts == 0:
			// Those that are being held back go first, so that the controller hears of things in their order.
			return firstUnsent, now
		default:
			return n, now
		}
	}
	return nil, next
}

// isOver reports whether a notification is to be tried no more.
func (r *recipient) isOver(n *notification) bool {
	if n.cause == nil {
		return r.givesUpOnBoarding(n)
	}
	return n.cause.retry && n.cause.expiration > 0 && n.age.Read(r.service.Host.Box) >= n.cause.expiration+n.grace()
}

// grace keeps the agent's own delays from expiring a notification before its first attempt.
func (n *notification) grace() time.Duration {
	if n.attempts == 0 {
		return max(n.spread, maxPublicationDelay) + answerFirst
	}
	return 0
}

func (r *recipient) send(n *notification) {
	what := r.completed(n)
	r.mu.Lock()
	n.what = what
	n.isRestored = false
	// It is counted first, since a newer value may come while it is on its way.
	n.attempts++
	msg := n.msg()
	r.mu.Unlock()

	err := r.service.Sender.Send(r.ctx, r.controller, msg)

	r.mu.Lock()
	defer r.mu.Unlock()
	if errors.Is(err, mtp.ErrTooLarge) {
		// It would fail each time, and hold up all that follows it.
		r.service.Host.Log.Warn("a notification is dropped", "controller", r.controller.ID, "subscription", n.row(), "error", err)
		r.forget(r.queue.remove(is(n))...)
		return
	}
	if err != nil {
		r.service.Host.Log.Debug("a notification was not sent", "controller", r.controller.ID, "error", err)
		n.attempts--
		r.link.failures++
		r.link.pausedUntil = r.now() + r.retryTable().Window(r.link.failures).Draw(r.random)
		return
	}
	r.link.failures = 0
	if n.isRetried() {
		n.due = r.now() + r.retryTable().Window(n.attempts).Draw(r.random)
	} else {
		r.forget(r.queue.remove(is(n))...)
	}
}

// completed returns what a notification says, with the values that are read only when it is sent.
func (r *recipient) completed(n *notification) wire.Notification {
	if boot, isBoot := asBoot(n.what); isBoot {
		if _, hasMap := boot.Params.Lookup(parameterMapName); !hasMap {
			return r.withParameterMap(boot)
		}
	}
	if stored, isValue := n.what.(*wire.ValueChange); isValue && n.isRestored {
		present := *stored
		// A value that cannot be read goes as it was saved.
		_ = r.model.Get(r.ctx, []string{stored.Path}, func(p *datamodel.Param) { present.Value = p.Value })
		return &present
	}
	return n.what
}

// acknowledge is called under the lock.
func (r *recipient) acknowledge(msgID string) {
	answered := r.queue.remove(func(n *notification) bool { return n.msgID == msgID })
	r.forget(answered...)
	if slices.ContainsFunc(answered, (*notification).isOnBoardRequest) {
		r.noteOnBoard()
	}
}
