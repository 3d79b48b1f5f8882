package transfer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/platform"
)

// confirmWait is how long a session waits for confirm_firmware: half of the 30 s
// that an ACS must allow (TR-069 3.7.2.4).
const confirmWait = 15 * time.Second

// upgrade is what is needed to judge an installation after the reboot.
type upgrade struct {
	Boot        string `json:"boot"`
	FromVersion string `json:"from_version"`
	// ToVersion is what ran when the upgrade was judged.
	ToVersion string `json:"to_version,omitempty"`
	// Installed is false if the installer was interrupted.
	Installed bool `json:"installed,omitempty"`
}

// Installing reports whether an installer runs. Nothing may reboot or reset the
// box meanwhile.
func (m *Manager) Installing() bool {
	return slices.ContainsFunc(m.jobs(), func(j job) bool { return j.Stage == Installing })
}

// BarInstallers keeps installers from starting, ahead of a reboot or a factory
// reset. It does nothing and returns false if one already runs, or was cut off
// and may have left a child that is still writing the flash.
func (m *Manager) BarInstallers() (barred bool) {
	m.change(func() {
		cutOff := slices.ContainsFunc(m.jobs(), func(j job) bool { return j.Stage == Rebooting && !j.Upgrade.Installed })
		if barred = !m.Installing() && !cutOff; barred {
			m.barred = true
		}
	})
	return barred
}

// AllowInstallers undoes BarInstallers, after a reboot that did not happen.
func (m *Manager) AllowInstallers() { m.change(func() { m.barred = false }) }

// ReachedACS is called on InformResponse. If a new image awaits
// confirm_firmware it runs that, and waits a while for the verdict so that this
// session can carry it. Call Reports afterwards for the messages to send.
func (m *Manager) ReachedACS(ctx context.Context) {
	var confirming *task
	m.change(func() {
		announced := !m.reached // Only then has Reports listed an image without its verdict.
		m.reached = true
		m.advance()
		if announced && m.upgrader != nil && !m.Installing() {
			confirming, m.confirmAwaited = m.upgrader, true
		}
	})
	if confirming != nil {
		ctx, cancel := context.WithTimeout(ctx, confirmWait)
		defer cancel()
		confirming.wait(ctx)
		m.change(func() { m.confirmAwaited = false })
	}
}

func (m *Manager) upgradeUnderWay() bool {
	return m.unannounced || slices.ContainsFunc(m.jobs(), func(j job) bool { return j.Stage.upgrading() })
}

func (m *Manager) version() string { return m.deps.Box.Describe().SoftwareVersion.Value }

// install hands a verified image on. The stage is durable before the installer
// starts and never goes back, so no crash can start it twice.
func (m *Manager) install(j job) {
	if m.inSession || m.barred || !j.hasTimeToInstall(j.Age.read(m.deps.Box)) {
		return
	}
	err := m.commit(j.ID, func(j *job) {
		j.Stage, j.Remote = Installing, remote{}
		j.Upgrade = upgrade{Boot: m.deps.Box.BootID(), FromVersion: m.version()}
	})
	if err == nil {
		m.deps.Log.Info("installer starts", "command_key", j.CommandKey)
		command := append(slices.Clone(m.deps.Hooks.InstallFirmware), m.imagePath(j.ID))
		err = m.deps.Installer.Start(command, m.recordPath(j.ID))
	}
	if err != nil {
		m.due.installerEnded = true
		m.finish(j, fail(soap.InternalError, "the installer could not be started: %v", err))
	}
}

func (m *Manager) awaitInstaller(j job) {
	if m.upgrader == nil {
		m.launch(&m.upgrader, j.ID, func(ctx context.Context) error {
			return m.deps.Installer.Wait(ctx, m.recordPath(j.ID))
		}, m.installerEnded)
	}
}

func (m *Manager) installerEnded(j job, err error) {
	m.due.installerEnded = true
	if err != nil && !errors.Is(err, platform.ErrInstallerInterrupted) {
		m.finish(j, fail(soap.DownloadFailure, "the installer failed: %v", err))
		return
	}
	m.record(j.ID, func(j *job) { j.Stage, j.Upgrade.Installed = Rebooting, err == nil })
}

// stepReboot asks for the reboot and waits for it. That applies the image, so it
// needs an open window (TR-069 A.4.1.8) and no session that would put it off.
// After an interrupted installer it only waits: either the box is going down, or
// its flash is half written and must not be booted.
func (m *Manager) stepReboot(j job) time.Duration {
	n, uptime := m.notesOn(j.ID), m.deps.Box.Uptime()
	if n.rebootBy == 0 {
		if j.Upgrade.Installed {
			if may, wait := m.mayRun(j); wait < 0 {
				m.finish(j, fail(soap.TimeWindowsMissed, "the image is installed, but the time windows ended before the box could reboot"))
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
		m.finish(j, fail(soap.DownloadFailure, "the image is installed, but the box did not reboot within %v", m.config.RebootTimeout))
	default:
		m.finish(j, fail(soap.DownloadFailure, "the installer was interrupted"))
	}
	return never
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
	m.record(j.ID, func(j *job) { j.Age = j.Age.resumed(m.deps.Box) })
	if j.Stage == Installing {
		query, cancel := context.WithCancel(m.ctx)
		cancel()
		if err := m.deps.Installer.Wait(query, m.recordPath(j.ID)); !errors.Is(err, context.Canceled) {
			m.installerEnded(j, err)
		}
	}
	j = m.queue.Get().Jobs[j.ID]
	if j.Stage == Confirming || j.Stage == Rebooting && rebootedSince(m.deps.Box, j.Upgrade.Boot) {
		m.unannounced = true
		m.judge(j)
	}
}

// judge looks at an upgrade after its reboot.
func (m *Manager) judge(j job) {
	version := m.version()
	m.record(j.ID, func(j *job) { j.Stage, j.Upgrade.ToVersion = Confirming, version })
	switch {
	case len(m.deps.Hooks.ConfirmFirmware) > 0:
	case version == "":
		m.finish(j, fail(soap.DownloadFailure, "the software version cannot be read after the reboot"))
	case version != j.Upgrade.FromVersion:
		m.finish(j, failure{})
	case j.Upgrade.Installed:
		m.finish(j, fail(soap.DownloadFailure, "the software version is still %q after the reboot; the box may have rolled back", version))
	default:
		m.finish(j, fail(soap.DownloadFailure, "the installer was interrupted, and the software version is still %q", version))
	}
}

func (m *Manager) confirm(j job) {
	if !m.reached || m.upgrader != nil {
		return
	}
	facts := fmt.Appendf(nil, "from_version=%s\nversion=%s\ninstaller_finished=%t\n",
		j.Upgrade.FromVersion, j.Upgrade.ToVersion, j.Upgrade.Installed)
	m.launch(&m.upgrader, j.ID, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, m.config.ConfirmTimeout)
		defer cancel()
		if _, err := m.deps.Runner.Run(ctx, m.deps.Hooks.ConfirmFirmware, facts); err != nil {
			return fmt.Errorf("the new image was not confirmed: %w", err)
		}
		return nil
	}, func(j job, err error) { m.finish(j, asFailure(err, soap.DownloadFailure)) })
}
