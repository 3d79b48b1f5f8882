package agent_test

import (
	"fmt"
	"net/netip"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/lab/acstest"
	"github.com/stbagent/stbagent/platform/sim"
)

// timeToInform is how long after boot the session with these events opens.
func (r *rig) timeToInform(boot func(), events ...string) time.Duration {
	r.t.Helper()
	booted := time.Now()
	boot()
	return r.next(events...).Time.Sub(booted)
}

// onManyBoxes gathers one delay from each of many new boxes.
func (r *rig) onManyBoxes(delay func() time.Duration) (delays []time.Duration) {
	for i := range 60 {
		r.stop()
		r.box, r.flash = sim.New(fmt.Sprint("SN", i)), nil
		delays = append(delays, delay())
	}
	return delays
}

func TestOnlyAPowerCutWaitsForTheLongWindow(t *testing.T) {
	const short, long = 10 * time.Second, time.Hour
	orderReboot := func(r *rig) { r.register(&soap.Reboot{}) }
	for name, c := range map[string]struct {
		window time.Duration
		delay  func(r *rig) time.Duration
	}{
		"a new box": {short, func(r *rig) time.Duration { return r.timeToInform(r.start, "0 BOOTSTRAP", "1 BOOT") }},
		"a power cut": {long, func(r *rig) time.Duration {
			r.register()
			return r.timeToInform(r.powerCut, "1 BOOT")
		}},
		"an ordered reboot": {short, func(r *rig) time.Duration {
			orderReboot(r)
			return r.timeToInform(r.powerCut, "1 BOOT", "M Reboot")
		}},
		"a factory reset": {short, func(r *rig) time.Duration {
			r.register(&soap.FactoryReset{})
			r.next("0 BOOTSTRAP", "1 BOOT")
			return r.timeToInform(r.powerCut, "0 BOOTSTRAP", "1 BOOT")
		}},
		"a restart before an ordered reboot is reported": {short, func(r *rig) time.Duration {
			orderReboot(r)
			r.powerCut()
			synctest.Wait()
			return r.timeToInform(r.start, "1 BOOT", "M Reboot")
		}},
		"a restart before a power cut is reported": {long, func(r *rig) time.Duration {
			r.register()
			r.powerCut()
			synctest.Wait()
			return r.timeToInform(r.start, "1 BOOT")
		}},
		"a power cut before an ordered reboot is reported": {long, func(r *rig) time.Duration {
			orderReboot(r)
			r.powerCut()
			return r.timeToInform(r.powerCut, "1 BOOT", "M Reboot")
		}},
		"a power cut after an ordered reboot is reported": {long, func(r *rig) time.Duration {
			orderReboot(r)
			r.powerCut()
			r.next("1 BOOT", "M Reboot")
			return r.timeToInform(r.powerCut, "1 BOOT")
		}},
		"a power cut while the fleet moves to another ACS": {long, func(r *rig) time.Duration {
			r.register(set(server+"URL", r.config.ACS.URL+"?new"))
			return r.timeToInform(r.powerCut, "0 BOOTSTRAP", "1 BOOT")
		}},
		"a new box that is sent on to another ACS": {short, func(r *rig) time.Duration {
			r.register(set(server+"URL", r.config.ACS.URL+"?new"))
			return r.timeToInform(func() {}, "0 BOOTSTRAP")
		}},
		"a fleet that moves to another ACS": {long, func(r *rig) time.Duration {
			r.register()
			r.call(set(server+"URL", r.config.ACS.URL+"?new"))
			return r.timeToInform(func() {}, "0 BOOTSTRAP")
		}},
		"a network that is late after an ordered reboot": {short, func(r *rig) time.Duration {
			orderReboot(r)
			r.locked(func() { r.dialErr = syscall.ENETUNREACH })
			r.powerCut()
			time.Sleep(2 * time.Hour)
			r.locked(func() { r.dialErr = nil })
			return r.timeToInform(func() { r.box.SetAddress(netip.MustParseAddr("192.0.2.9")) }, "1 BOOT", "4 VALUE CHANGE", "M Reboot")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(t *testing.T, r *rig) {
				r.config.Jitter.BootMax = long
				expectSpread(t, r.onManyBoxes(func() time.Duration { return c.delay(r) }), 0, c.window)
			})
		})
	}
}

func TestACSRetunesTheRebootWindow(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		expectSpread(t, r.onManyBoxes(func() time.Duration {
			r.register(set(jitterAt+"RebootMaxMs", "300000"), &soap.Reboot{})
			return r.timeToInform(r.powerCut, "1 BOOT", "M Reboot")
		}), 0, 5*time.Minute)
	})
}

func TestBootDelayStartsWhenTheSoftwareIsReady(t *testing.T) {
	for readyAfter, start := range map[time.Duration]time.Duration{0: 0, 20 * time.Second: 20 * time.Second, 65 * time.Second: time.Minute, time.Hour: time.Minute} {
		virtual(t, func(t *testing.T, r *rig) {
			r.config.Jitter.BootMax, r.config.WaitForReady = 10*time.Second, time.Minute
			expectSpread(t, r.onManyBoxes(func() time.Duration {
				return r.timeToInform(func() {
					r.start()
					time.AfterFunc(readyAfter, r.Ready)
				}, "0 BOOTSTRAP", "1 BOOT")
			}), start, start+10*time.Second)
		})
	}
}

func TestWhatEndsTheWaitForTheSoftware(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.config.WaitForReady = time.Hour
		r.acs.Queue(set(server+"ConnectionRequestPassword", "ring"))
		r.start()
		r.must(r.RaiseEvent("Early"))
		r.quiet(time.Minute)
		within(t, "inform", r.timeToInform(func() { r.must(r.Inform()) }, "0 BOOTSTRAP", "1 BOOT", "X 00AB12 Early", "X 00AB12 Inform"), 0, 0)
		url := r.value(server + "ConnectionRequestURL")

		r.powerCut()
		r.quiet(time.Minute)
		r.acs.Fail(acstest.Failure{Status: 500})
		within(t, "a connection request", r.timeToInform(func() { r.requestConnection(url) }, "1 BOOT", "6 CONNECTION REQUEST"), 0, 0)
		within(t, "its retry", r.timeToInform(r.Ready, "1 BOOT"), 5*time.Second, 10*time.Second)

		r.start()
		within(t, "an event after a restart", r.timeToInform(func() { r.must(r.RaiseEvent("Late")) }, "X 00AB12 Late"), 0, 0)
	})
}
