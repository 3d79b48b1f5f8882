package cwmp

import (
	"sync/atomic"
	"time"

	"github.com/stbagent/stbagent/jitter"
)

// readiness is what the client knows of the box's software. It outlasts a factory
// reset, as that software and its values do.
type readiness struct {
	ready atomic.Bool
	// deadline is the uptime at which the wait ends anyway. The first Start sets it.
	deadline *time.Duration
}

// Ready says that the box's software is up, which starts the boot delay.
func (c *Client) Ready() {
	c.readiness.ready.Store(true)
	c.Recheck()
}

// bootCause chooses the window of the delay that follows a start.
func (c *Client) bootCause() jitter.Cause {
	// An agent that was merely restarted is part of no storm either.
	return jitter.CauseOfBoot(c.events.BootWasOrdered() || c.BootIsReported(), c.events.HasEverRegistered())
}

// policyInForce shortens the windows of a box that has yet to report a boot outside a storm.
func (c *Client) policyInForce(configured jitter.Policy) jitter.Policy {
	if c.BootIsReported() {
		return configured
	}
	return configured.DuringBoot(c.bootCause())
}

// spreadNewACS delays the first session with another ACS. A box that is sent on
// while it registers is not part of a fleet's move, or was spread by that already.
func (c *Client) spreadNewACS() {
	policy := c.settings.Jitter
	if c.lastSessionWasBootstrap {
		policy = policy.DuringBoot(jitter.Bootstrap)
	}
	c.agenda.Spread(jitter.NewACS, policy, c.now())
}

// awaitReady puts off the start of the boot delay. After a mere restart it does
// not, since a script that says "ready" runs once in a boot.
func (c *Client) awaitReady(now time.Duration) {
	if c.readiness.deadline == nil {
		c.readiness.deadline = new(now + c.deps.WaitForReady)
	}
	if left := *c.readiness.deadline - now; left > 0 && !c.readiness.ready.Load() && !c.BootIsReported() {
		c.log.Info("waiting for the box's software to be ready", "at_most", left)
		c.agenda.AwaitReady(now, *c.readiness.deadline)
	}
}

// followReady starts the boot delay when that is due, and until then returns when it will be.
func (c *Client) followReady(now time.Duration) time.Duration {
	switch deadline, waiting := c.agenda.ReadyDeadline(); {
	case !waiting:
	case c.readiness.ready.Load():
		c.log.Info("the box's software is ready")
		c.agenda.Ready(now)
	case now >= deadline:
		c.log.Warn("the box's software has not said that it is ready", "waited", c.deps.WaitForReady)
		c.agenda.Ready(now)
	}
	deadline, _ := c.agenda.ReadyDeadline()
	return deadline
}
