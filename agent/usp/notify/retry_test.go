package notify_test

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/agent/internal/featuretest"
	"github.com/stbagent/stbagent/agent/usp/notify"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

func TestRetriesFollowTheControllersTableUntilAnswered(t *testing.T) {
	onBox(t, func(r *rig) {
		r.set(acmeRow+"USPNotifRetryMinimumWaitInterval=2", acmeRow+"USPNotifRetryIntervalMultiplier=3000")
		r.subscribe("op", "OperationComplete", "Device.Test.Measure()", retried)
		r.complete("key")
		time.Sleep(7 * 24 * time.Hour)
		attempts := r.take()
		if len(attempts) < 12 {
			r.T.Fatalf("%d attempts", len(attempts))
		}
		least := 2 * time.Second
		for n, attempt := range attempts[1:] {
			if wait := attempt.at.Sub(attempts[n].at); wait < least || wait > 3*least || attempt.msgID != attempts[0].msgID || !attempt.SendResp {
				r.T.Errorf("retry %d came after %v: %+v", n+1, wait, attempt)
			}
			if n+1 < 10 {
				least *= 3
			}
		}
		r.service.Answered(acme, "another")
		r.service.Answered(lab, attempts[0].msgID)
		time.Sleep(2 * 24 * time.Hour)
		featuretest.Expect(r.T, "retried after wrong answers", len(r.take()) > 0, true)
		r.answer(attempts[0])
		time.Sleep(7 * 24 * time.Hour)
		r.expect()
	})
}

func TestRetriesEndAtTheExpirationOrWithTheRow(t *testing.T) {
	onBox(t, func(r *rig) {
		r.subscribe("brief", "OperationComplete", "Device.", retried, "NotifExpiration=12")
		row := r.subscribe("deleted", "OperationComplete", "Device.", retried)
		r.complete("k")
		r.expect("brief: Measure() k", "deleted: Measure() k")
		r.delete(row)
		time.Sleep(time.Hour)
		r.expect("brief: Measure() k")
	})
}

func TestControllerThatWasAwayGetsTheLatestValue(t *testing.T) {
	onBox(t, func(r *rig) {
		r.subscribe("v", "ValueChange", "Device.Test.Name")
		r.subscribe("op", "OperationComplete", "Device.Test.")
		r.service.Disconnected(acme)
		r.set("Device.Test.Name=1")
		r.complete("a")
		r.complete("b")
		r.set("Device.Test.Name=2")
		time.Sleep(time.Hour)
		r.expect()
		r.connect()
		r.expect("op: Measure() a", "op: Measure() b", "v: Name=2")
	})
}

func TestNotificationThatCouldNotBeSentIsKept(t *testing.T) {
	onBox(t, func(r *rig) {
		r.subscribe("v", "ValueChange", "Device.Test.Name")
		r.sendFails.Store(true)
		r.set("Device.Test.Name=1")
		r.sendFails.Store(false)
		time.Sleep(10 * time.Second)
		r.expect("v: Name=1")
	})
}

func TestNotificationTooLargeForTheBrokerHoldsUpNoOther(t *testing.T) {
	onBox(t, func(r *rig) {
		r.subscribe("v", "ValueChange", "Device.Test.Name", kept, retried)
		r.subscribe("op", "OperationComplete", "Device.")
		r.set("Device.Test.Name=" + strings.Repeat("x", brokerLimit+1))
		r.complete("k")
		r.expect("op: Measure() k")
	})
}

func TestSpreadingExpiresNoNotification(t *testing.T) {
	onBox(t, func(r *rig) {
		r.Policy.BootMax = 24 * time.Hour
		r.PollInterval = 24 * time.Hour
		r.subscribe("v", "ValueChange", "Device.Test.Level", retried, "NotifExpiration=1")
		r.expect()
		r.level.Store(1)
		r.service.BoxChanged()
		time.Sleep(25 * time.Hour)
		r.expect("v: Level=1")
	})
}

