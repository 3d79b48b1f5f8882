// Package schedule decides when the next session opens. Its instants are
// uptimes, which neither step nor stop in a suspend. It starts no timer.
package schedule

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/stbagent/stbagent/jitter"
)

// Never is later than any uptime.
const Never = time.Duration(math.MaxInt64)

// Reason says why a session opens when it does.
type Reason string

// The reasons, besides the causes of spreading.
const (
	ForEvent        Reason = "event"
	ForRequest      Reason = "connection request"
	ForNotification Reason = "active notification"
	ForRetry        Reason = "retry"
	ForOverload     Reason = "Retry-After"
	ForPeriodic     Reason = "periodic"
	ForHeartbeat    Reason = "heartbeat"
	ForReboot       Reason = "unless the box reboots"
	ForRest         Reason = "rest of a full Inform"
	ForScheduleInform  Reason = "ScheduleInform"
)

var spreadReasons = [...]Reason{
	jitter.Boot:          "boot delay",
	jitter.NetworkBack:   "network is back",
	jitter.AddressChange: "address changed",
	jitter.NewACS:        "new ACS",
	jitter.ClockStep:     "clock stepped",
	jitter.Wakeup:        "left standby",
}

// Moment is an uptime with its reason.
type Moment struct {
	At  time.Duration
	Why Reason
}

// Earlier returns whichever of m and other comes first.
func (m Moment) Earlier(other Moment) Moment {
	if other.At < m.At {
		return other
	}
	return m
}

// Agenda gathers the reasons to open a session and the reasons to wait. It is
// not safe for concurrent use.
type Agenda struct {
	random *rand.Rand

	requested, wanted, notified bool
	// overtaken says that the latest session was a heartbeat that left a notification waiting.
	overtaken bool

	// These three hold back everything but a connection request. Its session ends
	// the spreading, but not the hold.
	spread, hold Moment
	overloaded   time.Duration

	// restAt is when the rest of a full Inform is sent, or Never.
	restAt time.Duration

	retryAt    time.Duration
	row        int
	retryCount uint32
	// throttleFrom is the end of the last successful session, or Never.
	throttleFrom time.Duration
}

// NewAgenda returns an agenda with nothing due. A retry count from an earlier
// run is reported, but the table starts again at its first row (TR-069 3.2.1.1).
func NewAgenda(random *rand.Rand, retryCount uint32) *Agenda {
	return &Agenda{random: random, retryCount: retryCount, wanted: retryCount > 0, restAt: Never, retryAt: Never, throttleFrom: Never}
}

// DueForConnectionRequest asks for a session at once, whatever else would delay it.
func (a *Agenda) DueForConnectionRequest() { a.requested = true }

// DueForEvent asks for a session for a new event, which cuts a retry wait short.
func (a *Agenda) DueForEvent() { a.wanted = true }

// DueNow is DueForEvent for a person at the box: it ends the spreading too.
func (a *Agenda) DueNow() { a.wanted, a.spread = true, Moment{} }

// Notify asks for a session once the notification throttle allows.
func (a *Agenda) Notify() { a.notified = true }

// Spread holds sessions back for a random time from cause's window, and returns
// the end. A delay that is running stands, since it has spread the fleet already.
func (a *Agenda) Spread(cause jitter.Cause, policy jitter.Policy, now time.Duration) Moment {
	if a.spread.At <= now {
		a.spread = Moment{now + policy.Window(cause).Draw(a.random), spreadReasons[cause]}
	}
	return a.spread
}

// Hold keeps all but connection requests back until the given moment.
func (a *Agenda) Hold(until Moment) { a.hold = until }

// Continue asks for a session for what an Inform had no room for. It comes a few
// seconds later, like a first retry under the standard's table.
func (a *Agenda) Continue(now time.Duration) {
	a.restAt = now + jitter.DefaultRetry().Window(1).Draw(a.random)
}

// ResetRetries forgets the failures of an ACS that is no longer in use.
func (a *Agenda) ResetRetries() { a.retryAt, a.row, a.retryCount, a.overloaded = Never, 0, 0, 0 }

// RetryCount is the Inform's argument of that name.
func (a *Agenda) RetryCount() uint32 { return a.retryCount }

// Requested reports whether a connection request is waiting.
func (a *Agenda) Requested() bool { return a.requested }

// Next returns when the next session opens. timer is the earliest moment at
// which the caller will have an event of its own.
func (a *Agenda) Next(throttle time.Duration, timer Moment) Moment {
	if a.requested {
		return Moment{0, ForRequest}
	}
	next := Moment{a.retryAt, ForRetry}.Earlier(Moment{a.restAt, ForRest}).Earlier(timer)
	if a.wanted {
		next = Moment{0, ForEvent}
	}
	if a.notified && a.throttleFrom == Never {
		next = next.Earlier(Moment{0, ForNotification})
	} else if a.notified {
		next = next.Earlier(Moment{a.throttleFrom + throttle, ForNotification})
	}
	if next.At < a.spread.At {
		next = a.spread
	}
	if next.At < a.hold.At {
		next = a.hold
	}
	if next.At <= a.overloaded && a.overloaded > 0 {
		next = Moment{a.overloaded, ForOverload}
	}
	return next
}

// Open notes that a session has started. All but a heartbeat take along the
// changes that Notify announced.
func (a *Agenda) Open(heartbeat bool) {
	a.overtaken = a.notified && heartbeat
	a.requested, a.wanted, a.notified, a.spread = false, false, a.overtaken, Moment{}
	a.restAt = Never
}

// Succeeded ends a session. If it left something undelivered, that is tried
// again by the table without counting as a failure.
func (a *Agenda) Succeeded(now time.Duration, retry jitter.Retry, leftover bool) {
	row := a.row
	a.ResetRetries()
	if !a.overtaken { // Or frequent heartbeats would put it off for ever.
		a.throttleFrom = now
	}
	if leftover {
		a.row = row + 1
		a.retryAt = now + retry.Window(a.row).Draw(a.random)
	}
}

// Failed ends a session and books its retry. retryAfter is what the ACS asked
// for, or zero.
func (a *Agenda) Failed(now time.Duration, retry jitter.Retry, policy jitter.Policy, retryAfter time.Duration) {
	a.row++
	a.retryCount++
	a.retryAt, a.overloaded = now+retry.Wait(a.row, retryAfter, policy.RetryAfterMax, a.random), 0
	if retryAfter > 0 {
		a.overloaded = a.retryAt
	}
}

// RetryAt is when the booked retry is due, or Never.
func (a *Agenda) RetryAt() time.Duration { return a.retryAt }
