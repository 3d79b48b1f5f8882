package transfer_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/platform"
)

// expectReportAfterAnyBoot checks an installed image for which the agent will not reboot.
func (r *rig) expectReportAfterAnyBoot(setback string) {
	r.Helper()
	r.expectStages(transfer.Rebooting)
	expect(r, "the setback is shown", strings.Contains(r.service.List()[0].Error, setback), true)
	expect(r, "reports", len(r.service.Completions()), 0)
	expect(r, "a reboot may go ahead", r.canBar(), true)
	hook := &confirmHook{}
	hook.install(r)
	r.reboot("2.0", time.Hour)
	r.session()
	expect(r, "confirm runs", hook.runs.Load(), 1)
	r.expectReport(0, "")
}

// takeReport delivers the only report, which must be as given.
func (r *rig) takeReport(key string, code soap.FaultCode, text string) {
	r.Helper()
	only := r.onlyReport(code, text)
	expect(r, "command key", only.Message.CommandKey, key)
	r.service.Acknowledge(only.Result)
}

// expectSilentConfirmation boots a new image that needs no report.
func (r *rig) expectSilentConfirmation() {
	r.Helper()
	hook := &confirmHook{}
	hook.install(r)
	r.reboot("2.0", time.Minute)
	expect(r, "reports", len(r.service.Completions()), 0)
	r.session()
	r.expectStages()
	expect(r, "confirm runs", hook.runs.Load(), 1)
	expect(r, "the hook knows the old version", strings.HasPrefix(hook.input, "from_version=1.0\n"), true)
	expect(r, "files left", len(r.leftovers()), 0)
}

func (r *rig) factoryReset() {
	r.service.Close()
	expect(r, "Reset", r.deps.Store.Reset(), nil)
	r.start()
}

func (r *rig) expectInstallerUndisturbed() {
	r.Helper()
	r.download("second", 0)
	r.pass(24 * time.Hour)
	expect(r, "installer runs", len(r.installer.started()), 1)
	_, err := os.Stat(r.installer.last().command[2])
	expect(r, "its image", err, nil)
}

func TestHungInstaller(t *testing.T) {
	hang := func(r *rig) {
		r.download("k", 0)
		r.pass(time.Hour)
		r.takeReport("k", soap.DownloadFailure, "install_timeout")
	}
	run(t, "is reported once, and lets a reboot go ahead", func(r *rig) {
		r.download("k", 0)
		r.pass(40 * time.Minute)
		r.restart()
		r.pass(20*time.Minute - time.Second)
		expect(r, "barred", r.canBar(), false)
		r.pass(time.Second)
		expect(r, "ended, reports", [2]int32{r.ended.Load(), r.readies.Load()}, [2]int32{1, 1})
		expect(r, "barred", r.canBar(), true)
		r.takeReport("k", soap.DownloadFailure, "install_timeout")
		listed := r.call(&soap.GetAllQueuedTransfers{}).(*soap.GetAllQueuedTransfersResponse)
		expect(r, "queued transfers", len(listed.TransferList), 0)
		r.restart()
		expect(r, "barred", r.canBar(), true)
		r.service.Close()
		r.installer.end(platform.ErrInstallerInterrupted)
		r.reboot(oldVersion, time.Minute)
		r.expectStages()
		expect(r, "files left", len(r.leftovers()), 0)
	})
	run(t, "keeps its image and the flash to itself", func(r *rig) {
		hang(r)
		r.expectInstallerUndisturbed()
		r.installer.end(errors.New("exit status 1"))
		r.expectStages(transfer.Installing)
		expect(r, "installer runs", len(r.installer.started()), 2)
	})
	run(t, "also after a factory reset", func(r *rig) {
		hang(r)
		r.factoryReset()
		expect(r, "barred", r.canBar(), true)
		r.expectInstallerUndisturbed()
		expect(r, "reports", len(r.service.Completions()), 0)
	})
	run(t, "ends well, and its image is confirmed at some later boot", func(r *rig) {
		hang(r)
		r.installer.end(nil)
		r.pass(24 * time.Hour)
		expect(r, "reboots", r.reboots.Load(), 0)
		r.expectSilentConfirmation()
	})
	run(t, "ends well, and the ACS tries again", func(r *rig) {
		hang(r)
		r.installer.end(nil)
		hook := &confirmHook{}
		hook.install(r)
		r.upgradeTo("2.0", nil)
		r.session()
		r.expectReport(0, "")
		expect(r, "confirm runs", hook.runs.Load(), 1)
	})
	run(t, "ends well and boots before the failure is delivered", func(r *rig) {
		r.download("k", 0)
		r.pass(2 * time.Hour)
		expect(r, "reports", len(r.service.Completions()), 1)
		r.installer.end(nil)
		r.reboot("2.0", time.Minute)
		r.expectReport(0, "")
	})
}

