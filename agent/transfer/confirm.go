package transfer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stbagent/stbagent/platform"
)

const (
	// confirmGrace is how long confirm_firmware may go on once the agent is told to
	// stop. It leaves time to save the result before Close returns.
	confirmGrace = closeWait * 3 / 4
	// confirmRetry outlasts a shutdown, which may be what killed the hook.
	confirmRetry = time.Minute
)

func (s *Service) isConfirming(id string) bool { return s.queue.Get().Jobs[id].Stage == Confirming }

// checkBootedImage follows the reboot. Without confirm_firmware, the version decides.
func (s *Service) checkBootedImage(j job) {
	version := s.version()
	s.record(j.ID, func(j *job) {
		j.Stage = Confirming
		j.Upgrade.ToVersion = version
	})
	switch {
	case len(s.deps.Hooks.ConfirmFirmware) > 0:
	case version == "":
		s.finish(j, fail(DownloadFailed, "the software version cannot be read after the reboot"))
	case version != j.Upgrade.FromVersion:
		s.finish(j, Error{})
	case j.Upgrade.Installed:
		s.finish(j, fail(DownloadFailed, "the software version is still %q after the reboot; the box may have rolled back", version))
	default:
		s.finish(j, fail(DownloadFailed, "the installer was interrupted, and the software version is still %q", version))
	}
}

// ServerAnswered is Hold.Answered for a protocol that has no sessions. It does not wait for the hook.
func (s *Service) ServerAnswered() { s.change(func() { s.serverAnswered = true }) }

// AwaitsAnswer reports whether a new image stays unconfirmed until a server answers.
func (s *Service) AwaitsAnswer() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.serverAnswered && slices.ContainsFunc(s.jobs(), func(j job) bool { return j.Stage == Confirming })
}

// stepConfirm runs confirm_firmware once a server has answered the new image.
func (s *Service) stepConfirm(j job) time.Duration {
	if !s.serverAnswered || s.upgradeTask != nil {
		return never
	}
	if wait := s.volatileOf(j.ID).confirmAt - s.deps.Box.Uptime(); wait > 0 {
		return wait
	}
	s.record(j.ID, func(j *job) { j.Upgrade.ConfirmBegun = true })
	s.confirmRuns = true
	s.launch(&s.upgradeTask, j.ID, func(ctx context.Context) error {
		err := s.runConfirmHook(ctx, j.Upgrade)
		// The result is taken here, because it counts even while the agent stops.
		s.change(func() { s.confirmEnded(j, err, ctx.Err() != nil) })
		return nil
	}, func(job, error) {})
	return never
}

func (s *Service) runConfirmHook(running context.Context, u upgrade) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(running), s.config.ConfirmTimeout)
	defer cancel()
	stop := context.AfterFunc(running, func() { time.AfterFunc(confirmGrace, cancel) })
	defer stop()
	facts := fmt.Appendf(nil, "from_version=%s\nversion=%s\ninstaller_finished=%t\n", u.FromVersion, u.ToVersion, u.Installed)
	_, err := s.deps.Runner.Run(ctx, s.deps.Hooks.ConfirmFirmware, facts)
	return err
}

// confirmEnded acts on a run of the hook. before is the job as it was until that run.
func (s *Service) confirmEnded(before job, err error, stopping bool) {
	s.confirmRuns = false
	s.due.installerEnded = true
	j, queued := s.queue.Get().Jobs[before.ID]
	if !queued {
		return
	}
	v := s.volatileOf(j.ID)
	resultLost := before.Upgrade.ConfirmBegun
	newVersion := j.Upgrade.ToVersion != "" && j.Upgrade.ToVersion != j.Upgrade.FromVersion
	killed := errors.Is(err, platform.ErrKilled)
	switch {
	case err == nil:
		s.finish(j, Error{})
	case stopping, killed && v.confirmAt == 0:
		// A hook that fails while the box goes down says nothing about the image.
		v.confirmAt = s.deps.Box.Uptime() + confirmRetry
		s.record(j.ID, func(j *job) { j.Upgrade.ConfirmBegun = resultLost })
	case resultLost && newVersion && !killed && !errors.Is(err, context.DeadlineExceeded):
		// The lost run may have confirmed the image, which leaves the hook nothing to confirm.
		s.deps.Log.Warn("confirm_firmware failed when it was repeated, so the new version decides", "error", err)
		s.finish(j, Error{})
	default:
		s.finish(j, fail(DownloadFailed, "the new image was not confirmed: %v", err))
	}
}
