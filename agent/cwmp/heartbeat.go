package cwmp

import (
	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/internal/schedule"
)

// heartbeatRhythm is zero while the box speaks a version that has no such event.
func (c *Client) heartbeatRhythm() schedule.Rhythm {
	if !c.offeredVersion().HasEvent(string(event.Heartbeat)) {
		return schedule.Rhythm{}
	}
	return c.settings.Heartbeat
}

// isBooting reports whether the ACS has yet to hear of the box, which makes a
// heartbeat one more session in a storm and nothing else.
func (c *Client) isBooting() bool {
	return c.events.IsPending(event.Bootstrap) || c.events.IsPending(event.Boot)
}

// heartbeatGoesFirst applies TR-069 O.2. A heartbeat that has failed gives way
// to other events, so an ACS that refuses heartbeats still gets those.
func (c *Client) heartbeatGoesFirst() bool {
	c.heartbeatDue = c.heartbeatDue && c.heartbeatRhythm().Interval > 0
	switch {
	case !c.heartbeatDue || c.agenda.Requested():
		return false
	case c.agenda.RetryCount() > 0:
		return c.heartbeatFailed && !c.hasEvents() && len(c.watcher.Pending()) == 0
	}
	return true
}