func TestNotifyDoesNotOvertakeAnAnswer(t *testing.T) {
	onBox(t, func(r *rig) {
		r.subscribe("v", "ValueChange", "Device.Test.Name")
		done := r.service.Serving(acme)
		r.set("Device.Test.Name=1")
		r.expect()
		done()
		r.expect("v: Name=1")

		r.service.Serving(acme)
		r.set("Device.Test.Name=2")
		time.Sleep(2 * time.Second)
		r.expect("v: Name=2")
	})
}

func TestFullQueueDropsOldValuesBeforeOutcomes(t *testing.T) {
	onBox(t, func(r *rig) {
		r.subscribe("op", "OperationComplete", "Device.")
		r.subscribe("v", "ValueChange", "Device.Test.Name,Device.Test.Level")
		r.service.Disconnected(acme)
		r.complete("first")
		r.set("Device.Test.Name=old")
		r.publish(1)
		for i := range 998 {
			r.complete(strconv.Itoa(i))
		}
		r.connect()
		taken := r.take()
		featuretest.Expect(r.T, "count", len(taken), 1000)
		featuretest.Expect(r.T, "the oldest", taken[0].String()+", "+taken[1].String(), "op: Measure() first, v: Level=1")
	})
}

func TestUnansweredOutcomeOutlastsAPowerCut(t *testing.T) {
	onBox(t, func(r *rig) {
		r.subscribe("op", "OperationComplete", "Device.", kept, retried)
		r.subscribe("event", "Event", "Device.Test.", kept, retried)
		r.subscribe("once", "OperationComplete", "Device.", kept)
		r.complete("k")
		r.service.Event(&wire.Event{ObjectPath: "Device.Test.", Name: "Done!", Params: wire.Params{{Name: "Code", Value: "0"}}})
		first := r.take()[0]
		r.powerCut(notify.Boot{})
		r.connect()
		again := r.expect("op: Measure() k", "event: Done! Code=0")
		featuretest.Expect(r.T, "msg_id", again[0].msgID, first.msgID)
		r.answer(again...)
		r.restart()
		r.expect()
	})
}

func TestNotificationExpiresWhileTheBoxIsOff(t *testing.T) {
	onBox(t, func(r *rig) {
		r.subscribe("op", "OperationComplete", "Device.", kept, retried, "NotifExpiration=600")
		r.complete("k")
		r.kill()
		time.Sleep(time.Hour)
		r.powerCut(notify.Boot{})
		r.connect()
		r.expect()
	})
}

func TestValueThatChangesEverySecondSparesTheFlash(t *testing.T) {
	onBox(t, func(r *rig) {
		r.subscribe("v", "ValueChange", "Device.Test.Level", kept, retried)
		anHour := func(isAnswered bool) func() {
			return func() {
				for range 3600 {
					r.publish(r.level.Load() + 1)
					if taken := r.take(); isAnswered {
						r.answer(taken...)
					}
					time.Sleep(time.Second)
				}
			}
		}
		featuretest.Expect(r.T, "writes while it is answered", r.writesDuring(anHour(true)), 0)
		featuretest.Expect(r.T, "writes while it is not", r.writesDuring(anHour(false)), 1)
		r.powerCut(notify.Boot{})
		r.connect()
		r.expect("v: Level=7200")
	})
}

func TestRowsThatNeverStopComingSpareTheFlash(t *testing.T) {
	onBox(t, func(r *rig) {
		r.subscribe("new", "ObjectCreation", "Device.Test.Port.", kept, retried)
		r.service.Disconnected(acme)
		writes := r.writesDuring(func() {
			for range 359 {
				r.ports.Add(1)
				time.Sleep(10 * time.Second)
			}
		})
		featuretest.Expect(r.T, "writes in an hour", writes, 8)
		r.service.Close()
		r.restart()
		featuretest.Expect(r.T, "notifications after an orderly stop", len(r.take()), 359)
	})
}
