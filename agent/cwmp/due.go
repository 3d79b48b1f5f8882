package cwmp

import (
	"context"
	"time"

	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/agent/cwmp/management"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/internal/schedule"
	"github.com/stbagent/stbagent/jitter"
)

// raiseTimedEvents raises what is due, and returns when the next one will be.
func (c *Client) raiseTimedEvents() schedule.Moment {
	box := c.deps.Box
	if passed := c.periodic.Advance(c.settings.Periodic, box); passed > 0 {
		c.events.Raise(event.Periodic)
		c.missedPeriodic += passed
		c.agenda.DueForEvent()
	}
	if passed := c.heartbeat.Advance(c.heartbeatPeriod(), box); passed > 0 && !c.isBooting() {
		c.heartbeatDue = true
		// A heartbeat waits for a retry rather than cutting it short (TR-069 O.2.3).
		if c.agenda.RetryCount() == 0 {
			c.agenda.DueForEvent()
		}
	}
	next := schedule.Moment{At: c.periodic.Next(), Why: schedule.ForPeriodic}
	if c.agenda.RetryCount() == 0 {
		next = next.Earlier(schedule.Moment{At: c.heartbeat.Next(), Why: schedule.ForHeartbeat})
	}
	left, isScheduled := c.events.NextScheduledInform(box)
	if isScheduled && left <= 0 {
		c.logSaveError(c.events.RaiseScheduledInforms(box))
		left, isScheduled = c.events.NextScheduledInform(box)
		c.agenda.DueForEvent()
	}
	if isScheduled {
		next = next.Earlier(schedule.Moment{At: c.now() + max(left, 1), Why: schedule.ForScheduleInform})
	}
	return next
}

// handleSignals turns signals into reasons for a session.
func (c *Client) handleSignals(ctx context.Context, signals signal) {
	if signals.has(settingsChanged) {
		c.Reconfigure(ctx)
	}
	if signals.has(wokeUp) {
		c.leaveStandby()
	}
	if signals.has(networkChanged) {
		c.followNetwork(ctx)
	}
	if signals.has(networkChanged|addressChanged) && c.scan(ctx) {
		c.spread(jitter.AddressChange)
	}
	if signals.has(valuesChanged) {
		c.markPulses()
		c.scan(ctx)
	}
	if signals.has(readingArrived) {
		c.scanWith(ctx, datamodel.Wait{Length: datamodel.NoWait}) // To read again would bring the next late reading, without end.
	}
	// A session that was open may have taken the event along already.
	if signals.has(eventRaised) && c.hasEvents() {
		c.agenda.DueForEvent()
	}
	if signals.has(informRequested) && c.hasEvents() {
		c.agenda.DueNow()
	}
	if signals.has(connectionRequested) {
		c.events.Raise(event.ConnectionRequest)
		c.agenda.DueForConnectionRequest()
	}
}

// scan looks for changed values, and reports whether one calls for a session.
func (c *Client) scan(ctx context.Context) bool {
	return c.scanWith(ctx, datamodel.Wait{Length: datamodel.BriefWait, Late: c.sender(readingArrived)})
}

func (c *Client) scanWith(ctx context.Context, wait datamodel.Wait) bool {
	if c.events.IsPending(event.Bootstrap) {
		return false // To an ACS that is new, nothing has changed.
	}
	s := c.snapshot()
	var unsettled []string
	if !s.address.IsValid() {
		// These are empty for now, which would pass for a change.
		unsettled = []string{management.ConnectionRequestURLPath, management.LANPath}
	}
	if c.gateway.isUnsettled() {
		unsettled = append(unsettled, c.gatewayParameters...)
	}
	c.scanLightweight(ctx, wait, unsettled)
	// A VALUE CHANGE that is being retried is not a new event, and keeps to the table.
	inRetry := c.agenda.RetryCount() > 0 && !s.inSession && len(c.watcher.Pending()) > 0
	active := c.watcher.Scan(ctx, wait, unsettled...) && !inRetry
	if active {
		c.agenda.DueForNotification()
	}
	return active
}

// poll scans when that is due, and returns when it next will be.
func (c *Client) poll(ctx context.Context) time.Duration {
	if !c.polling {
		return schedule.Never
	}
	if c.now() >= c.nextPoll {
		c.scan(ctx)
		c.nextPoll = c.now() + c.deps.PollInterval
	}
	return c.nextPoll
}

func (c *Client) spread(cause jitter.Cause) { c.agenda.Spread(cause, c.settings.Jitter, c.now()) }

func (c *Client) hasEvents() bool {
	return len(c.events.Pending()) > 0 || len(c.transfers.Completions()) > 0 || len(c.dueCompletions()) > 0
}
