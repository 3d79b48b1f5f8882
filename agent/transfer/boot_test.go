package transfer_test

import (
	"errors"
	"testing"
	"time"
)

// bootWasCaused boots the box, and asks as the agent does before it starts the service.
func (r *rig) bootWasCaused() bool {
	r.service.Close()
	r.box.Reboot()
	caused := r.service.CausedBoot()
	r.start()
	return caused
}

func TestWhichBootAnUpgradeCaused(t *testing.T) {
	run(t, "the first after the installer, and not the next", func(r *rig) {
		r.download("k", 0)
		r.installer.end(nil)
		expect(r, "before the reboot", r.service.CausedBoot(), false)
		expect(r, "the first boot", r.bootWasCaused(), true)
		expect(r, "the second boot", r.bootWasCaused(), false)
	})
	run(t, "one that the installer makes itself", func(r *rig) {
		r.download("k", 0)
		expect(r, "caused", r.bootWasCaused(), true)
	})
	run(t, "one after a download that had to be retried", func(r *rig) {
		r.offline.Store(true)
		r.schedule(anyTime(0, hour, 3))
		r.offline.Store(false)
		r.pass(10 * time.Minute)
		r.expectInstalled()
		expect(r, "caused", r.bootWasCaused(), true)
	})
	run(t, "none while the download waits", func(r *rig) {
		r.download("k", 3600)
		expect(r, "caused", r.bootWasCaused(), false)
	})
	run(t, "none after a failed installer", func(r *rig) {
		r.download("k", 0)
		r.installer.end(errors.New("exit status 1"))
		expect(r, "caused", r.bootWasCaused(), false)
	})
	run(t, "none once the reboot is given up", func(r *rig) {
		r.download("k", 0)
		r.installer.end(nil)
		r.pass(24 * time.Hour)
		expect(r, "caused", r.bootWasCaused(), false)
	})
}
