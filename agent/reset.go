package agent

import (
	"context"
	"errors"
	"time"

	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/agent/telemetry"
	"github.com/stbagent/stbagent/internal/schedule"
	"github.com/stbagent/stbagent/platform"
)

// resetRetryInterval spaces out the attempts at a reset that needs the flash to mend.
const resetRetryInterval = 10 * time.Second

// resetIsDue reports whether a factory reset can be done now. If one is owed but
// waits for the flash, it also returns when to ask again.
func (a *Agent) resetIsDue() (due bool, retryAt time.Duration) {
	reset, owed := a.events.Promised(event.FactoryReset)
	switch {
	case !owed:
		return false, schedule.Never
	case !reset.Inherited && !reset.Begun:
		return true, schedule.Never
	case a.now() < a.resetRetryAt:
		return false, a.resetRetryAt
	case a.deps.Store.Flush() != nil:
		a.resetRetryAt = a.now() + resetRetryInterval
		return false, a.resetRetryAt
	}
	return true, schedule.Never
}

// factoryReset lets the hook reset the box, and then resets the agent. The hook
// runs once for each order. The agent's part stays owed until the flash takes it.
func (a *Agent) factoryReset(ctx context.Context, thenReboot bool) {
	defer a.transfers.AllowInstallers()
	a.resetRetryAt = a.now() + resetRetryInterval
	if reset, _ := a.events.Promised(event.FactoryReset); !reset.Begun && !a.resetBox(ctx, reset) {
		return
	}
	switch err := a.reset(ctx); {
	case err != nil:
		a.log.Warn("the agent keeps its settings until the flash takes the reset", "error", err)
	case thenReboot:
		a.unsaved(a.events.Promise(event.Reboot))
	default:
		a.unsaved(a.events.Begin(event.Settle, a.now()))
	}
}

// resetBox runs the hook, and reports whether it has done its part.
func (a *Agent) resetBox(ctx context.Context, reset event.Progress) bool {
	if !reset.Inherited {
		a.unsaved(a.events.Begin(event.FactoryReset, a.now()))
	} else if err := a.events.BeginDurably(event.FactoryReset, a.now()); err != nil {
		// The hook may have run before and rebooted the box, and would do so at every boot.
		a.log.Warn("the factory reset waits until the flash takes writes", "error", err)
		return false
	}
	a.log.Info("resetting to factory settings")
	result := make(chan error, 1)
	go func() { result <- a.runHook(ctx, a.config.Hooks.FactoryReset) }()
	for {
		select {
		case <-ctx.Done():
			return false // The promise stands, and the next start completes it.
		case work := <-a.work: // The hook may call the agent's own command line.
			work(ctx)
		case err := <-result:
			if err == nil || errors.Is(err, platform.ErrKilled) { // By the reboot that it asked for.
				return true
			}
			a.log.Warn("the factory reset failed", "error", err)
			a.unsaved(a.events.Abandon(event.FactoryReset))
			return false
		}
	}
}

// finishInterruptedReset does the agent's part of a reset whose hook stopped the agent, or the box.
func (a *Agent) finishInterruptedReset() {
	if reset, owed := a.events.Promised(event.FactoryReset); owed && reset.Begun {
		a.unsaved(Wipe(a.deps.Store))
	}
}

// reset returns the agent to its factory settings and starts it afresh.
func (a *Agent) reset(ctx context.Context) error {
	a.transfers.Close()
	if err := Wipe(a.deps.Store); err != nil {
		a.transfers.Start(ctx)
		return err
	}
	a.diagnostics.Reset()
	a.show(func(v *view) { v.connected, v.problem = false, "" })
	a.start(ctx)
	return nil
}

// Wipe drops all that the ACS has set or ordered. The serial number and
// the boot counter stay.
func Wipe(store *state.Store) error { return store.Reset(identitySection, telemetry.StateSection) }
