package cwmp

import (
	"errors"

	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/jitter"
)

// CheckStandby returns an error if the ACS has asked the box to stay awake.
func (c *Client) CheckStandby() error {
	if _, isScheduled := c.events.NextScheduledInform(c.deps.Box); isScheduled && c.server.Standby().KeepScheduled {
		return errors.New("the ACS has scheduled an Inform and asks the box to stay awake for it")
	}
	return nil
}

// Woke says that the box has left standby.
func (c *Client) Woke() { c.send(wokeUp | networkChanged) }

// leaveStandby raises WAKEUP if the ACS may have missed the box (TR-069 L.2.2).
// A whole district wakes for the evening news, so what was missed is spread.
func (c *Client) leaveStandby() {
	policy := c.server.Standby()
	_, standbySince := c.deps.Power.InStandby()
	unheard := c.now() - max(standbySince, c.lastContact)
	if policy.MaxUnaware >= 0 && unheard > policy.MaxUnaware ||
		policy.MaxMissedPeriodic >= 0 && c.missedPeriodic > policy.MaxMissedPeriodic ||
		policy.MissedScheduled && c.events.IsPending(event.Scheduled) {
		c.events.Raise(event.Wakeup)
	}
	if c.hasEvents() {
		c.agenda.DueForEvent()
		c.spread(jitter.Wakeup)
	}
}
