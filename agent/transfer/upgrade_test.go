package transfer_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/agent/cwmp/rpc"
	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/platform"
)

// upgradeTo takes an image through its installer and the reboot.
func (r *rig) upgradeTo(version string, verdict error) {
	r.download("k", 0)
	r.installer.end(verdict)
	r.reboot(version, time.Minute)
}

func TestUpgrade(t *testing.T) {
	run(t, "is reported from the new image", func(r *rig) {
		hold := r.service.Hold()
		r.must(&soap.Download{CommandKey: "k", FileType: firmwareType, URL: imageURL, TargetFileName: "../../etc/passwd"})
		r.pass(10 * time.Second)
		r.expectStages(transfer.Waiting)
		began := time.Now()
		hold.Release()
		r.expectInstalled()
		command := r.installer.last().command
		expect(r, "command", [3]string{command[0], command[1], filepath.Dir(command[2])}, [3]string{"install", "--slot=b", r.deps.Dir})
		r.pass(59 * time.Minute)
		expect(r, "barred", r.canBar(), false)
		expect(r, "reboots", r.reboots.Load(), 0)

		r.installer.end(nil)
		expect(r, "barred", r.canBar(), true)
		expect(r, "ended, reboots, reports", [3]int32{r.ended.Load(), r.reboots.Load(), int32(len(r.service.Completions()))}, [3]int32{1, 1, 0})
		_, err := os.Stat(command[2])
		expect(r, "the image stays for a recovery system", err, nil)

		r.reboot("2.0", time.Minute)
		expect(r, "ResultReady calls, which would cut the boot delay short", r.readies.Load(), 0)
		report := r.expectReport(0, "")
		expect(r, "event", report.Event, event.Event{Code: "M Download", CommandKey: "k"})
		expect(r, "times", report.Message.StartTime.Equal(began) && report.Message.CompleteTime.Equal(time.Now()), true)
		r.reboot("2.0", time.Minute)
		r.service.Acknowledge(r.expectReport(0, "").Result)
		r.restart()
		r.expectStages()
	})
	run(t, "rollback", func(r *rig) {
		r.upgradeTo(oldVersion, nil)
		r.expectReport(soap.DownloadFailure, "rolled back")
	})
	run(t, "a version that cannot be read is no new version", func(r *rig) {
		r.upgradeTo("", nil)
		r.expectReport(soap.DownloadFailure, "cannot be read")
	})
	run(t, "rollback before the report got through", func(r *rig) {
		r.upgradeTo("2.0", nil)
		r.reboot(oldVersion, time.Minute)
		r.expectReport(soap.DownloadFailure, "went back to 1.0")
	})
	run(t, "failed installer", func(r *rig) {
		r.download("k", 0)
		r.installer.end(errors.New("exit status 3: \x1b[31mbad slot"))
		r.expectReport(soap.DownloadFailure, "exit status 3:  [31mbad slot")
		expect(r, "ended, reboots", [2]int32{r.ended.Load(), r.reboots.Load()}, [2]int32{1, 0})
	})
	run(t, "installer that cannot start", func(r *rig) {
		r.download("k", 0)
		r.expectRefusal(soap.InternalError, "out of memory")
		expect(r, "barred", r.canBar(), true)
	}, func(r *rig) { r.installer.refuse = errors.New("out of memory") })
	run(t, "no installer without a durable record of it", func(r *rig) {
		release, _ := r.service.BarInstallers()
		r.download("k", 0)
		r.flash.full.Store(true)
		release()
		r.expectRefusal(soap.InternalError, "no space")
	})
	run(t, "reboot that never comes", func(r *rig) {
		r.download("k", 0)
		r.installer.end(nil)
		r.pass(24 * time.Hour)
		r.expectReportAfterAnyBoot("did not reboot")
	})
	run(t, "a long session does not use up the reboot's time", func(r *rig) {
		r.download("k", 0)
		hold := r.service.Hold()
		r.installer.end(nil)
		r.pass(10 * time.Minute)
		hold.Release()
		expect(r, "reboots", r.reboots.Load(), 1)
		r.reboot("2.0", time.Minute)
		r.expectReport(0, "")
	})
	run(t, "a restart is no reboot", func(r *rig) {
		r.download("k", 0)
		r.installer.end(nil)
		r.box.SetSoftwareVersion("2.0")
		r.restart()
		r.expectStages(transfer.Rebooting)
		expect(r, "reboots asked for", r.reboots.Load(), 2)
	})
	run(t, "the next one waits until this one is announced", func(r *rig) {
		r.download("first", 0)
		r.download("second", 0)
		r.installer.end(nil)
		r.reboot("2.0", time.Minute)
		for range 2 {
			r.service.Hold().Release()
			r.expectStages(transfer.Done, transfer.Waiting)
			r.reboot("2.0", time.Minute)
		}
		r.session()
		r.expectStages(transfer.Done, transfer.Installing)
		expect(r, "fetches of the same URL", r.files.snapshot().imageRequests, 2)
	})
}

