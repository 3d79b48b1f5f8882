package cwmp

import (
	"cmp"
	"context"
	"time"

	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/agent/cwmp/management"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/internal/schedule"
	"github.com/stbagent/stbagent/jitter"
	"github.com/stbagent/stbagent/platform"
)

// access is the settings with which the box connects to its ACS.
type access struct {
	URL      string `json:"url"`
	Username string `json:"username"`
	Password string `json:"password"`
}

func accessOf(s management.Settings) access { return access{s.URL, s.Username, s.Password} }

// fallback returns the box to the access that last worked, when a new one has
// failed for acs.fallback_after. It swaps back as well, because the ACS may merely
// have been down just after a good change. WriteLock guards it.
type fallback struct {
	server       management.Server
	events       *event.Queue
	clock        platform.Clock
	saved        *state.Section[storedFallback]
	logSaveError func(error)

	// failing runs from the first failure of a trial in this run of the agent, and
	// starts at the total of earlier runs. It is nil until then.
	failing *state.Stopwatch
	// savedShare is how much of this run's time the state has.
	savedShare time.Duration
}

// fallBack swaps the settings if that is due, and returns when to look again.
func (c *Client) fallBack(ctx context.Context) time.Duration {
	if due := c.fallback.due(c.settings, c.discovery.expiry(c.settings.URL)); c.now() < due {
		return due
	}
	c.log.Warn("no session has succeeded with these ACS settings; trying the others", "waited", c.fallback.failingFor())
	c.fallback.swap(accessOf(c.settings))
	c.reconfigure(ctx)
	c.agenda.DueForEvent()
	c.spread(jitter.NewACS)
	return 0
}

func (f *fallback) after() time.Duration { return f.server.Config.ACS.FallbackAfter }

// current includes what the ACS has set in a session that is still open.
func (f *fallback) current() access { return accessOf(f.server.Current()) }

// otherURL is the URL that a swap would lead to, if any.
func (f *fallback) otherURL() string { return f.saved.Get().Other.URL }

// onTrial reports whether there is another access to fall back on, and no session
// has completed since the one in use was chosen.
func (f *fallback) onTrial(inUse access) bool {
	stored := f.saved.Get()
	return stored.Trial != nil && stored.Other != inUse
}

// sessionEnded remembers an access that worked, or counts the time for which it has failed.
func (f *fallback) sessionEnded(used access, completed bool) {
	replaced := used != f.current()
	switch {
	case completed:
		f.failing = nil
		f.recordWorking(used, replaced)
	case !replaced && f.onTrial(used):
		f.countFailure()
	}
}

// countFailure saves how long the trial has failed, since a box may have no clock
// and lose power every night. To keep writes few, the saved count moves only when
// this run's share of it has doubled.
func (f *fallback) countFailure() {
	if f.failing == nil {
		f.failing = &state.Stopwatch{Elapsed: f.saved.Get().Trial.Failed, Uptime: f.clock.Uptime()}
		f.savedShare = 0
	}
	shortestWorthSaving := f.after() / 128
	if share := f.clock.Uptime() - f.failing.Uptime; share >= max(2*f.savedShare, shortestWorthSaving) {
		f.savedShare = share
	}
	f.recordFailed(f.failing.Elapsed + f.savedShare)
}

// close saves the exact count when the agent stops.
func (f *fallback) close(inUse access) {
	if f.failing != nil && f.onTrial(inUse) && inUse == f.current() {
		f.recordFailed(f.failing.Read(f.clock))
	}
}

// failingFor includes the time for which the box was off, if the clock can tell it.
func (f *fallback) failingFor() time.Duration {
	watch := *f.failing
	watch.Origin = f.saved.Get().FailingSince
	watch.Behind = !watch.Origin.IsZero()
	return watch.Read(f.clock)
}

// due returns the uptime of the next swap, or Never. A return to a URL that has
// worked comes no later than urlExpiry.
func (f *fallback) due(inUse management.Settings, urlExpiry time.Duration) time.Duration {
	stored := f.saved.Get()
	if !f.onTrial(accessOf(inUse)) || !inUse.Enabled || f.server.CheckURL(stored.Other.URL) != nil {
		return schedule.Never
	}
	if inUse.URL == "" {
		f.countFailure() // The box waits for DHCP, so it has no session that could fail.
	}
	if f.failing == nil {
		return schedule.Never
	}
	due := f.clock.Uptime() + f.after() - f.failingFor()
	if stored.Worked && inUse.URL != stored.Other.URL {
		return min(due, urlExpiry)
	}
	return due
}

func (f *fallback) swap(inUse access) {
	other := f.saved.Get().Other
	f.recordSwap(inUse)
	f.restore(other)
}

func (f *fallback) restore(to access) {
	factory := &f.server.Config.ACS
	f.logSaveError(f.server.Model.Restore(map[string]*string{
		management.URLPath:      unlessFactory(to.URL, factory.URL),
		management.UsernamePath: unlessFactory(to.Username, cmp.Or(factory.Username, f.server.DefaultUsername)),
		management.PasswordPath: unlessFactory(to.Password, factory.Password),
	}))
}

// unlessFactory returns nil for a factory value, which is restored by storing none.
func unlessFactory(value, factory string) *string {
	if value == factory {
		return nil
	}
	return &value
}
