package agent

import (
	"context"
	"time"

	"github.com/stbagent/stbagent/agent/model/management"
	"github.com/stbagent/stbagent/agent/schedule"
	"github.com/stbagent/stbagent/jitter"
)

// access is how the box reaches its ACS.
type access struct {
	URL      string `json:"url"`
	Username string `json:"username"`
	Password string `json:"password"`
}

func accessOf(s management.Settings) access { return access{s.URL, s.Username, s.Password} }

type storedFallback struct {
	// Other is the settings that last worked or, after a fall-back, the ones that did not.
	Other access `json:"other,omitzero"`
	// FailingSince carries the wait over reboots. It is zero while the clock is unset.
	FailingSince time.Time `json:"failing_since,omitzero"`
}

// noteOutcome remembers settings that worked, and when others began to fail.
func (a *Agent) noteOutcome(used management.Settings, failure error) {
	if a.config.ACS.FallbackAfter == 0 {
		return
	}
	if failure == nil {
		a.failingSince = nil
	} else if a.failingSince == nil {
		a.failingSince = new(a.now())
	}
	a.unsaved(a.fallback.Record(func(s *storedFallback) {
		if failure == nil {
			*s = storedFallback{Other: accessOf(used)}
		} else if s.FailingSince.IsZero() && s.Other != accessOf(used) && a.deps.Box.ClockTrusted() {
			s.FailingSince = a.deps.Box.Now().UTC()
		}
	}))
}

// restartPatience gives settings that have just changed their full time to work.
func (a *Agent) restartPatience() {
	a.failingSince = nil
	a.unsaved(a.fallback.Record(func(s *storedFallback) { s.FailingSince = time.Time{} }))
}

// fallBack swaps failing settings for the other ones when that is due, and
// returns when it will be. It swaps back as well, because the ACS may merely
// have been down just after a good change.
func (a *Agent) fallBack(ctx context.Context) time.Duration {
	stored, current, patience := a.fallback.Get(), accessOf(a.settings), a.config.ACS.FallbackAfter
	if a.failingSince == nil || stored.Other.URL == "" || stored.Other == current {
		return schedule.Never
	}
	failing := a.now() - *a.failingSince
	if !stored.FailingSince.IsZero() && a.deps.Box.ClockTrusted() {
		failing = max(failing, a.deps.Box.Now().Sub(stored.FailingSince))
	}
	if failing < patience {
		return a.now() + patience - failing
	}
	a.log.Warn("no session has succeeded with these ACS settings; trying the others", "waited", patience)
	other, factory := stored.Other, &a.config.ACS
	a.unsaved(a.model.Restore(map[string]*string{
		management.URLPath:      unlessFactory(other.URL, factory.URL),
		management.UsernamePath: unlessFactory(other.Username, factory.Username),
		management.PasswordPath: unlessFactory(other.Password, factory.Password),
	}))
	a.unsaved(a.fallback.Record(func(s *storedFallback) { *s = storedFallback{Other: current} }))
	a.reconfigure(ctx)
	a.agenda.Want()
	a.spread(jitter.NewACS)
	return 0
}

func unlessFactory(value, factory string) *string {
	if value == factory {
		return nil
	}
	return &value
}
