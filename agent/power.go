package agent

import (
	"context"
	"time"

	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/agent/telemetry"
	"github.com/stbagent/stbagent/internal/schedule"
	"github.com/stbagent/stbagent/platform"
)

const (
	// longestPromiseWait bounds how long a promised reboot or reset waits for a
	// session to end well (TR-069 3.7.1.4).
	longestPromiseWait = time.Minute

	// shutdownTime is how long a box may take to go down once it has been told to.
	shutdownTime = time.Minute

	// hookTimeout bounds a hook, and the wait for the reboot that it requested.
	hookTimeout = 5 * time.Minute
)

// keepPromises carries out a reset or reboot that is owed, and returns when to
// look again. Neither ever interrupts an installer.
func (a *Agent) keepPromises(ctx context.Context, signals signal) time.Duration {
	a.upgradeReboot = a.upgradeReboot || signals.has(rebootWanted)
	resetDue, resetRetry := a.resetIsDue()
	reboot, rebootOwed := a.events.Promised(event.Reboot)
	switch {
	case reboot.Begun:
		return a.awaitReboot(reboot)
	case !resetDue && !rebootOwed && !a.upgradeReboot:
		return min(a.settle(), resetRetry)
	case a.now() < a.promisesDue:
		return a.promisesDue
	case !a.transfers.BarInstallers():
		return schedule.Never // The installer's end rouses the loop.
	case resetDue:
		a.factoryReset(ctx, rebootOwed)
		return 0
	}
	a.upgradeReboot = false
	a.unsaved(a.events.Begin(event.Reboot, a.now()))
	a.log.Info("rebooting")
	// A session that the shutdown cuts would take its events with it.
	a.agenda.Hold(schedule.Moment{At: a.now() + shutdownTime, Why: schedule.ForReboot})
	go func() {
		<-a.telemetry.GoingOffline(telemetry.Reboot)
		a.warn("hooks.reboot failed", a.runHook(ctx, a.config.Hooks.Reboot))
	}()
	return a.now() + hookTimeout
}

// runHook outlives ctx, because the hook may be what is shutting the agent down.
func (a *Agent) runHook(ctx context.Context, hook platform.Command) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), hookTimeout)
	defer cancel()
	_, err := a.deps.Runner.Run(ctx, hook, nil)
	return err
}

func (a *Agent) awaitReboot(reboot event.Progress) time.Duration {
	if deadline := reboot.Since + hookTimeout; a.now() < deadline {
		return deadline
	}
	a.log.Warn("the box did not reboot", "waited", hookTimeout)
	a.unsaved(a.events.Abandon(event.Reboot))
	a.transfers.AllowInstallers()
	a.telemetry.BackOnline()
	return 0
}

// settle ends the time in which a reboot counts as part of a factory reset.
func (a *Agent) settle() time.Duration {
	reset, settling := a.events.Promised(event.Settle)
	if end := reset.Since + shutdownTime; settling && a.now() < end {
		return end
	} else if settling {
		a.unsaved(a.events.Abandon(event.Settle))
	}
	return schedule.Never
}
