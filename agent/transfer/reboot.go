package transfer

import (
	"errors"
	"time"

	"github.com/stbagent/stbagent/platform"
)

// stepReboot asks for the reboot and waits for it. The reboot applies the image,
// so it needs an open window (TR-069 A.4.1.8) and no session that would delay it.
// After an interrupted installer it only waits: either the box is going down, or
// its flash is half written and must not be booted.
func (s *Service) stepReboot(j job) time.Duration {
	v := s.volatileOf(j.ID)
	uptime := s.deps.Box.Uptime()
	if j.onlyAwaitsBoot() || v.rebootAbandoned {
		return never
	}
	if v.rebootBy == 0 {
		if j.Upgrade.Installed {
			may, wait := s.mayRun(j)
			if wait < 0 {
				s.abandonReboot(j, fail(WindowsMissed, "the image is installed, but the time windows ended before the box could reboot"))
				return never
			}
			if viewerWait := s.awaitViewer(j); viewerWait > 0 {
				return viewerWait
			}
			if !may || s.holds > 0 || s.applyTask != nil {
				return wait
			}
		}
		v.rebootBy = uptime + s.config.RebootTimeout
		s.due.reboot = j.Upgrade.Installed && len(s.deps.Hooks.Reboot) > 0
	}
	switch {
	case uptime < v.rebootBy:
		return v.rebootBy - uptime
	case j.Upgrade.Boot != s.deps.Box.BootID():
		s.checkBootedImage(j)
	case j.Upgrade.Installed:
		s.abandonReboot(j, fail(DownloadFailed, "the image is installed, but the box did not reboot within %v", s.config.RebootTimeout))
	default:
		s.recheckInterrupted(j)
	}
	return never
}

// abandonReboot leaves the job without a result until the box boots for some other
// reason. An installed image cannot be taken away again, so it may yet succeed.
func (s *Service) abandonReboot(j job, failure Error) {
	s.deps.Log.Warn("the upgrade will be reported after the next boot", "command_key", j.CommandKey, "error", failure)
	s.volatileOf(j.ID).rebootAbandoned = true
	s.record(j.ID, func(j *job) { j.Failure = failure })
}

// recheckInterrupted deals with an installer that left no result and caused no
// reboot. It asks once more, since a record that could not be read looks the same.
func (s *Service) recheckInterrupted(j job) {
	s.volatileOf(j.ID).rebootBy = 0
	switch running, result := s.askInstaller(j); {
	case running:
		s.record(j.ID, func(j *job) { j.Stage = Installing })
	case errors.Is(result, platform.ErrInstallerInterrupted):
		s.due.installerEnded = true
		s.reportEarly(j, fail(DownloadFailed, "the installer was interrupted"))
	default:
		s.installerEnded(j, result)
	}
}
