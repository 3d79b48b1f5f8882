package cwmp

import (
	"context"
	"time"

	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/agent/cwmp/internal/lightnotify"
	"github.com/stbagent/stbagent/agent/cwmp/internal/notify"
	"github.com/stbagent/stbagent/agent/cwmp/management"
	"github.com/stbagent/stbagent/agent/power"
	"github.com/stbagent/stbagent/cwmpclient"
	"github.com/stbagent/stbagent/internal/schedule"
	"github.com/stbagent/stbagent/jitter"
)

// loopState is what Start makes afresh. Its instants are uptimes.
type loopState struct {
	settings management.Settings
	agenda   *schedule.Agenda
	watcher  *notify.Watcher
	polling  bool
	nextPoll time.Duration

	lightweight lightweightState
	// gatewayParameters are watched by default.
	gatewayParameters []string

	periodic, heartbeat           schedule.Recurrence
	missedPeriodic                int64
	heartbeatDue, heartbeatFailed bool

	lastContact             time.Duration
	lastSessionWasBootstrap bool
	// reportFailures counts the sessions that failed at a report since one completed.
	reportFailures int

	nextLocate             time.Duration
	routed, networkWasDown bool

	acsState
}

// acsState is what the box has learned of its ACS, and forgets when it gets another.
type acsState struct {
	version     versionChoice
	informSize  informSize
	compression compressionChoice
	resumption  cwmpclient.Resumption
	// tunnel says that the ACS's Digest works only through the proxy's CONNECT.
	tunnel bool
	// optionalReportsFrom is the uptime before which the ACS gets no report that it need not take.
	optionalReportsFrom time.Duration
}

// Start takes up the stored state. It is called again after a factory reset.
// upgraded says that an upgrade has caused this boot.
func (c *Client) Start(ctx context.Context, boot power.BootCause, upgraded bool) {
	c.logSaveError(c.events.Start(c.deps.BootID, boot.CommandKeys, boot.FactoryReset))
	if upgraded {
		c.logSaveError(c.events.NoteOrderedBoot())
	}
	c.loopState = loopState{
		agenda:     schedule.NewAgenda(c.random, c.events.RetryCount()),
		watcher:    notify.New(c.model, management.ForcedInform(c.config.DataModel.Root), c.events.Reported()),
		periodic:   schedule.Recurrence{Identity: c.identity, Purpose: "periodic"},
		heartbeat:  schedule.Recurrence{Identity: c.identity, Purpose: "heartbeat"},
		nextLocate: schedule.Never,
	}
	c.gatewayParameters = c.gatewayPaths(ctx)
	c.watcher.ListWhileSet(c.listedWhileSet())
	c.showNoSessionYet()
	now := c.now()
	delayEnd := c.agenda.Spread(c.BootFacts().Cause(), c.server.Jitter(), now)
	c.awaitReady(now)
	c.discovery.forgetFailures()
	c.fallback.start(c.events.IsRegistered(c.registration(c.server.Current().URL)))
	c.reconfigure(ctx)
	c.version.spokeNewer = !c.events.IsPending(event.Bootstrap) && !c.events.OldACS()
	c.resumeChanges()
	c.scan(ctx) // A change counts from now, however long the ACS is out of reach.
	switch {
	case c.settings.NoACS:
		c.log.Info("the box has no ACS, so it does not speak CWMP")
	case c.hasEvents():
		c.agenda.DueForEvent()
		c.log.Info("waiting before the first session", "delay", delayEnd.At-now)
	default:
		// After a mere restart, only what changed meanwhile calls for a session.
		c.log.Info("restarted within the same boot")
		c.nextLocate = 0
	}
	c.Recheck()
}

// listedWhileSet names the parameters that every Inform carries while they have a value.
func (c *Client) listedWhileSet() []string {
	return append(c.requests.AddressPaths(), c.gatewayParameters...)
}

// resumeChanges takes up the changed values that the last run did not deliver.
func (c *Client) resumeChanges() {
	paths, backlog := c.events.Changed()
	c.watcher.MarkChanged(paths)
	if backlog && len(paths) > 0 {
		c.watcher.ResumeBacklog()
		c.agenda.DueForEvent()
	}
}

// Close closes the ports, and saves what the next run must know.
func (c *Client) Close() {
	c.requests.Close()
	c.lightweightSender.Close()
	c.logSaveError(c.events.Checkpoint(c.agenda.RetryCount(), true))
	c.logSaveError(c.events.KeepChanged(c.watcher.Pending(), c.watcher.HasBacklog()))
	c.fallback.close(accessOf(c.settings))
	c.logSaveError(c.deps.Store.Flush()) // The gateway may be waiting for a write.
}

// Run opens each session when it is due, until ctx ends.
func (c *Client) Run(ctx context.Context) {
	for c.deps.WriteLock.Acquire(ctx, 1) == nil {
		wakeAt, sessionRan := c.step(ctx)
		c.deps.WriteLock.Release(1)
		if !sessionRan {
			c.sleep(ctx, wakeAt)
		}
	}
}

