package notify_test

import (
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/internal/featuretest"
	"github.com/stbagent/stbagent/agent/usp/notify"
)

const (
	plainBoot      = "boot: Device.Boot! CommandKey= Cause=LocalReboot FirmwareUpdated=false ParameterMap={}"
	acmeOnBoarding = "self::acme: on board 00AB12/Box 1/SN1"
)

func TestBootCarriesItsCauseAndTheValuesAtConnection(t *testing.T) {
	onBox(t, func(r *rig) {
		r.subscribe("boot", "Event", "Device.Boot!", kept)
		r.set(`Device.Test.Name=a "b"`, "Device.Test.Password=hunter2")
		for _, name := range []string{"Level", "Name", "Password", "Port.*.Name", "Missing"} {
			r.add(acme, acmeRow+"BootParameter.", "Enable=true", "ParameterName=Device.Test."+name)
		}
		r.add(acme, acmeRow+"BootParameter.", "ParameterName=Device.Test.Gauge")
		r.Sim.SetSoftwareVersion("9.9")
		r.powerCut(notify.Boot{Cause: notify.RemoteReboot, CommandKey: "k"})
		r.level.Store(5)
		r.expect()
		r.connect()
		r.expect(`boot: Device.Boot! CommandKey=k Cause=RemoteReboot FirmwareUpdated=true ParameterMap=` +
			`{"Level":5,"Name":"a \"b\"","Password":"","Port.1.Name":"eth0","Port.2.Name":"eth1"}`)
	})
}

func TestBootIsSentOnceForEachBoot(t *testing.T) {
	onBox(t, func(r *rig) {
		r.subscribe("boot", "Event", "Device.Boot!", kept)
		r.restart()
		r.expect()
		r.powerCut(notify.Boot{})
		r.restart() // before the connection
		r.expect(plainBoot)
		r.restart()
		r.expect()
	})
}

func TestLaterBootOutdatesOnlyOneThatSaysNothing(t *testing.T) {
	onBox(t, func(r *rig) {
		r.subscribe("boot", "Event", "Device.Boot!", kept, retried)
		r.powerCut(notify.Boot{Cause: notify.RemoteReboot, CommandKey: "k"})
		for range 3 {
			r.powerCut(notify.Boot{})
		}
		r.connect()
		r.expect("boot: Device.Boot! CommandKey=k Cause=RemoteReboot FirmwareUpdated=false ParameterMap={}", plainBoot)
	})
}

func TestBootWithoutSubscribersWritesNothing(t *testing.T) {
	onBox(t, func(r *rig) {
		featuretest.Expect(r.T, "writes", r.writesDuring(func() {
			r.powerCut(notify.Boot{})
			r.connect()
		}), 0)
	})
}

func TestPeriodicKeepsItsPhaseAndWritesNothing(t *testing.T) {
	onBox(t, func(r *rig) {
		r.set(acmeRow+"PeriodicNotifInterval=3600", acmeRow+"PeriodicNotifTime=2040-01-01T00:17:00Z")
		r.subscribe("p", "Event", "Device.LocalAgent.Periodic!", kept, retried)
		featuretest.Expect(r.T, "writes", r.writesDuring(func() { time.Sleep(3 * time.Hour) }), 0)
		firsts := slices.CompactFunc(r.take(), func(a, b sent) bool { return a.msgID == b.msgID })
		featuretest.Expect(r.T, "events", len(firsts), 3)
		for _, each := range firsts {
			featuretest.Expect(r.T, "event", each.String(), "p: Device.LocalAgent.Periodic!")
			featuretest.Expect(r.T, "minute", r.Sim.Now().Add(time.Until(each.at)).Format("04:05"), "17:00")
		}
	})
}

func TestPeriodicWithoutAPhaseDiffersFromBoxToBox(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hours := map[int]bool{}
		for i := range 20 {
			r := onBoarded(t, "SN"+strconv.Itoa(i))
			r.subscribe("p", "Event", "Device.LocalAgent.")
			time.Sleep(24 * time.Hour)
			hours[r.expect("p: Device.LocalAgent.Periodic!")[0].at.Hour()] = true
		}
		if len(hours) < 8 {
			t.Errorf("20 boxes report in the hours %v", hours)
		}
	})
}

