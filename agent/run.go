package agent

import (
	"context"
	"time"

	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/agent/cwmp/management"
	"github.com/stbagent/stbagent/agent/cwmp/notify"
	"github.com/stbagent/stbagent/internal/schedule"
	"github.com/stbagent/stbagent/jitter"
	"github.com/stbagent/stbagent/platform"
)

// Run manages the box until ctx ends. It can be called once.
func (a *Agent) Run(ctx context.Context) {
	err := a.deps.Box.Watch(ctx, func(change platform.Change) {
		if change == platform.NetworkChanged {
			a.send(networkChanged)
		} else {
			a.send(clockChanged)
		}
	})
	a.warn("cannot watch the network and the clock", err)
	a.noteLinks()
	a.start(ctx)
	defer a.stop()

	for ctx.Err() == nil {
		a.step(ctx)
	}
}

// start begins a life: when Run starts, and after a factory reset.
func (a *Agent) start(ctx context.Context) {
	a.unsaved(a.events.Start(a.bootID))
	a.finishInterruptedReset()
	a.life = life{
		agenda:     schedule.NewAgenda(a.random, a.events.RetryCount()),
		watcher:    notify.New(a.model, management.ForcedInform(a.config.DataModel.Root), a.events.Reported()),
		periodic:   schedule.Recurrence{Identity: a.identity, Purpose: "periodic"},
		heartbeat:  schedule.Recurrence{Identity: a.identity, Purpose: "heartbeat"},
		nextLocate: schedule.Never,
	}
	a.vendor.Start()
	if a.isBooting() {
		a.transfers.Postpone()
	}
	a.transfers.Start(ctx)

	now := a.now()
	end := a.agenda.Spread(jitter.Boot, a.server.Jitter(), now)
	a.resumeFallback()
	a.reconfigure(ctx)
	a.spokeNewer = !a.events.IsPending(event.Bootstrap) && !a.events.OldACS()
	a.resumeChanges()
	a.scan(ctx) // A change counts from now, however long the ACS is out of reach.
	if a.hasEvents() {
		a.agenda.Want()
		a.log.Info("waiting before the first session", "delay", end.At-now)
	} else {
		// After a mere restart, only what changed meanwhile calls for a session.
		a.log.Info("restarted within the same boot")
		a.nextLocate = 0
	}
}

// resumeChanges takes up the changed values that the last run did not deliver.
func (a *Agent) resumeChanges() {
	paths, backlog := a.events.Changed()
	a.watcher.Owe(paths)
	if backlog && len(paths) > 0 {
		a.watcher.ResumeBacklog()
		a.agenda.Want()
	}
}

func (a *Agent) stop() {
	a.vendor.Close()
	a.telemetry.Close()
	a.reach.Close()
	a.diagnostics.Close()
	a.transfers.Close()
	a.unsaved(a.events.Checkpoint(a.agenda.RetryCount(), true))
	a.unsaved(a.events.KeepChanged(a.watcher.Pending(), a.watcher.HasBacklog()))
	a.pauseTrial()
}

// step takes in the news, then holds one session or sleeps once.
func (a *Agent) step(ctx context.Context) {
	select {
	case work := <-a.work: // Sessions may follow each other with no sleep between.
		work(ctx)
	default:
	}
	// In this order, a box that is just waking shows in one or the other.
	inStandby := a.viewed().standby
	signals := signal(a.signals.Swap(0))
	now := a.now()
	timer := a.raiseTimedEvents()
	a.heed(ctx, signals)
	chore := min(a.locate(ctx), a.poll(ctx), a.keepPromises(ctx, signals), a.fallBack(ctx), a.discover(ctx))

	next := a.agenda.Next(a.settings.Throttle, timer)
	// What a clock step or a resume makes due, it makes due on many boxes.
	if next.At <= now && signals.has(clockChanged) {
		cause := jitter.ClockStep
		if signals.has(wokeUp) || inStandby {
			cause = jitter.Wakeup
		}
		a.spread(cause)
		next = a.agenda.Next(a.settings.Throttle, timer)
	}
	if !a.settings.Enabled || a.settings.URL == "" {
		next = schedule.Moment{At: schedule.Never}
	}
	a.show(func(v *view) { v.next, v.retryCount = next, a.agenda.RetryCount() })
	if next.At <= now && ctx.Err() == nil {
		a.holdSession(ctx)
	} else {
		a.sleep(ctx, min(next.At, timer.At, chore))
	}
}

func (a *Agent) sleep(ctx context.Context, until time.Duration) {
	if a.deps.OnIdle != nil {
		a.deps.OnIdle()
	}
	var alarm <-chan time.Time
	if until != schedule.Never {
		timer := time.NewTimer(until - a.now())
		defer timer.Stop()
		alarm = timer.C
	}
	uptime, awake := a.now(), time.Now()
	select {
	case <-alarm:
	case <-a.wake:
	case work := <-a.work:
		work(ctx)
	case <-ctx.Done():
	}
	// Other news of a resume can arrive before that of the clock.
	if suspended := a.now() - uptime - time.Since(awake); suspended > time.Second {
		a.send(clockChanged)
	}
}

// reconfigure puts the stored settings into effect. No session may be open.
func (a *Agent) reconfigure(ctx context.Context) {
	before := accessOf(a.settings)
	a.settings, a.polling = a.server.Current(), a.watcher.NeedsPolling()
	if starting := before == (access{}); !starting && before != accessOf(a.settings) {
		a.beginTrial(before)
	}
	moved, err := a.events.Register(a.registration(a.settings.URL))
	a.unsaved(err)
	if moved {
		a.log.Info("the ACS URL or the box's identity has changed")
		a.transfers.DropReports()
		a.watcher.Forget()
		a.watcher.Unshrink()
		a.informSize = informSize{}
		a.heartbeatDue, a.spokeNewer, a.oldACSUntil, a.unreachableSince = false, false, 0, nil
		a.agenda.Forgive()
		a.agenda.Want()
		a.spread(jitter.NewACS)
		a.show(func(v *view) { v.connected, v.problem = false, "" })
	}
	a.syncPorts(ctx)
	a.telemetry.Sync(ctx)
}

// registration names an ACS and this box. A change of either calls for BOOTSTRAP.
func (a *Agent) registration(acsURL string) string { return acsURL + " " + a.identity }

func (a *Agent) now() time.Duration { return a.deps.Box.Uptime() }

func (a *Agent) warn(message string, err error) {
	if err != nil {
		a.log.Warn(message, "error", err)
	}
}

// unsaved logs a failed write once, not at every session of a box whose flash is full.
func (a *Agent) unsaved(err error) {
	if err != nil && !a.warnedUnsaved {
		a.log.Warn("carrying on from memory", "error", err)
	}
	a.warnedUnsaved = a.deps.Store.Err() != nil
}
