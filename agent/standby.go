package agent

import (
	"errors"

	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/agent/telemetry"
	"github.com/stbagent/stbagent/jitter"
)

// Standby says that the box is going into standby. It returns once the last
// status is published. The agent carries on for as long as the box lets it run.
func (a *Agent) Standby() error {
	if _, booked := a.events.NextAppointment(a.deps.Box); booked && a.server.Standby().KeepScheduled {
		return errors.New("the ACS has booked an Inform and asks the box to stay awake for it")
	}
	a.show(func(v *view) {
		if !v.standby {
			v.standby, v.standbySince = true, a.now()
		}
	})
	<-a.telemetry.GoingOffline(telemetry.Standby)
	return nil
}

// Wake says that the box has left standby.
func (a *Agent) Wake() error {
	a.show(func(v *view) {
		if v.standby {
			v.standby = false
			a.send(wokeUp | networkChanged)
		}
	})
	a.telemetry.BackOnline()
	return nil
}

// leaveStandby raises WAKEUP if the ACS may have missed the box (TR-069 L.2.2).
// A whole district wakes for the evening news, so what was missed is spread.
func (a *Agent) leaveStandby() {
	policy := a.server.Standby()
	unheard := a.now() - max(a.viewed().standbySince, a.lastContact)
	if policy.MaxUnaware >= 0 && unheard > policy.MaxUnaware ||
		policy.MaxMissedPeriodic >= 0 && a.missedPeriodic > policy.MaxMissedPeriodic ||
		policy.MissedScheduled && a.events.IsPending(event.Scheduled) {
		a.events.Raise(event.Wakeup)
	}
	if a.hasEvents() {
		a.agenda.Want()
		a.spread(jitter.Wakeup)
	}
}
