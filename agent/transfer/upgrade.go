package transfer

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/platform"
)

// upgrade is what is needed to judge an installation after the reboot.
type upgrade struct {
	Boot        string `json:"boot"`
	FromVersion string `json:"from_version"`
	// ToVersion is what ran when the upgrade was judged.
	ToVersion string `json:"to_version,omitempty"`
	// Installed is false if the installer was interrupted.
	Installed bool `json:"installed,omitempty"`
	// Deadline is the uptime at which the installer counts as hung.
	Deadline time.Duration `json:"deadline,omitempty"`
	// ConfirmBegun says that a run of confirm_firmware has begun, and was not seen to end.
	ConfirmBegun bool `json:"confirm_begun,omitempty"`
}

// Installing reports whether an installer runs and is within
// firmware.install_timeout. Nothing may reboot or reset the box meanwhile.
func (m *Manager) Installing() bool {
	return slices.ContainsFunc(m.jobs(), func(j job) bool {
		return j.Stage == Installing && m.deps.Box.Uptime() < j.Upgrade.Deadline
	})
}

// BarInstallers keeps installers from starting, ahead of a reboot or a factory
// reset. It does nothing and returns false while Installing, or if an installer was
// just cut off and may have left a child that is still writing the flash.
func (m *Manager) BarInstallers() (barred bool) {
	m.change(func() {
		cutOff := slices.ContainsFunc(m.ordered(), func(j job) bool { return j.Stage == Rebooting && !j.Upgrade.Installed })
		if barred = !m.Installing() && !cutOff; barred {
			m.barred = true
		}
	})
	return barred
}

// AllowInstallers undoes BarInstallers, after a reboot that did not happen.
func (m *Manager) AllowInstallers() { m.change(func() { m.barred = false }) }

// upgradeUnderWay says whether the next upgrade must wait. It need not for an
// image that merely awaits some later boot.
func (m *Manager) upgradeUnderWay() bool {
	return m.unannounced || slices.ContainsFunc(m.jobs(), func(j job) bool {
		return j.Stage.upgrading() && !j.dormant() && !m.awaitsAnyBoot(j)
	})
}

func (m *Manager) awaitsAnyBoot(j job) bool {
	return j.Stage == Rebooting && m.notesOn(j.ID).awaitsAnyBoot
}

func (m *Manager) version() string { return m.deps.Box.Describe().SoftwareVersion.Value }

// install hands a verified image on. The stage is durable before the installer
// starts and never goes back to Transferring, so no crash can start it twice.
func (m *Manager) install(j job) {
	if m.inSession || m.barred || !j.hasTimeToInstall(j.Age.read(m.deps.Box)) {
		return
	}
	facts := upgrade{Boot: m.deps.Box.BootID(), FromVersion: m.version(), Deadline: m.installDeadline()}
	err := m.backUp(j.ID, facts)
	if err == nil {
		err = m.commit(j.ID, func(j *job) {
			j.Stage = Installing
			j.Remote = remote{}
			j.Upgrade = facts
		})
	}
	if err == nil {
		m.deps.Log.Info("installer starts", "command_key", j.CommandKey)
		command := append(slices.Clone(m.deps.Hooks.InstallFirmware), m.imagePath(j.ID))
		err = m.deps.Installer.Start(command, m.recordPath(j.ID))
	}
	if err != nil {
		m.due.installerEnded = true
		m.finish(j, fail(soap.InternalError, "the installer could not be started: %v", err))
		return
	}
	m.reportReplaced()
}

func (m *Manager) installDeadline() time.Duration {
	return m.deps.Box.Uptime() + m.config.InstallTimeout
}

// reportReplaced reports any image that a later installer writes over before it has booted.
func (m *Manager) reportReplaced() {
	for _, j := range m.jobs() {
		if m.awaitsAnyBoot(j) {
			m.reportEarly(j, fail(j.Fault.Code, "%s, and a later upgrade has replaced it", j.Fault.Reason))
		}
	}
}

// stepInstaller awaits the installer. One that hangs is never killed: it keeps
// its image and holds back other upgrades, but not its report or a reboot.
func (m *Manager) stepInstaller(j job) time.Duration {
	if m.upgrader == nil {
		m.launch(&m.upgrader, j.ID, func(ctx context.Context) error {
			return m.deps.Installer.Wait(ctx, m.recordPath(j.ID))
		}, m.installerEnded)
	}
	if left := j.Upgrade.Deadline - m.deps.Box.Uptime(); left > 0 {
		return left
	}
	if n := m.notesOn(j.ID); !n.overdue {
		n.overdue = true
		m.due.installerEnded = true
		m.reportEarly(j, fail(soap.DownloadFailure, "the installer did not end within %v (firmware.install_timeout)", m.config.InstallTimeout))
	}
	return never
}