func TestPeriodicThatAClockStepMakesDueIsSpread(t *testing.T) {
	onBox(t, func(r *rig) {
		r.Policy.BootMin, r.Policy.BootMax = time.Minute, 2*time.Minute
		r.set(acmeRow + "PeriodicNotifTime=" + r.Sim.Now().Add(time.Hour).Format(time.RFC3339))
		r.subscribe("p", "Event", "Device.LocalAgent.Periodic!")
		synctest.Wait()
		r.Sim.SetClock(r.Sim.Now().Add(2*time.Hour), true)
		r.service.BoxChanged()
		r.expect()
		time.Sleep(2 * time.Minute)
		r.expect("p: Device.LocalAgent.Periodic!")
	})
}

func TestVendorEvents(t *testing.T) {
	onBox(t, func(r *rig) {
		featuretest.Expect(r.T, "declared", len(r.Model.Resolve(r.T.Context(), "Device.X_00AB12_CardRemoved!")), 1)
		r.subscribe("e", "Event", "Device.X_00AB12_CardRemoved!,Device.X_CTC_SHUT_DOWN!,Device.X_CTC_LOG_a_b!")
		for _, code := range []string{"X 00AB12 CardRemoved", "X 00AB12 Other", "M X_CTC_SHUT_DOWN", "M CTC LOG a.b"} {
			r.service.VendorEvent(code)
		}
		r.expect("e: Device.X_00AB12_CardRemoved!", "e: Device.X_CTC_SHUT_DOWN!", "e: Device.X_CTC_LOG_a_b!")
	})
}

func TestOnBoardRequestIsRepeatedUntilASilentControllerAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "SN1")
		r.controllers = r.controllers[:1]
		r.restart()
		first := r.expect(acmeOnBoarding)[0]
		featuretest.Expect(t, "header", first.SendResp && first.SubscriptionID == "", true)
		time.Sleep(24 * time.Hour)
		featuretest.Expect(t, "many retries", len(r.take()) > 20, true)
		r.restart()
		r.answer(r.expect(acmeOnBoarding)...)
		r.powerCut(notify.Boot{})
		r.connect()
		r.expect()
	})
}

func TestControllerThatOnlyAsksIsLeftInPeace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "SN1")
		r.service.Connected(acme)
		time.Sleep(time.Second)
		done := r.service.Serving(acme)
		r.expect()
		done()
		time.Sleep(24 * time.Hour)
		r.expect(acmeOnBoarding, acmeOnBoarding, acmeOnBoarding)
		r.controllers = r.controllers[:1]
		r.restart()
		r.expect()
	})
}

func TestSendOnBoardRequestIsRetriedWithoutEnd(t *testing.T) {
	onBox(t, func(r *rig) {
		call, err := r.as(acme).Prepare(r.T.Context(), acmeRow+"SendOnBoardRequest()", nil)
		if err != nil {
			r.T.Fatal(err)
		}
		if _, err := call.Run(r.T.Context()); err != nil {
			r.T.Fatal(err)
		}
		r.expect(acmeOnBoarding)
		r.restart()
		r.service.Serving(acme)()
		time.Sleep(24 * time.Hour)
		featuretest.Expect(r.T, "many retries", len(r.take()) > 20, true)
	})
}

func TestFactoryResetForgetsAllAndOnBoardsAgain(t *testing.T) {
	onBox(t, func(r *rig) {
		r.subscribe("op", "OperationComplete", "Device.", kept, retried)
		r.complete("k")
		r.take()
		if err := r.Store.Reset(); err != nil {
			r.T.Fatal(err)
		}
		r.service.Close()
		r.controllers = r.controllers[:1]
		r.service.Start(r.T.Context(), r.controllers, notify.Boot{})
		r.connect()
		r.expect(acmeOnBoarding)
	})
}
