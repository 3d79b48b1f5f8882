package power

import (
	"context"
	"errors"
	"time"

	"github.com/stbagent/stbagent/internal/schedule"
	"github.com/stbagent/stbagent/platform"
)

// resetRetryInterval spaces out the attempts at a reset that needs the flash to mend.
const resetRetryInterval = 10 * time.Second

// CheckFactoryReset returns a NoHookError if the box cannot be reset.
func (s *Service) CheckFactoryReset() error {
	if len(s.deps.Hooks.FactoryReset) == 0 {
		return NoHookError("hooks.factory_reset")
	}
	return nil
}

// FactoryReset requests a reset of the box by its hook, and then of the agent. The
// hook runs once. The agent's part stays pending until the flash takes it.
func (s *Service) FactoryReset() error {
	if err := s.CheckFactoryReset(); err != nil {
		return err
	}
	s.request(factoryReset)
	s.change(func() {
		s.resetRequested = true
		s.sessionWaitEnd = s.deps.Clock.Uptime() + longestSessionWait
	})
	return nil
}

// resetIsDue reports whether a factory reset can be done now. If one is pending
// but waits for the flash, it also returns when to ask again.
func (s *Service) resetIsDue(asked requests) (due bool, retryAt time.Duration) {
	reset, isPending := s.saved.Get().Pending[factoryReset]
	switch {
	case !isPending:
		return false, schedule.Never
	case asked.resetRequested && reset.Begun == nil:
		return true, schedule.Never
	case s.deps.Clock.Uptime() < asked.resetRetryAt:
		return false, asked.resetRetryAt
	case s.deps.Store.Flush() != nil:
		s.postponeReset()
		return false, schedule.Never
	}
	return true, schedule.Never
}

func (s *Service) postponeReset() {
	s.change(func() { s.resetRetryAt = s.deps.Clock.Uptime() + resetRetryInterval })
}

func (s *Service) runFactoryReset(ctx context.Context, thenReboot bool) {
	s.postponeReset() // In case this attempt fails.
	if !s.ResetWasInterrupted() && !s.resetBox(ctx) {
		return
	}
	switch err := s.deps.ResetAgent(ctx); {
	case err != nil:
		s.deps.Log.Warn("the agent keeps its settings until the flash takes the reset", "error", err)
	case thenReboot:
		s.request(reboot)
	default:
		s.record(s.begin(postResetGrace))
	}
}

// resetBox runs the hook, and reports whether it has done its part.
func (s *Service) resetBox(ctx context.Context) bool {
	begin := s.begin(factoryReset)
	if s.snapshot().resetRequested {
		s.record(begin)
	} else if err := s.saved.Commit(func(saved *saved) error { begin(saved); return nil }); err != nil {
		// The hook may have run before and rebooted the box, and would do so at every boot.
		s.deps.Log.Warn("the factory reset waits until the flash takes writes", "error", err)
		return false
	}
	s.deps.Log.Info("resetting to factory settings")
	result := make(chan error, 1)
	go func() { result <- s.runHook(ctx, s.deps.Hooks.FactoryReset) }()
	select {
	case <-ctx.Done():
		return false // The next start completes the reset.
	case err := <-result:
		// A hook is killed by the reboot that it asks for.
		if err != nil && !errors.Is(err, platform.ErrKilled) {
			s.deps.Log.Warn("the factory reset failed", "error", err)
			s.drop(factoryReset)
			return false
		}
	}
	return true
}

// awaitEndOfGrace ends the time in which a reboot counts as part of a reset, and
// until then returns when it will.
func (s *Service) awaitEndOfGrace() time.Duration {
	grace := s.saved.Get().Pending[postResetGrace]
	if grace.Begun == nil {
		return schedule.Never
	}
	if end := *grace.Begun + shutdownTime; s.deps.Clock.Uptime() < end {
		return end
	}
	s.drop(postResetGrace)
	return schedule.Never
}
