package power

import (
	"context"
	"time"

	"github.com/stbagent/stbagent/internal/schedule"
)

// CheckReboot returns a NoHookError if the box cannot reboot.
func (s *Service) CheckReboot() error {
	if len(s.deps.Hooks.Reboot) == 0 {
		return NoHookError("hooks.reboot")
	}
	return nil
}

// Reboot requests a reboot, whose BootCause will have the command key. Any number
// of requests give one reboot.
func (s *Service) Reboot(commandKey string) error {
	if err := s.CheckReboot(); err != nil {
		return err
	}
	s.request(reboot, commandKey)
	s.change(func() { s.sessionWaitEnd = s.deps.Clock.Uptime() + longestSessionWait })
	return nil
}

// RebootForUpgrade requests the reboot that applies an installed image.
func (s *Service) RebootForUpgrade() { s.change(func() { s.upgradeReboot = true }) }

func (s *Service) upgradeAwaitsReboot() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.upgradeReboot
}

func (s *Service) runReboot(ctx context.Context) {
	s.record(s.begin(reboot))
	s.deps.Log.Info("rebooting")
	s.change(func() {
		s.upgradeReboot = false
		s.shutdownEnd = s.deps.Clock.Uptime() + shutdownTime
	})
	go func() {
		s.deps.Announce(Rebooting)
		if err := s.runHook(ctx, s.deps.Hooks.Reboot); err != nil {
			s.deps.Log.Warn("hooks.reboot failed", "error", err)
		}
	}()
}

// replaceBar releases the bar on installers that an earlier reboot took, and keeps next.
func (s *Service) replaceBar(next func()) {
	s.mu.Lock()
	release := s.releaseBar
	s.releaseBar = next
	s.mu.Unlock()
	if release != nil {
		release()
	}
}

// awaitReboot gives up on a reboot that has not come, and until then returns when it will.
func (s *Service) awaitReboot(begun time.Duration) time.Duration {
	if deadline := begun + hookTimeout; s.deps.Clock.Uptime() < deadline {
		return deadline
	}
	s.deps.Log.Warn("the box did not reboot", "waited", hookTimeout)
	s.drop(reboot)
	s.replaceBar(nil)
	s.deps.Announce(Online)
	s.Recheck()
	return schedule.Never
}
