package transfer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/platform"
)

const (
	// confirmWait is how long a session waits for confirm_firmware: half of the 30 s
	// that an ACS must allow (TR-069 3.7.2.4).
	confirmWait = 15 * time.Second
	// confirmGrace is how long confirm_firmware may go on once the agent is told to
	// stop. It leaves time to save the verdict before Close returns.
	confirmGrace = closeWait * 3 / 4
	// confirmRetry outlasts a shutdown, which may be what killed the hook.
	confirmRetry = time.Minute
)

// ReachedACS is called on InformResponse. If a new image awaits
// confirm_firmware it runs that, and waits a while for the verdict so that this
// session can carry it. Call Reports afterwards for the messages to send.
func (m *Manager) ReachedACS(ctx context.Context) {
	var confirming *task
	m.change(func() {
		announced := !m.reached // Only then has Reports listed an image without its verdict.
		m.reached = true
		m.advance()
		if announced && m.upgrader != nil && m.queue.Get().Jobs[m.upgrader.jobID].Stage == Confirming {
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

// stepConfirm runs confirm_firmware once the image has reached the ACS.
func (m *Manager) stepConfirm(j job) time.Duration {
	if !m.reached || m.upgrader != nil {
		return never
	}
	if wait := m.notesOn(j.ID).confirmAt - m.deps.Box.Uptime(); wait > 0 {
		return wait
	}
	m.record(j.ID, func(j *job) { j.Upgrade.ConfirmBegun = true })
	m.launch(&m.upgrader, j.ID, func(ctx context.Context) error {
		err := m.runConfirmHook(ctx, j.Upgrade)
		// The verdict is taken here, because it counts even while the agent stops.
		m.change(func() { m.confirmEnded(j, err, ctx.Err() != nil) })
		return nil
	}, func(job, error) {})
	return never
}

func (m *Manager) runConfirmHook(agent context.Context, u upgrade) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(agent), m.config.ConfirmTimeout)
	defer cancel()
	stop := context.AfterFunc(agent, func() { time.AfterFunc(confirmGrace, cancel) })
	defer stop()
	facts := fmt.Appendf(nil, "from_version=%s\nversion=%s\ninstaller_finished=%t\n", u.FromVersion, u.ToVersion, u.Installed)
	_, err := m.deps.Runner.Run(ctx, m.deps.Hooks.ConfirmFirmware, facts)
	return err
}

// confirmEnded acts on a run of the hook. before is the job as it was until that run.
func (m *Manager) confirmEnded(before job, err error, stopping bool) {
	j, queued := m.queue.Get().Jobs[before.ID]
	if !queued {
		return
	}
	n := m.notesOn(j.ID)
	verdictLost := before.Upgrade.ConfirmBegun
	newVersion := j.Upgrade.ToVersion != "" && j.Upgrade.ToVersion != j.Upgrade.FromVersion
	killed := errors.Is(err, platform.ErrKilled)
	switch {
	case err == nil:
		m.finish(j, failure{})
	case stopping, killed && n.confirmAt == 0:
		// A hook that fails while the box goes down says nothing about the image.
		n.confirmAt = m.deps.Box.Uptime() + confirmRetry
		m.record(j.ID, func(j *job) { j.Upgrade.ConfirmBegun = verdictLost })
	case verdictLost && newVersion && !killed && !errors.Is(err, context.DeadlineExceeded):
		// A hook that has confirmed an image may fail the second time, as nothing is on trial.
		m.deps.Log.Warn("confirm_firmware failed when it was repeated, so the new version decides", "error", err)
		m.finish(j, failure{})
	default:
		m.finish(j, fail(soap.DownloadFailure, "the new image was not confirmed: %v", err))
	}
}
