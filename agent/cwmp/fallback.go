package cwmp

import (
	"cmp"
	"context"
	"time"

	"github.com/stbagent/stbagent/agent/cwmp/management"
	"github.com/stbagent/stbagent/internal/schedule"
	"github.com/stbagent/stbagent/jitter"
)

// access is how the box reaches its ACS.
type access struct {
	URL      string `json:"url"`
	Username string `json:"username"`
	Password string `json:"password"`
}

func accessOf(s management.Settings) access { return access{s.URL, s.Username, s.Password} }

// failingRun is the part of a trial's failures that this run of the agent has seen.
type failingRun struct {
	// since is the uptime of its first failure.
	since time.Duration
	// earlier is how long the settings failed in earlier runs.
	earlier time.Duration
	// saved is how much of this run the state has.
	saved time.Duration
}

// onTrial reports whether there are other settings to fall back on, and no
// session has completed since the ones in force were chosen.
func (c *Client) onTrial() bool {
	stored := c.fallback.Get()
	return stored.Trial != nil && stored.Other != accessOf(c.settings)
}

// noteOutcome remembers settings that worked, and for how long others have failed.
func (c *Client) noteOutcome(used access, failure error) {
	changed := used != accessOf(c.server.Current())
	switch {
	case failure == nil:
		c.failing = nil
		c.recordWorking(used, changed)
	case !changed:
		c.noteFailing()
	}
}

// noteFailing counts the time for which the settings on trial fail. A box may
// have no clock and lose power every night, so the count is saved. That is done
// each time this run's share has doubled, which takes few writes.
func (c *Client) noteFailing() {
	if !c.onTrial() {
		return
	}
	if c.failing == nil {
		c.failing = &failingRun{since: c.now(), earlier: c.fallback.Get().Trial.Failed}
	}
	shortestWorthSaving := c.config.ACS.FallbackAfter / 128
	if length := c.now() - c.failing.since; length >= max(2*c.failing.saved, shortestWorthSaving) {
		c.failing.saved = length
	}
	c.recordFailed(c.failing.earlier + c.failing.saved)
}

// pauseTrial saves the exact count when the agent stops.
func (c *Client) pauseTrial() {
	if c.failing != nil && c.onTrial() && accessOf(c.settings) == accessOf(c.server.Current()) {
		c.recordFailed(c.failing.earlier + c.now() - c.failing.since)
	}
}

func (c *Client) failingFor() time.Duration {
	length := c.failing.earlier + c.now() - c.failing.since
	if since := c.fallback.Get().FailingSince; !since.IsZero() && c.deps.Box.ClockTrusted() {
		return max(length, c.deps.Box.Now().Sub(since))
	}
	return length
}

// fallBack swaps failing settings for the other ones when that is due, and
// returns when it will be. It swaps back as well, because the ACS may merely
// have been down just after a good change.
func (c *Client) fallBack(ctx context.Context) time.Duration {
	stored := c.fallback.Get()
	if !c.onTrial() || !c.settings.Enabled || c.server.CheckURL(stored.Other.URL) != nil {
		return schedule.Never
	}
	if c.settings.URL == "" {
		c.noteFailing() // The box waits for DHCP, so it has no session that could fail.
	}
	if c.failing == nil {
		return schedule.Never
	}
	due := c.now() + c.config.ACS.FallbackAfter - c.failingFor()
	if stored.Worked && c.settings.URL != stored.Other.URL {
		due = min(due, c.discoveredURLExpiry())
	}
	if c.now() < due {
		return due
	}
	c.log.Warn("no session has succeeded with these ACS settings; trying the others", "waited", c.failingFor())
	c.recordSwap(accessOf(c.settings))
	c.restoreAccess(stored.Other)
	c.reconfigure(ctx)
	c.agenda.DueForEvent()
	c.spread(jitter.NewACS)
	return 0
}

func (c *Client) restoreAccess(to access) {
	factory := &c.config.ACS
	c.logSaveError(c.model.Restore(map[string]*string{
		management.URLPath:      unlessFactory(to.URL, factory.URL),
		management.UsernamePath: unlessFactory(to.Username, cmp.Or(factory.Username, c.identity)),
		management.PasswordPath: unlessFactory(to.Password, factory.Password),
	}))
}

func unlessFactory(value, factory string) *string {
	if value == factory {
		return nil
	}
	return &value
}
