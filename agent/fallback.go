package agent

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
func (a *Agent) onTrial() bool {
	stored := a.fallback.Get()
	return stored.Trial != nil && stored.Other != accessOf(a.settings)
}

// noteOutcome remembers settings that worked, and for how long others have failed.
func (a *Agent) noteOutcome(used access, failure error) {
	changed := used != accessOf(a.server.Current())
	switch {
	case failure == nil:
		a.failing = nil
		a.recordWorking(used, changed)
	case !changed:
		a.noteFailing()
	}
}

// noteFailing counts the time for which the settings on trial fail. A box may
// have no clock and lose power every night, so the count is saved. That is done
// each time this run's share has doubled, which takes few writes.
func (a *Agent) noteFailing() {
	if !a.onTrial() {
		return
	}
	if a.failing == nil {
		a.failing = &failingRun{since: a.now(), earlier: a.fallback.Get().Trial.Failed}
	}
	shortestWorthSaving := a.config.ACS.FallbackAfter / 128
	if length := a.now() - a.failing.since; length >= max(2*a.failing.saved, shortestWorthSaving) {
		a.failing.saved = length
	}
	a.recordFailed(a.failing.earlier + a.failing.saved)
}

// pauseTrial saves the exact count when the agent stops.
func (a *Agent) pauseTrial() {
	if a.failing != nil && a.onTrial() && accessOf(a.settings) == accessOf(a.server.Current()) {
		a.recordFailed(a.failing.earlier + a.now() - a.failing.since)
	}
}

func (a *Agent) failingFor() time.Duration {
	length := a.failing.earlier + a.now() - a.failing.since
	if since := a.fallback.Get().FailingSince; !since.IsZero() && a.deps.Box.ClockTrusted() {
		return max(length, a.deps.Box.Now().Sub(since))
	}
	return length
}

// fallBack swaps failing settings for the other ones when that is due, and
// returns when it will be. It swaps back as well, because the ACS may merely
// have been down just after a good change.
func (a *Agent) fallBack(ctx context.Context) time.Duration {
	stored := a.fallback.Get()
	if !a.onTrial() || !a.settings.Enabled || a.server.CheckURL(stored.Other.URL) != nil {
		return schedule.Never
	}
	if a.settings.URL == "" {
		a.noteFailing() // The box waits for DHCP, so it has no session that could fail.
	}
	if a.failing == nil {
		return schedule.Never
	}
	due := a.now() + a.config.ACS.FallbackAfter - a.failingFor()
	if stored.Worked && a.settings.URL != stored.Other.URL {
		due = min(due, a.discoveredURLExpiry())
	}
	if a.now() < due {
		return due
	}
	a.log.Warn("no session has succeeded with these ACS settings; trying the others", "waited", a.failingFor())
	a.recordSwap(accessOf(a.settings))
	a.restoreAccess(stored.Other)
	a.reconfigure(ctx)
	a.agenda.Want()
	a.spread(jitter.NewACS)
	return 0
}

func (a *Agent) restoreAccess(to access) {
	factory := &a.config.ACS
	a.unsaved(a.model.Restore(map[string]*string{
		management.URLPath:      unlessFactory(to.URL, factory.URL),
		management.UsernamePath: unlessFactory(to.Username, cmp.Or(factory.Username, a.identity)),
		management.PasswordPath: unlessFactory(to.Password, factory.Password),
	}))
}

func unlessFactory(value, factory string) *string {
	if value == factory {
		return nil
	}
	return &value
}
