package cwmp

import (
	"time"

	"github.com/stbagent/stbagent/agent/boot"
	"github.com/stbagent/stbagent/jitter"
)

// Ready says that the box's software is up, which starts the boot delay.
func (c *Client) Ready() {
	c.deps.Readiness.SetReady()
	c.Recheck()
}

// BootFacts is what CWMP knows of this boot. It holds on a box without an ACS too.
func (c *Client) BootFacts() boot.Facts {
	return boot.Facts{Ordered: c.events.BootWasOrdered(), Reported: c.BootIsReported(), Registered: c.events.HasEverRegistered()}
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

// awaitReady puts off the start of the boot delay.
func (c *Client) awaitReady(now time.Duration) {
	if left := c.deps.Readiness.Wait(now, c.BootFacts()); left > 0 {
		c.log.Info("waiting for the box's software to be ready", "at_most", left)
		c.agenda.AwaitReady(now, now+left)
	}
}

// followReady starts the boot delay when that is due, and until then returns when it will be.
func (c *Client) followReady(now time.Duration) time.Duration {
	switch deadline, waiting := c.agenda.ReadyDeadline(); {
	case !waiting:
	case c.deps.Readiness.IsReady():
		c.log.Info("the box's software is ready")
		c.agenda.Ready(now)
	case now >= deadline:
		c.log.Warn("the box's software has not said that it is ready", "waited", c.deps.Readiness.Limit())
		c.agenda.Ready(now)
	}
	deadline, _ := c.agenda.ReadyDeadline()
	return deadline
}
