package cwmp

import (
	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/internal/schedule"
)

// heartbeatPeriod is zero while the box speaks a version that has no such event.
func (c *Client) heartbeatPeriod() schedule.Period {
	if !c.offeredVersion().HasEvent(string(event.Heartbeat)) {
		return schedule.Period{}
	}
	return c.settings.Heartbeat
}

// isBooting reports whether the ACS has yet to get BOOT or BOOTSTRAP. A heartbeat
// before them would only add to the load after a power cut.
func (c *Client) isBooting() bool {
	return c.events.IsPending(event.Bootstrap) || c.events.IsPending(event.Boot)
}

// heartbeatGoesFirst applies TR-069 O.2. A heartbeat that has failed gives way
// to other events, so an ACS that refuses heartbeats still gets those.
func (c *Client) heartbeatGoesFirst() bool {
	c.heartbeatDue = c.heartbeatDue && c.heartbeatPeriod().Interval > 0
	switch {
	case !c.heartbeatDue || c.agenda.Requested():
		return false
	case c.agenda.RetryCount() > 0:
		return c.heartbeatFailed && !c.hasEvents() && len(c.watcher.Pending()) == 0
	}
	return true
}