// step acts on the signals and timers that are due. It then runs a session, or
// returns the uptime at which to look again.
func (c *Client) step(ctx context.Context) (wakeAt time.Duration, sessionRan bool) {
	nextTrial := c.tryNetworkChange(ctx)
	// Standby is read before the signals, so that a box which is just waking is
	// either still in standby or has sent wokeUp.
	inStandby, _ := c.deps.Power.InStandby()
	signals := signal(c.signals.Swap(0))
	now := c.now()
	readyDeadline := c.followReady(now)
	timer := c.raiseTimedEvents()
	c.handleSignals(ctx, signals)
	nextLocate := c.locate(ctx)
	nextPoll := c.poll(ctx)
	nextLightweight := c.notifyLightweight(ctx)
	nextFallback := c.fallBack(ctx)
	nextDiscovery := c.discover(ctx)

	c.agenda.Hold(schedule.Moment{At: c.deps.Power.ShutdownEnd(), Why: schedule.ForReboot})
	next := c.agenda.Next(c.settings.Throttle, timer)
	// A clock step or a resume hits many boxes at once, so a session that it makes due is spread.
	if next.At <= now && signals.has(clockChanged) {
		cause := jitter.ClockStep
		if signals.has(wokeUp) || inStandby {
			cause = jitter.Wakeup
		}
		c.spread(cause)
		next = c.agenda.Next(c.settings.Throttle, timer)
	}
	if !c.settings.Enabled || c.settings.URL == "" {
		next = schedule.Moment{At: schedule.Never}
	}
	c.updateSnapshot(func(s *snapshot) {
		s.next = next
		s.retryCount = c.agenda.RetryCount()
	})
	if next.At > now || ctx.Err() != nil {
		return min(next.At, timer.At, readyDeadline, nextLocate, nextPoll, nextLightweight, nextTrial, nextFallback, nextDiscovery), false
	}
	release, ok := c.deps.Power.Hold(c.agenda.Requested())
	if !ok {
		return schedule.Never, false // The power service calls Recheck when it is done.
	}
	completed := c.runSession(ctx)
	release(completed)
	return 0, true
}

func (c *Client) sleep(ctx context.Context, until time.Duration) {
	if c.deps.OnIdle != nil {
		c.deps.OnIdle()
	}
	var alarm <-chan time.Time
	if until != schedule.Never {
		timer := time.NewTimer(until - c.now())
		defer timer.Stop()
		alarm = timer.C
	}
	uptime := c.now()
	fellAsleep := time.Now()
	select {
	case <-alarm:
	case <-c.wake:
	case <-ctx.Done():
	}
	// Uptime counts a suspend and Go's clock does not. Something else may wake the
	// loop before the kernel reports the resume, and must find it known.
	if suspended := c.now() - uptime - time.Since(fellAsleep); suspended > time.Second {
		c.send(clockChanged)
	}
}

// Reconfigure puts into effect what someone other than the ACS has written.
func (c *Client) Reconfigure(ctx context.Context) {
	c.reconfigure(ctx)
	c.scan(ctx)
	c.Recheck()
}

// reconfigure puts the stored settings into effect. No session may be open.
func (c *Client) reconfigure(ctx context.Context) {
	c.logSaveError(c.server.FollowUSPSwitch())
	before := accessOf(c.settings)
	c.settings = c.server.Current()
	c.settings.Jitter = c.BootFacts().Policy(c.settings.Jitter)
	pollsForLightweight := c.configureLightweight()
	c.polling = pollsForLightweight || c.watcher.NeedsPolling()
	if starting := before == (access{}); !starting && before != accessOf(c.settings) {
		c.fallback.beginTrial(before)
	}
	moved, err := c.events.Register(c.registration(c.settings.URL))
	c.logSaveError(err)
	if moved {
		c.forgetACS()
		c.restoreGatewayNotification(ctx)
	}
	c.followInstanceMode()
	c.syncPorts(ctx)
	c.deps.OnReconfigure()
}

// forgetACS drops all that was meant for the last ACS, and calls the new one.
func (c *Client) forgetACS() {
	c.log.Info("the ACS URL or the box's identity has changed")
	c.discardCompletions()
	c.watcher.Forget()
	c.watcher.Unshrink()
	c.lightweight.watcher = lightnotify.Watcher{}
	c.acsState = acsState{}
	c.discovery.setUnreachable(false)
	c.heartbeatDue = false
	c.agenda.ResetRetries()
	c.agenda.DueForEvent()
	c.spreadNewACS()
	c.showNoSessionYet()
}

func (c *Client) showNoSessionYet() {
	c.updateSnapshot(func(s *snapshot) {
		s.connected = false
		s.problem = ""
	})
}

// registration names an ACS and this box. A change of either calls for BOOTSTRAP.
func (c *Client) registration(acsURL string) string { return acsURL + " " + c.identity }
