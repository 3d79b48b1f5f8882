package transfer

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/stbagent/stbagent/platform"
)

// upgrade is what is needed to check an installation after the reboot.
type upgrade struct {
	Boot        string `json:"boot"`
	FromVersion string `json:"from_version"`
	// ToVersion is the version that ran after the reboot.
	ToVersion string `json:"to_version,omitempty"`
	// Installed is false if the installer was interrupted.
	Installed bool `json:"installed,omitempty"`
	// Deadline is the uptime at which the installer counts as hung.
	Deadline time.Duration `json:"deadline,omitempty"`
	// ConfirmBegun says that a run of confirm_firmware has begun, and was not seen to end.
	ConfirmBegun bool `json:"confirm_begun,omitempty"`
}

// upgradeMustWait says whether another upgrade keeps next waiting.
func (s *Service) upgradeMustWait(next job) bool {
	return s.awaitsACS(next) || slices.ContainsFunc(s.jobs(), s.holdsUpgradesBack)
}

// awaitsACS is true of the ACS's upgrades until it has had a session with the last one.
// Another requester must be able to replace an image that cannot reach the ACS.
func (s *Service) awaitsACS(j job) bool { return s.versionUnreported && j.Requester == "" }

// holdsUpgradesBack is true from the installer to the confirmation, but not of an
// installed image for which no reboot is planned.
func (s *Service) holdsUpgradesBack(j job) bool {
	return j.Stage.upgrading() && !j.onlyAwaitsBoot() && !s.rebootAbandoned(j)
}

// UpgradeIsUnderWay reports whether firmware is due, on its way or about to be activated, whoever
// has ordered it. A download that is planned for later, or that waits for the ACS, does not count.
func (s *Service) UpgradeIsUnderWay() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.jobs(), func(j job) bool {
		if j.isFirmware() && j.Stage.transferPending() {
			return j.Activates || j.startsIn(j.Age.Read(s.deps.Box)) == 0 && !s.awaitsACS(j)
		}
		return s.holdsUpgradesBack(j)
	})
}

func (s *Service) rebootAbandoned(j job) bool {
	return j.Stage == Rebooting && s.volatileOf(j.ID).rebootAbandoned
}

func (s *Service) version() string { return s.deps.Box.Describe().SoftwareVersion.Value }

// install starts the installer on a verified image. The stage is durable before
// that and never goes back to Transferring, so no crash can start it twice.
func (s *Service) install(j job) {
	s.dropKeptImage()
	facts := upgrade{Boot: s.deps.Box.BootID(), FromVersion: s.version(), Deadline: s.installDeadline()}
	err := s.saveBackup(j.ID, facts)
	if err == nil {
		err = s.commit(j.ID, func(j *job) {
			j.Stage = Installing
			j.Failure = Error{} // The download has got over it.
			j.Remote = remote{}
			j.Upgrade = facts
		})
	}
	if err == nil {
		s.deps.Log.Info("installer starts", "command_key", j.CommandKey)
		command := append(slices.Clone(s.deps.Hooks.InstallFirmware), s.imagePath(j.ID))
		err = s.deps.Installer.Start(command, s.recordPath(j.ID))
	}
	if err != nil {
		s.due.installerEnded = true
		s.finish(j, fail(Internal, "the installer could not be started: %v", err))
		return
	}
	s.reportReplaced()
}

func (s *Service) installDeadline() time.Duration {
	return s.deps.Box.Uptime() + s.config.InstallTimeout
}

// reportReplaced reports any image that a later installer writes over before it has booted.
func (s *Service) reportReplaced() {
	for _, j := range s.jobs() {
		if s.rebootAbandoned(j) {
			s.reportEarly(j, fail(j.Failure.Cause, "%s, and a later upgrade has replaced it", j.Failure.Reason))
		}
	}
}

// stepInstaller awaits the installer. One that hangs is never killed: it keeps
// its image and holds back other upgrades, but not its report or a reboot.
func (s *Service) stepInstaller(j job) time.Duration {
	if s.upgradeTask == nil {
		s.launch(&s.upgradeTask, j.ID, func(ctx context.Context) error {
			return s.deps.Installer.Wait(ctx, s.recordPath(j.ID))
		}, s.installerEnded)
	}
	if left := j.Upgrade.Deadline - s.deps.Box.Uptime(); left > 0 {
		return left
	}
	if v := s.volatileOf(j.ID); !v.installerOverdue {
		v.installerOverdue = true
		s.due.installerEnded = true
		s.reportEarly(j, fail(DownloadFailed, "the installer did not end within %v (firmware.install_timeout)", s.config.InstallTimeout))
	}
	return never
}

// askInstaller returns the installer's result without waiting for it.
func (s *Service) askInstaller(j job) (running bool, result error) {
	query, cancel := context.WithCancel(s.ctx)
	cancel()
	result = s.deps.Installer.Wait(query, s.recordPath(j.ID))
	return errors.Is(result, context.Canceled), result
}

func (s *Service) installerEnded(j job, err error) {
	s.due.installerEnded = true
	if err != nil && !errors.Is(err, platform.ErrInstallerInterrupted) {
		s.finish(j, fail(DownloadFailed, "the installer failed: %v", err))
		return
	}
	s.recordQueue(func(q *queue) {
		// The next boot shows how this upgrade went, and says nothing of earlier ones.
		maps.DeleteFunc(q.Jobs, func(id string, other job) bool {
			return id != j.ID && other.Unreported && other.Stage != Installing
		})
		q.edit(j.ID, func(j *job) {
			j.Stage = Rebooting
			j.Upgrade.Installed = err == nil
		})
	})
	s.removeUnusedFiles()
}
