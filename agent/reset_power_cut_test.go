package agent_test

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/platform"
)

// withUnfinishedReset runs a test on a box whose reset hook was killed before it made
// its file. The file of an earlier reset was there at the start.
func withUnfinishedReset(t *testing.T, test func(t *testing.T, r *rig, finish func())) {
	virtual(t, func(t *testing.T, r *rig) {
		done := filepath.Join(t.TempDir(), "reset-done")
		finish := func() { r.must(os.WriteFile(done, nil, 0o600)) }
		finish()
		r.config.Hooks.FactoryResetDone = done
		r.hookErr = platform.ErrKilled
		r.register(set(info+"ProvisioningCode", "mine"), &soap.FactoryReset{})
		r.quiet(time.Minute)
		r.expectHooks("wipe")
		test(t, r, finish)
	})
}

func (r *rig) expectNoReset() {
	r.t.Helper()
	bootstraps := 0
	for _, session := range r.acs.Sessions() {
		if slices.Contains(session.Events(), "0 BOOTSTRAP") {
			bootstraps++
		}
	}
	if code := r.value(info + "ProvisioningCode"); code != "mine" || bootstraps != 1 {
		r.t.Errorf("the code is %q after %d sessions with BOOTSTRAP", code, bootstraps)
	}
}

func TestResetThatAPowerCutInterruptsIsRunAgain(t *testing.T) {
	withUnfinishedReset(t, func(_ *testing.T, r *rig, finish func()) {
		r.onHook = finish
		r.powerCut()
		r.next("0 BOOTSTRAP", "1 BOOT")
		r.expectHooks("wipe", "wipe")
	})
}

func TestResetThatFinishedBeforeItsRebootIsNotRunAgain(t *testing.T) {
	withUnfinishedReset(t, func(_ *testing.T, r *rig, finish func()) {
		finish()
		r.powerCut()
		r.next("0 BOOTSTRAP", "1 BOOT")
		r.expectHooks("wipe")
	})
}

func TestResetHookThatOutlivesTheAgentIsLeftToFinish(t *testing.T) {
	withUnfinishedReset(t, func(_ *testing.T, r *rig, finish func()) {
		r.start()
		r.quiet(time.Minute)
		finish()
		r.next("0 BOOTSTRAP", "1 BOOT")
		r.expectHooks("wipe")
	})
}

func TestResetThatNeverFinishesIsGivenUp(t *testing.T) {
	withUnfinishedReset(t, func(_ *testing.T, r *rig, _ func()) {
		for range 5 {
			r.powerCut()
			time.Sleep(time.Minute)
		}
		time.Sleep(time.Hour)
		r.expectHooks("wipe", "wipe", "wipe")
		r.expectNoReset()
	})
}

func TestUnfinishedResetWaitsForAFlashThatCanCountIt(t *testing.T) {
	withUnfinishedReset(t, func(_ *testing.T, r *rig, _ func()) {
		r.locked(func() { r.flashErr = syscall.EROFS })
		for range 2 {
			time.Sleep(10 * time.Minute)
			r.powerCut()
		}
		r.expectHooks("wipe")
		r.expectNoReset()
	})
}