// unreadableOnce is an installer whose record cannot be opened the first time.
type unreadableOnce struct {
	platform.Installer
	failed atomic.Bool
}

func (u *unreadableOnce) Wait(ctx context.Context, record string) error {
	if !u.failed.Swap(true) {
		return platform.ErrInstallerInterrupted
	}
	return u.Installer.Wait(ctx, record)
}

func TestWhatBootsIsConfirmed(t *testing.T) {
	run(t, "after an interrupted installer was reported", func(r *rig) {
		r.download("k", 0)
		r.installer.end(platform.ErrInstallerInterrupted)
		r.pass(5 * time.Minute)
		r.takeReport("k", soap.DownloadFailure, "interrupted")
		r.expectSilentConfirmation()
	})
	run(t, "after a factory reset", func(r *rig) {
		r.upgradeTo("2.0", nil)
		r.factoryReset()
		r.expectSilentConfirmation()
	}, (&confirmHook{}).install)
	run(t, "after the installer's record could not be read", func(r *rig) {
		r.download("k", 0)
		r.pass(10 * time.Minute)
		r.expectStages(transfer.Installing)
		r.installer.end(nil)
		r.reboot("2.0", time.Minute)
		r.expectReport(0, "")
	}, func(r *rig) { r.deps.Installer = &unreadableOnce{Installer: r.installer} })
	run(t, "an image that missed its window gives way to the next", func(r *rig) {
		r.schedule(anyTime(0, 60, 0))
		r.pass(2 * time.Minute)
		r.installer.end(nil)
		r.download("second", 0)
		r.takeReport("k", soap.TimeWindowsMissed, "replaced")
		r.installer.end(errors.New("exit status 1"))
		r.takeReport("second", soap.DownloadFailure, "exit status 1")
		r.expectSilentConfirmation()
	})
}

// scriptedHook does the next of its steps at each run.
type scriptedHook []func() error

func (h *scriptedHook) Run(ctx context.Context, _ platform.Command, _ []byte) ([]byte, error) {
	step := (*h)[0]
	*h = (*h)[1:]
	err := step()
	if ctx.Err() != nil { // As the real runner does.
		return nil, ctx.Err()
	}
	return nil, err
}

func TestStopAroundTheConfirmHook(t *testing.T) {
	refuses := func() error { return errors.New("nothing is on trial") }
	confirms := func() error { return nil }
	killed := func() error { return platform.ErrKilled }
	shortly := func(step func() error) func() error {
		return func() error { time.Sleep(100 * time.Millisecond); return step() }
	}
	bootWith := func(r *rig, steps ...func() error) {
		r.deps.Runner = (*scriptedHook)(&steps)
		r.deps.Hooks.ConfirmFirmware = platform.Command{"confirm"}
		r.upgradeTo("2.0", nil)
		go r.session()
		r.pass(0)
	}
	restartAndExpect := func(r *rig, code soap.FaultCode) {
		r.restart()
		r.session()
		r.expectReport(code, "")
	}
	run(t, "a stop as it confirms", func(r *rig) {
		bootWith(r, shortly(confirms), refuses)
		restartAndExpect(r, 0)
	})
	run(t, "a stop that makes it fail", func(r *rig) {
		bootWith(r, shortly(refuses), confirms)
		restartAndExpect(r, 0)
	})
	run(t, "a stop does not excuse a refusal", func(r *rig) {
		bootWith(r, shortly(refuses), refuses)
		restartAndExpect(r, soap.DownloadFailure)
	})
	run(t, "a shutdown kills it first", func(r *rig) {
		bootWith(r, killed, confirms)
		restartAndExpect(r, 0)
	})
	run(t, "it is killed again and again", func(r *rig) {
		bootWith(r, killed, killed)
		r.pass(time.Minute)
		r.expectReport(soap.DownloadFailure, "not confirmed")
	})
	for version, code := range map[string]soap.FaultCode{"2.0": 0, oldVersion: soap.DownloadFailure} {
		run(t, "a power cut loses its verdict, and "+version+" boots", func(r *rig) {
			bootWith(r, func() error { r.flash.full.Store(true); return nil }, refuses)
			r.service.Close()
			r.flash.full.Store(false)
			r.reboot(version, time.Minute)
			r.session()
			r.expectReport(code, "")
		})
	}
}

func TestPartOfAnImageGivesWayToTheState(t *testing.T) {
	run(t, "between two windows", func(r *rig) {
		r.schedule(anyTime(0, 30, 0), anyTime(hour, 2*hour, 0))
		r.pass(time.Minute)
		r.flash.full.Store(true)
		_ = state.SectionOf[struct{ URL string }](r.deps.Store, "settings").SaveBestEffort(func(s *struct{ URL string }) { s.URL = "new" })
		r.session()
		r.expectRefusal(soap.DownloadFailure, "no space")
	}, stallAfter(100_000), func(r *rig) { r.flash.cause = syscall.ENOSPC })
}
