package agent

import (
	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/internal/schedule"
)

// heartbeatRhythm is zero while the box speaks a version that has no such event.
func (a *Agent) heartbeatRhythm() schedule.Rhythm {
	if !a.offeredVersion().HasEvent(string(event.Heartbeat)) {
		return schedule.Rhythm{}
	}
	return a.settings.Heartbeat
}

// isBooting reports whether the ACS has yet to hear of the box, which makes a
// heartbeat one more session in a storm and nothing else.
func (a *Agent) isBooting() bool {
	return a.events.IsPending(event.Bootstrap) || a.events.IsPending(event.Boot)
}

// heartbeatGoesFirst applies TR-069 O.2. A heartbeat that has failed gives way
// to other events, so an ACS that refuses heartbeats still gets those.
func (a *Agent) heartbeatGoesFirst() bool {
	a.heartbeatDue = a.heartbeatDue && a.heartbeatRhythm().Interval > 0
	switch {
	case !a.heartbeatDue || a.agenda.Requested():
		return false
	case a.agenda.RetryCount() > 0:
		return a.heartbeatFailed && !a.hasEvents() && len(a.watcher.Pending()) == 0
	}
	return true
}