// askInstaller returns the installer's verdict without waiting for it.
func (m *Manager) askInstaller(j job) (running bool, verdict error) {
	query, cancel := context.WithCancel(m.ctx)
	cancel()
	verdict = m.deps.Installer.Wait(query, m.recordPath(j.ID))
	return errors.Is(verdict, context.Canceled), verdict
}

func (m *Manager) installerEnded(j job, err error) {
	m.due.installerEnded = true
	if err != nil && !errors.Is(err, platform.ErrInstallerInterrupted) {
		m.finish(j, fail(soap.DownloadFailure, "the installer failed: %v", err))
		return
	}
	m.recordQueue(func(q *queue) {
		// The next boot is judged once, as this upgrade's.
		maps.DeleteFunc(q.Jobs, func(id string, other job) bool {
			return id != j.ID && other.Unreported && other.Stage != Installing
		})
		q.edit(j.ID, func(j *job) {
			j.Stage = Rebooting
			j.Upgrade.Installed = err == nil
		})
	})
	m.sweep()
}

// stepReboot asks for the reboot and waits for it. That applies the image, so it
// needs an open window (TR-069 A.4.1.8) and no session that would put it off.
// After an interrupted installer it only waits: either the box is going down, or
// its flash is half written and must not be booted.
func (m *Manager) stepReboot(j job) time.Duration {
	n, uptime := m.notesOn(j.ID), m.deps.Box.Uptime()
	if j.dormant() || n.awaitsAnyBoot {
		return never
	}
	if n.rebootBy == 0 {
		if j.Upgrade.Installed {
			if may, wait := m.mayRun(j); wait < 0 {
				m.awaitAnyBoot(j, fail(soap.TimeWindowsMissed, "the image is installed, but the time windows ended before the box could reboot"))
				return never
			} else if !may || m.inSession {
				return wait
			}
		}
		n.rebootBy = uptime + m.config.RebootTimeout
		m.due.reboot = j.Upgrade.Installed && len(m.deps.Hooks.Reboot) > 0
	}
	switch {
	case uptime < n.rebootBy:
		return n.rebootBy - uptime
	case j.Upgrade.Boot != m.deps.Box.BootID():
		m.judge(j)
	case j.Upgrade.Installed:
		m.awaitAnyBoot(j, fail(soap.DownloadFailure, "the image is installed, but the box did not reboot within %v", m.config.RebootTimeout))
	default:
		m.settleInterrupted(j)
	}
	return never
}

// awaitAnyBoot holds the report back. An installed image cannot be taken away
// again, so only the next boot can show what there is to report.
func (m *Manager) awaitAnyBoot(j job, setback failure) {
	m.deps.Log.Warn("the upgrade will be reported after the next boot", "command_key", j.CommandKey, "error", setback)
	m.notesOn(j.ID).awaitsAnyBoot = true
	m.record(j.ID, func(j *job) { j.Fault = setback })
}

// settleInterrupted deals with an installer that left no verdict and caused no
// reboot. It asks once more, since a record that could not be read looks the same.
func (m *Manager) settleInterrupted(j job) {
	m.notesOn(j.ID).rebootBy = 0
	switch running, verdict := m.askInstaller(j); {
	case running:
		m.record(j.ID, func(j *job) { j.Stage = Installing })
	case errors.Is(verdict, platform.ErrInstallerInterrupted):
		m.due.installerEnded = true
		m.reportEarly(j, fail(soap.DownloadFailure, "the installer was interrupted"))
	default:
		m.installerEnded(j, verdict)
	}
}

// resume takes up a job from before this start.
func (m *Manager) resume(j job) {
	if j.Stage == Done {
		u := j.Upgrade
		m.unannounced = m.unannounced || u.ToVersion != ""
		if j.Fault.Code == 0 && u.ToVersion != u.FromVersion && m.version() == u.FromVersion {
			m.finish(j, fail(soap.DownloadFailure, "version %s booted, but the box went back to %s", u.ToVersion, u.FromVersion))
		}
		return
	}
	m.notesOn(j.ID).inherited = true
	m.record(j.ID, func(j *job) {
		j.Age = j.Age.resumed(m.deps.Box)
		if j.Stage == Installing && j.Upgrade.Deadline == 0 { // An older release started it.
			j.Upgrade.Deadline = m.installDeadline()
		}
	})
	if j.Stage == Installing {
		if running, verdict := m.askInstaller(j); !running {
			m.installerEnded(j, verdict)
		}
	}
	j = m.queue.Get().Jobs[j.ID]
	if j.Stage == Confirming || j.Stage == Rebooting && rebootedSince(m.deps.Box, j.Upgrade.Boot) {
		m.unannounced = true
		m.judge(j)
	}
}
