package agent

import (
	"context"
	"time"

	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/agent/cwmp/management"
	"github.com/stbagent/stbagent/agent/objects/declared"
	"github.com/stbagent/stbagent/internal/schedule"
	"github.com/stbagent/stbagent/jitter"
)

// raiseTimedEvents raises what is due, and returns when the next one will be.
func (a *Agent) raiseTimedEvents() schedule.Moment {
	box, due := a.deps.Box, false
	if passed := a.periodic.Advance(a.settings.Periodic, box); passed > 0 {
		a.events.Raise(event.Periodic)
		a.missedPeriodic, due = a.missedPeriodic+passed, true
	}
	if a.heartbeat.Advance(a.heartbeatRhythm(), box) > 0 && !a.isBooting() {
		// A heartbeat waits for a retry rather than cutting it short (TR-069 O.2.3).
		a.heartbeatDue, due = true, due || a.agenda.RetryCount() == 0
	}
	next := schedule.Moment{At: a.periodic.Next(), Why: schedule.ForPeriodic}
	if a.agenda.RetryCount() == 0 {
		next = next.Earlier(schedule.Moment{At: a.heartbeat.Next(), Why: schedule.ForHeartbeat})
	}
	left, booked := a.events.NextAppointment(box)
	if booked && left <= 0 {
		a.unsaved(a.events.RaiseAppointments(box))
		left, booked = a.events.NextAppointment(box)
		due = true
	}
	if booked {
		next = next.Earlier(schedule.Moment{At: a.now() + max(left, 1), Why: schedule.ForAppointment})
	}
	if due {
		a.agenda.Want()
	}
	return next
}

// heed turns signals into reasons for a session.
func (a *Agent) heed(ctx context.Context, signals signal) {
	if signals.has(clockChanged | wokeUp) {
		a.transfers.Recheck()
	}
	if signals.has(clockChanged | networkChanged) {
		a.telemetry.Recheck()
	}
	if signals.has(wokeUp) {
		a.leaveStandby()
	}
	if signals.has(networkChanged) {
		a.followNetwork(ctx)
	}
	if signals.has(networkChanged|addressChanged) && a.scan(ctx) {
		a.spread(jitter.AddressChange)
	}
	if signals.has(valuesChanged) {
		a.scan(ctx)
	}
	if signals.has(readingArrived) {
		a.scan(declared.WithoutReading(ctx)) // To read again would bring the next late reading, without end.
	}
	// A session that was open may have taken the event along already.
	if signals.has(eventRaised) && a.hasEvents() {
		a.agenda.Want()
	}
	if signals.has(informRequested) && a.hasEvents() {
		a.agenda.Hurry()
	}
	if signals.has(connectionRequested) {
		a.events.Raise(event.ConnectionRequest)
		a.agenda.Request()
	}
}

// scan looks for changed values, and reports whether one calls for a session.
func (a *Agent) scan(ctx context.Context) bool {
	if a.events.IsPending(event.Bootstrap) {
		return false // To an ACS that is new, nothing has changed.
	}
	v := a.viewed()
	var unsettled []string
	if !v.address.IsValid() {
		// These are empty for now, which would pass for a change.
		unsettled = []string{management.ConnectionRequestURLPath, management.LANPath}
	}
	// A VALUE CHANGE that is being retried is not a new event, and keeps to the table.
	inRetry := a.agenda.RetryCount() > 0 && !v.inSession && len(a.watcher.Pending()) > 0
	active := a.watcher.Scan(declared.Promptly(ctx, a.sender(readingArrived)), unsettled...) && !inRetry
	if active {
		a.agenda.Notify()
	}
	return active
}

// poll scans when that is due, and returns when it next will be.
func (a *Agent) poll(ctx context.Context) time.Duration {
	if !a.polling {
		return schedule.Never
	}
	if a.now() >= a.nextPoll {
		a.scan(ctx)
		a.nextPoll = a.now() + a.config.Notifications.PollInterval
	}
	return a.nextPoll
}

func (a *Agent) spread(cause jitter.Cause) { a.agenda.Spread(cause, a.settings.Jitter, a.now()) }

func (a *Agent) hasEvents() bool {
	return len(a.events.Pending()) > 0 || len(a.transfers.Reports()) > 0
}
