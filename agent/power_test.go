package agent_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/lab/acstest"
	"github.com/stbagent/stbagent/platform"
)

func TestReboot(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.register(&soap.Reboot{CommandKey: "a"}, &soap.Reboot{CommandKey: "b"})
		r.expectHooks("reboot")
		r.start()
		r.quiet(time.Minute)
		r.powerCut()
		if events := r.next("1 BOOT", "M Reboot", "M Reboot").Inform.Event; events[1].CommandKey != "a" || events[2].CommandKey != "b" {
			t.Errorf("events %v", events)
		}
		r.expectHooks("reboot")
	})
}

func TestRebootThatDoesNotHappen(t *testing.T) {
	virtual(t, func(_ *testing.T, r *rig) {
		r.register(&soap.Reboot{})
		r.quiet(time.Hour)
		r.powerCut()
		r.next("1 BOOT")
		r.expectHooks("reboot")
	})
}

func TestRebootWaitsAMinuteForABrokenSession(t *testing.T) {
	virtual(t, func(_ *testing.T, r *rig) {
		r.acs.Fail(acstest.Failure{DropAtEnd: true})
		r.register(&soap.Reboot{})
		r.locked(func() { r.dialErr = syscall.ECONNREFUSED })
		time.Sleep(59 * time.Second)
		r.expectHooks()
		time.Sleep(time.Second)
		r.expectHooks("reboot")
	})
}

func TestFactoryReset(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		personalise := set(info+"ProvisioningCode", "mine", server+"Password", "pushed")
		r.hookErr = errors.New("refused")
		r.register(personalise, &soap.FactoryReset{})
		if r.quiet(time.Hour); r.value(info+"ProvisioningCode") != "mine" {
			t.Error("a failed hook reset the agent")
		}
		r.locked(func() { r.hookErr = nil })
		for _, reset := range []func(){func() { r.call(&soap.FactoryReset{}) }, func() { r.must(r.Reset(t.Context())) }} {
			r.call(personalise)
			reset()
			if code, _ := r.next("0 BOOTSTRAP", "1 BOOT").Value(info + "ProvisioningCode"); code != "" || strings.Contains(string(r.flash), "pushed") {
				t.Errorf("code %q and state %s", code, r.flash)
			}
		}
		r.expectHooks("wipe", "wipe")
	})
}

func TestFactoryResetWhoseHookStopsTheAgent(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		var atStop []byte
		r.onHook = func() { r.locked(func() { atStop = r.flash }) }
		r.register(set(info+"ProvisioningCode", "mine"), &soap.FactoryReset{})
		r.next("0 BOOTSTRAP", "1 BOOT")
		r.stop()
		r.flash = atStop
		r.start()
		if code, _ := r.next("0 BOOTSTRAP", "1 BOOT").Value(info + "ProvisioningCode"); code != "" {
			t.Errorf("code %q", code)
		}
		r.expectHooks("wipe")
	})
}

// cutInstaller runs until its channel is closed, and then dies of a signal.
type cutInstaller chan struct{}

func (cutInstaller) Start(platform.Command, string) error { return nil }

func (c cutInstaller) Wait(ctx context.Context, _ string) error {
	select {
	case <-c:
	case <-ctx.Done():
	}
	select {
	case <-c: // A verdict is given even to a caller that will not wait.
		return platform.ErrInstallerInterrupted
	default:
		return ctx.Err()
	}
}

func TestRebootWaitsForAnInstallerAndWhatItLeftBehind(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		cut := make(cutInstaller)
		r.installer, r.config.Hooks.InstallFirmware, r.config.Transfers.Firmware.Verify = cut, platform.Command{"install"}, "installer"
		listener, err := r.network.Listen(t.Context(), "tcp", "192.0.2.3:80")
		r.must(err)
		files := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("image")) })}
		go func() { _ = files.Serve(listener) }()
		defer files.Close()

		r.register(&soap.Download{FileType: "1 Firmware Upgrade Image", URL: "http://192.0.2.3/image"})
		r.call(&soap.Reboot{})
		r.quiet(r.config.Transfers.Firmware.InstallTimeout / 2)
		close(cut)
		r.quiet(r.config.Transfers.Firmware.RebootTimeout - time.Second)
		r.expectHooks()
		time.Sleep(2 * time.Second)
		r.expectHooks("reboot")
	})
}

func TestNoSessionWhileTheBoxGoesDown(t *testing.T) {
	virtual(t, func(_ *testing.T, r *rig) {
		r.register(set(server+"URL", r.config.ACS.URL+"/new"), &soap.Reboot{})
		r.quiet(30 * time.Second)
		r.powerCut()
		r.next("0 BOOTSTRAP", "1 BOOT", "M Reboot")
	})
}

func TestFactoryResetHookThatRequestsAReboot(t *testing.T) {
	for _, hookErr := range []error{nil, platform.ErrKilled} {
		virtual(t, func(_ *testing.T, r *rig) {
			r.hookErr = hookErr
			r.register(&soap.FactoryReset{})
			r.next("0 BOOTSTRAP", "1 BOOT")
			r.powerCut()
			r.next("0 BOOTSTRAP", "1 BOOT")

			r.call(&soap.FactoryReset{})
			r.next("0 BOOTSTRAP", "1 BOOT")
			r.quiet(2 * time.Minute)
			r.powerCut()
			r.next("1 BOOT")
		})
	}
}

func TestFactoryResetHookThatCallsTheAgent(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		called := false
		r.onHook = func() { called = r.Reset(t.Context()) == nil }
		r.register(&soap.FactoryReset{})
		r.next("0 BOOTSTRAP", "1 BOOT")
		if synctest.Wait(); !called {
			t.Error("the hook's own reset failed")
		}
	})
}

func TestRebootOnAFlashThatTakesNothing(t *testing.T) {
	virtual(t, func(_ *testing.T, r *rig) {
		r.register()
		r.locked(func() { r.flashErr = syscall.EROFS })
		r.call(&soap.Reboot{})
		r.expectHooks("reboot")
		r.powerCut()
		r.next("1 BOOT")
		r.quiet(time.Hour)
		r.expectHooks("reboot")
	})
}

// The flash turns read-only at one moment or another after the reset was
// acknowledged, and the hook reboots the box.
func TestFactoryResetNeverLoops(t *testing.T) {
	for _, hookWasNoted := range []bool{false, true} {
		virtual(t, func(t *testing.T, r *rig) {
			spoil := func() { r.locked(func() { r.flashErr = syscall.EROFS }) }
			r.acs.Fail(acstest.Failure{DropAtEnd: true})
			r.onHook = spoil
			r.register(set(info+"ProvisioningCode", "mine"), &soap.FactoryReset{})
			if !hookWasNoted {
				spoil()
			}
			time.Sleep(2 * time.Minute)
			for range 3 {
				r.powerCut()
				time.Sleep(time.Hour)
			}
			r.expectHooks("wipe")

			r.acs.Queue(&soap.Reboot{})
			r.must(r.Inform())
			r.expectHooks("wipe", "reboot")

			r.onHook = nil
			r.locked(func() { r.flashErr = nil })
			r.powerCut()
			time.Sleep(time.Hour)
			if code := r.value(info + "ProvisioningCode"); code != "" {
				t.Errorf("with the flash mended, the code is still %q", code)
			}
		})
	}
}
