package power

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stbagent/stbagent/internal/schedule"
	"github.com/stbagent/stbagent/platform"
)

const (
	// resetRetryInterval spaces out the attempts at a reset that needs the flash to mend.
	resetRetryInterval = 10 * time.Second
	// maxResetRuns keeps a hook that reboots the box without finishing from doing so for ever.
	maxResetRuns = 3
)

// CheckFactoryReset returns a NoHookError if the box cannot be reset.
func (s *Service) CheckFactoryReset() error {
	if len(s.deps.Hooks.FactoryReset) == 0 {
		return NoHookError("hooks.factory_reset")
	}
	return nil
}

// FactoryReset requests a reset of the box by its hook, and then of the agent. The
// hook runs once, since a power cut looks like the hook's own reboot, unless
// Hooks.FactoryResetDone tells them apart. The agent's part stays pending until the
// flash takes it.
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
// but waits for the flash or for its hook, it also returns when to ask again.
func (s *Service) resetIsDue(asked requests) (due bool, retryAt time.Duration) {
	reset, isPending := s.saved.Get().Pending[factoryReset]
	switch {
	case !isPending:
		return false, schedule.Never
	case asked.resetRequested && reset.Begun == nil:
		return true, schedule.Never
	case s.hookMayStillFinish(reset):
		return false, *reset.Begun + hookTimeout
	case s.deps.Clock.Uptime() < asked.resetRetryAt:
		return false, asked.resetRetryAt
	case s.deps.Store.Flush() != nil:
		s.postponeReset()
		return false, schedule.Never
	}
	return true, schedule.Never
}

// hookMayStillFinish is true of a hook that has outlived the agent, or was killed by a shutdown that is under way.
func (s *Service) hookMayStillFinish(reset pendingAction) bool {
	if reset.Begun == nil || reset.Boot != s.deps.BootID {
		return false
	}
	return s.deps.Clock.Uptime() < *reset.Begun+hookTimeout && s.doneFileIsMissing()
}

func (s *Service) postponeReset() {
	s.change(func() { s.resetRetryAt = s.deps.Clock.Uptime() + resetRetryInterval })
}

func (s *Service) runFactoryReset(ctx context.Context) {
	s.postponeReset() // In case this attempt fails.
	if !s.ResetWasInterrupted() && !s.resetBox(ctx) {
		return
	}
	orderKey := s.saved.Get().Pending[factoryReset].OrderKey
	pendingReboot, thenReboot := s.saved.Get().Pending[reboot] // It may have been ordered while the hook ran.
	switch err := s.deps.ResetAgent(ctx); {
	case err != nil:
		s.deps.Log.Warn("the agent keeps its settings until the flash takes the reset", "error", err)
	case thenReboot:
		s.recordOrder(reboot, pendingReboot.OrderKey)
	default:
		grace := pendingAction{Boot: s.deps.BootID, Begun: new(s.deps.Clock.Uptime()), OrderKey: orderKey}
		s.record(func(saved *saved) { saved.put(postResetGrace, grace) })
	}
}

// resetBox runs the hook, and reports whether it has done its part.
func (s *Service) resetBox(ctx context.Context) bool {
	if s.saved.Get().Pending[factoryReset].Runs >= maxResetRuns {
		s.abandonReset(fmt.Errorf("its hook was cut short %d times before it made %s", maxResetRuns, s.deps.Hooks.FactoryResetDone))
		return false
	}
	if err := s.removeDoneFile(); err != nil {
		// The hook may be what mends the flash.
		s.deps.Log.Warn("a power cut during this factory reset would go unnoticed", "error", err)
	}
	if err := s.noteResetRun(); err != nil {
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
		switch {
		case errors.Is(err, platform.ErrKilled):
			return !s.doneFileIsMissing() // A hook is killed by the reboot that it asks for.
		case err != nil:
			s.abandonReset(err)
		}
		return err == nil
	}
}

// noteResetRun needs the flash for any run but one that has just been ordered. The
// hook may have run before and rebooted the box, and would do so at every boot.
func (s *Service) noteResetRun() error {
	reset := s.saved.Get().Pending[factoryReset]
	begun := pendingAction{Boot: s.deps.BootID, Begun: new(s.deps.Clock.Uptime()), Runs: reset.Runs + 1}
	if s.snapshot().resetRequested && reset.Begun == nil {
		s.record(func(saved *saved) { saved.put(factoryReset, begun) })
		return nil
	}
	return s.saved.Commit(func(saved *saved) error {
		saved.put(factoryReset, begun)
		return nil
	})
}

// abandonReset leaves the agent's settings, so the ACS gets no BOOTSTRAP.
func (s *Service) abandonReset(cause error) {
	s.deps.Log.Warn("the factory reset failed", "error", cause)
	s.drop(factoryReset)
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
