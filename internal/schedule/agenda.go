package schedule

import (
	"math/rand/v2"
	"time"

	"github.com/stbagent/stbagent/jitter"
)

// Agenda gathers the reasons to open a session and the reasons to wait. It is
// not safe for concurrent use.
type Agenda struct {
	random *rand.Rand

	requestDue, eventDue, notificationDue bool
	// notificationSkipped says that the latest session was a heartbeat, which left a notification waiting.
	notificationSkipped bool

	// These three delay every session but that of a connection request. Any session
	// ends spread, and none ends hold.
	spread, hold  Moment
	retryAfterEnd time.Duration

	// readyDeadline is when the wait for the box's software ends, or Never.
	readyDeadline time.Duration

	// restAt is when the rest of a full Inform is sent, or Never.
	restAt time.Duration

	retryAt time.Duration
	// row is the place in the table of retry waits (TR-069 3.2.1.1).
	row        int
	retryCount uint32
	// throttleFrom is the end of the last successful session, or Never.
	throttleFrom time.Duration
}

// NewAgenda returns an agenda with nothing due. A retry count from an earlier
// run is reported, but the table starts again at its first row (TR-069 3.2.1.1).
func NewAgenda(random *rand.Rand, retryCount uint32) *Agenda {
	return &Agenda{
		random: random, retryCount: retryCount, eventDue: retryCount > 0,
		readyDeadline: Never, restAt: Never, retryAt: Never, throttleFrom: Never,
	}
}

// DueForConnectionRequest asks for a session at once, whatever else would delay it.
func (a *Agenda) DueForConnectionRequest() { a.requestDue = true }

// DueForEvent asks for a session for a new event, which cuts a retry wait short.
func (a *Agenda) DueForEvent() { a.eventDue = true }

// DueNow is DueForEvent for a person at the box: it ends the spreading too.
func (a *Agenda) DueNow() {
	a.eventDue = true
	a.endSpread()
}

func (a *Agenda) endSpread() {
	a.spread = Moment{}
	a.readyDeadline = Never
}

// DueForNotification asks for a session once the notification throttle allows.
func (a *Agenda) DueForNotification() { a.notificationDue = true }

// Spread holds sessions back for a random time from cause's window, and returns
// the end. A delay that is running is kept, since it has spread the fleet already.
func (a *Agenda) Spread(cause jitter.Cause, policy jitter.Policy, now time.Duration) Moment {
	if a.spread.At <= now {
		a.spread = Moment{now + policy.Window(cause).Draw(a.random), spreadReasons[cause]}
	}
	return a.spread
}

// AwaitReady has the delay that Spread has just drawn start at deadline, or at an
// earlier call of Ready. Whatever ends the delay ends this wait too.
func (a *Agenda) AwaitReady(now, deadline time.Duration) {
	a.spread.At += deadline - now
	a.readyDeadline = deadline
}

// ReadyDeadline is Never unless the delay has yet to start.
func (a *Agenda) ReadyDeadline() (deadline time.Duration, waiting bool) {
	return a.readyDeadline, a.readyDeadline != Never
}

// Ready ends the wait that AwaitReady began.
func (a *Agenda) Ready(now time.Duration) {
	a.spread.At -= max(0, a.readyDeadline-now)
	a.readyDeadline = Never
}

// Hold keeps all but connection requests back until the given moment.
func (a *Agenda) Hold(until Moment) { a.hold = until }

// DueForRest asks for a session for what an Inform had no room for. It comes a few
// seconds later, like a first retry under the standard's table.
func (a *Agenda) DueForRest(now time.Duration) {
	a.restAt = now + jitter.DefaultRetry().Window(1).Draw(a.random)
}

// ResetRetries forgets the failures of an ACS that is no longer in use.
func (a *Agenda) ResetRetries() {
	a.retryAt = Never
	a.row = 0
	a.retryCount = 0
	a.retryAfterEnd = 0
}

// RetryCount is the Inform's argument of that name.
func (a *Agenda) RetryCount() uint32 { return a.retryCount }

// Requested reports whether a connection request is waiting.
func (a *Agenda) Requested() bool { return a.requestDue }

// Next returns when the next session opens. timer is the earliest moment at
// which the caller will have an event of its own.
func (a *Agenda) Next(throttle time.Duration, timer Moment) Moment {
	if a.requestDue {
		return Moment{0, ForRequest}
	}
	next := Moment{a.retryAt, ForRetry}.Earlier(Moment{a.restAt, ForRest}).Earlier(timer)
	if a.eventDue {
		next = Moment{0, ForEvent}
	}
	if a.notificationDue && a.throttleFrom == Never {
		next = next.Earlier(Moment{0, ForNotification})
	} else if a.notificationDue {
		next = next.Earlier(Moment{a.throttleFrom + throttle, ForNotification})
	}
	if next.At < a.spread.At {
		next = a.spread
		if a.readyDeadline != Never {
			next.Why = ForReady
		}
	}
	if next.At < a.hold.At {
		next = a.hold
	}
	if next.At <= a.retryAfterEnd && a.retryAfterEnd > 0 {
		next = Moment{a.retryAfterEnd, ForOverload}
	}
	return next
}

// Open notes that a session has started. All but a heartbeat take along the
// changes that DueForNotification announced.
func (a *Agenda) Open(heartbeat bool) {
	a.notificationSkipped = a.notificationDue && heartbeat
	a.notificationDue = a.notificationSkipped
	a.requestDue = false
	a.eventDue = false
	a.endSpread()
	a.restAt = Never
}

// Succeeded ends a session. If it left something undelivered, that is tried
// again by the table without counting as a failure.
func (a *Agenda) Succeeded(now time.Duration, retry jitter.Retry, undelivered bool) {
	row := a.row
	a.ResetRetries()
	if !a.notificationSkipped { // Otherwise frequent heartbeats would delay the notification for ever.
		a.throttleFrom = now
	}
	if undelivered {
		a.row = row + 1
		a.retryAt = now + retry.Window(a.row).Draw(a.random)
	}
}

// Failed ends a session and schedules its retry. retryAfter is what the ACS asked
// for, or zero.
func (a *Agenda) Failed(now time.Duration, retry jitter.Retry, policy jitter.Policy, retryAfter time.Duration) {
	a.row++
	a.retryCount++
	a.retryAt = now + retry.Wait(a.row, retryAfter, policy.RetryAfterMax, a.random)
	a.retryAfterEnd = 0
	if retryAfter > 0 {
		a.retryAfterEnd = a.retryAt
	}
}

// RetryAt is when the retry is due, or Never.
func (a *Agenda) RetryAt() time.Duration { return a.retryAt }