func TestInstallerAndAgentAreIndependent(t *testing.T) {
	run(t, "restart while it runs", func(r *rig) {
		r.download("k", 0)
		r.restart()
		r.restart()
		expect(r, "barred", r.canBar(), false)
		r.installer.end(nil)
		r.expectInstalled()
		expect(r, "reboots", r.reboots.Load(), 1)
	})
	endsUnseen := func(r *rig, verdict error) {
		r.download("k", 0)
		r.service.Close()
		r.installer.end(verdict)
	}
	run(t, "it succeeds unseen", func(r *rig) {
		endsUnseen(r, nil)
		r.start()
		expect(r, "reboots", r.reboots.Load(), 1)
	})
	run(t, "it fails unseen, and the box reboots", func(r *rig) {
		endsUnseen(r, errors.New("exit status 1"))
		r.reboot("2.0", time.Minute)
		r.expectReport(soap.DownloadFailure, "exit status 1")
	})
	run(t, "it reboots the box", func(r *rig) {
		endsUnseen(r, platform.ErrInstallerInterrupted)
		r.reboot("2.0", time.Minute)
		r.expectReport(0, "")
	})
	run(t, "it reboots the box and dies before the agent", func(r *rig) {
		r.upgradeTo("2.0", platform.ErrInstallerInterrupted)
		r.expectReport(0, "")
	})
	run(t, "the power goes", func(r *rig) {
		endsUnseen(r, platform.ErrInstallerInterrupted)
		r.reboot(oldVersion, time.Minute)
		r.expectReport(soap.DownloadFailure, "interrupted")
		r.expectInstalled()
	})
	run(t, "it is killed, and half an image is not booted", func(r *rig) {
		r.download("k", 0)
		r.installer.end(platform.ErrInstallerInterrupted)
		r.pass(5 * time.Minute)
		r.expectReport(soap.DownloadFailure, "interrupted")
		expect(r, "reboots", r.reboots.Load(), 0)
	})
	run(t, "a reboot and an installer exclude each other", func(r *rig) {
		release, barred := r.service.BarInstallers()
		expect(r, "barred", barred, true)
		r.download("k", 0)
		hold := r.service.Hold()
		release()
		r.expectStages(transfer.Transferring)
		hold.Release()
		r.expectInstalled()
		expect(r, "barred", r.canBar(), false)
	})
	run(t, "an image that waited over a reboot is verified again", func(r *rig) {
		r.service.BarInstallers()
		r.download("k", 0)
		_ = os.WriteFile(r.leftovers()[0], randomBytes(200_000), 0o600)
		r.reboot(oldVersion, time.Minute)
		r.expectRefusal(soap.FileAuthenticationFailure, "does not match")
	})
}

type confirmHook struct {
	takes   time.Duration
	verdict error
	runs    atomic.Int32
	input   string
}

func (h *confirmHook) Run(ctx context.Context, _ platform.Command, input []byte) ([]byte, error) {
	h.runs.Add(1)
	h.input = string(input)
	select {
	case <-time.After(h.takes):
		return nil, h.verdict
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (h *confirmHook) install(r *rig) {
	r.deps.Runner, r.deps.Hooks.ConfirmFirmware = h, platform.Command{"confirm"}
}

func TestConfirm(t *testing.T) {
	hook := &confirmHook{takes: time.Second}
	run(t, "runs at the ACS, decides, and is reported in that session", func(r *rig) {
		r.upgradeTo(oldVersion, nil)
		r.service.Hold().Release()
		r.pass(time.Hour)
		expect(r, "runs before the ACS answered", hook.runs.Load(), 0)
		expect(r, "announced", rpc.TransferEvent(r.service.Completions()[0]), event.Event{Code: "M Download", CommandKey: "k"})
		expect(r, "results in that session", len(r.session()), 1)
		r.expectReport(0, "")
		expect(r, "input", hook.input, "from_version=1.0\nversion=1.0\ninstaller_finished=true\n")
		expect(r, "calls for another session", r.readies.Load(), 0)
		r.restart()
		r.session()
		r.expectReport(0, "")
		expect(r, "runs", hook.runs.Load(), 1)
	}, hook.install)

	run(t, "refuses", func(r *rig) {
		r.upgradeTo("2.0", nil)
		r.session()
		r.expectReport(soap.DownloadFailure, "no picture")
	}, (&confirmHook{verdict: errors.New("no picture")}).install)

	run(t, "hangs without holding the session", func(r *rig) {
		r.upgradeTo("2.0", nil)
		expect(r, "results in that session", len(r.session()), 0)
		expect(r, "reports", len(r.service.Completions()), 0)
		r.pass(2 * time.Minute)
		r.expectReport(soap.DownloadFailure, "deadline")
		expect(r, "calls for another session", r.readies.Load(), 1)
	}, (&confirmHook{takes: time.Hour}).install)

	run(t, "ends during a session that has not announced it", func(r *rig) {
		r.upgradeTo("2.0", nil)
		r.session()
		r.pass(5 * time.Second)
		expect(r, "announced by the second Inform", len(r.service.Completions()), 0)
		r.session()
		r.pass(time.Minute)
		r.expectReport(0, "")
		expect(r, "calls for another session", r.readies.Load(), 1)
	}, (&confirmHook{takes: 25 * time.Second}).install)

	run(t, "runs again after the agent was stopped in it", func(r *rig) {
		r.upgradeTo("2.0", nil)
		r.session()
		r.restart()
		r.expectStages(transfer.Confirming)
		r.session()
		r.pass(time.Minute)
		r.expectReport(0, "")
	}, (&confirmHook{takes: time.Minute}).install)

	afterBootstrap := &confirmHook{}
	run(t, "still runs after a BOOTSTRAP", func(r *rig) {
		r.upgradeTo("2.0", nil)
		r.service.DiscardResults()
		expect(r, "reports", len(r.service.Completions()), 0)
		r.session()
		expect(r, "runs", afterBootstrap.runs.Load(), 1)
		r.expectStages()
	}, afterBootstrap.install)
}
