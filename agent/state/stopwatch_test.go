package state_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/platform/sim"
)

func TestStopwatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		box := sim.New("serial")
		watch := state.StartStopwatch(box.BootID(), box)
		expect := func(when string, want time.Duration, certain bool) {
			t.Helper()
			if got := watch.Read(box); got != want || watch.IsCertain(box) != certain {
				t.Errorf("%s: %v, certain %t; want %v, %t", when, got, watch.IsCertain(box), want, certain)
			}
		}

		time.Sleep(time.Minute)
		box.SetClock(time.Now().Add(time.Hour), true)
		watch = watch.Resumed(box.BootID(), box).Synced(box).Checkpoint(box)
		expect("after a clock step and a restart", time.Minute, true)

		time.Sleep(10 * time.Minute)
		box.Reboot()
		box.SetClock(time.Unix(0, 0), false)
		time.Sleep(time.Minute)
		watch = watch.Resumed(box.BootID(), box)
		expect("after a reboot without a clock", 2*time.Minute, false)

		box.SetClock(time.Now().Add(time.Hour), true)
		expect("once the clock is set", 12*time.Minute, true)

		watch = watch.Synced(box).Resumed("", box)
		box.SetClock(time.Unix(0, 0), false)
		expect("on a box without a boot id", 12*time.Minute, false)
	})
}
