package agent

import (
	"context"

	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/power"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/platform"
)

// Run manages the box until ctx ends. It can be called once.
func (a *Agent) Run(ctx context.Context) {
	a.lifetime.Store(&ctx)
	if err := a.deps.Box.Watch(ctx, a.boxChanged); err != nil {
		a.deps.Log.Warn("cannot watch the network and the clock", "error", err)
	}
	a.noteLinks()
	a.completeReset()
	a.start(ctx)
	a.writeLock.Release(1)

	a.cwmp.Run(ctx)

	a.power.Close()
	a.declared.Close()
	_ = a.writeLock.Acquire(context.Background(), 1) // Only a context can make it fail.
	for _, each := range a.features {
		each.Close()
	}
	a.transfers.Close()
	a.cwmp.Close()
	a.completeReset() // The flash may take writes only until the hook has rebooted the box.
}

// completeReset does the agent's part of a factory reset whose hook has stopped it.
func (a *Agent) completeReset() {
	if a.power.ResetWasInterrupted() {
		a.trials.Abandon(context.Background())
		_ = Wipe(a.deps.Store) // If this fails, the power service tries again after the start.
	}
}

// start takes up the stored state: when Run starts, and after a factory reset.
func (a *Agent) start(ctx context.Context) {
	a.declared.Start()
	upgraded := a.transfers.CausedBoot()
	a.transfers.Start(ctx, !a.cwmp.BootIsReported())
	a.autonomous.Start()
	cause := a.power.BootCause()
	a.cwmp.Start(ctx, cause, upgraded || cause.Ordered)
	a.power.Start(ctx)
	a.uploads.Collect()
}

// reset returns the agent to its factory settings and starts it afresh.
func (a *Agent) reset(ctx context.Context) error {
	a.transfers.Close()
	a.trials.Abandon(ctx)
	if err := Wipe(a.deps.Store); err != nil {
		a.transfers.Start(ctx, !a.cwmp.BootIsReported())
		return err
	}
	a.tellFeatures(feature.FactoryReset)
	a.start(ctx)
	return nil
}

// Wipe drops all that the ACS has set or ordered. The serial number and
// the boot counter stay.
func Wipe(store *state.Store) error { return store.Reset(identitySection, feature.BootCountSection) }

// betweenSessions does work under the write lock. ctx bounds only the wait for
// it: the work gets Run's context, so that a caller who leaves undoes nothing.
func (a *Agent) betweenSessions(ctx context.Context, work func(context.Context) error) error {
	if a.writeLock.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer a.writeLock.Release(1)
	return work(*a.lifetime.Load())
}

// boxChanged must not block, so the services are told on another goroutine.
func (a *Agent) boxChanged(change platform.Change) {
	a.cwmp.BoxChanged(change)
	go func() {
		if change == platform.NetworkChanged {
			a.noteLinks()
		} else {
			a.transfers.Recheck()
			a.power.Recheck()
		}
		a.tellFeatures(feature.ClockOrNetworkChanged)
	}()
}

func (a *Agent) noteLinks() {
	if a.deps.System != nil {
		a.deps.System.NoteLinks()
	}
}

func (a *Agent) announce(next power.State) {
	switch next {
	case power.Online:
		a.tellFeatures(feature.Online)
	case power.Standby:
		a.tellFeatures(feature.Standby)
	case power.Rebooting:
		a.tellFeatures(feature.Reboot)
	}
}

// tellFeatures does nothing before Run.
func (a *Agent) tellFeatures(event feature.Event) {
	ctx := a.lifetime.Load()
	if ctx == nil {
		return
	}
	for _, each := range a.features {
		each.Handle(*ctx, event)
	}
}
