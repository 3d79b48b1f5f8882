package notify_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/agent/internal/featuretest"
	"github.com/stbagent/stbagent/agent/usp/notify"
	"github.com/stbagent/stbagent/agent/usp/role"
)

const allIDs = role.SubscriptionTable + "*.ID"

func TestRowBelongsToTheControllerThatAddsIt(t *testing.T) {
	onBox(t, func(r *rig) {
		row := r.add(lab, role.SubscriptionTable)
		now := r.Sim.Now().UTC().Format(time.RFC3339)
		featuretest.Expect(r.T, "row", r.get(row+"Recipient", row+"ID", row+"CreationDate"), "Device.LocalAgent.Controller.2 cpe-1 "+now)
		featuretest.Expect(r.T, "recipient", r.service.Recipient(row), "Device.LocalAgent.Controller.2.")
		if _, err := r.Model.AddRow(r.T.Context(), role.SubscriptionTable); err == nil {
			r.T.Error("a row was made that has no recipient")
		}
	})
}

func TestIDIsUniqueForEachController(t *testing.T) {
	onBox(t, func(r *rig) {
		r.add(acme, role.SubscriptionTable, "ID=one")
		r.add(lab, role.SubscriptionTable, "ID=one")
		for _, id := range []string{"one", "", "cpe-9"} {
			if _, refusal := r.tryAdd(acme, role.SubscriptionTable, "ID="+id); refusal == nil {
				r.T.Errorf("the ID %q was taken", id)
			}
		}
	})
}

func TestReferenceListIsWrittenOnce(t *testing.T) {
	onBox(t, func(r *rig) {
		row := r.add(acme, role.SubscriptionTable, "Enable=true", "ID=late")
		r.set(row + "ReferenceList=Device.Test.Name")
		if r.trySet(r.as(acme), row+"ReferenceList=Device.Test.Level") == nil {
			r.T.Error("it was written again")
		}
		r.set("Device.Test.Name=a")
		r.expect("late: Name=a")
	})
}

func TestReferenceThatCanNeverFireIsRefused(t *testing.T) {
	onBox(t, func(r *rig) {
		for _, bad := range [][3]string{
			{"ValueChange", "Device.Test.Missing", "the data model has no Device.Test.Missing"},
			{"ValueChange", "Device.ForTheACS", "the data model has no"},
			{"ValueChange", "Device.Test.Name,Device.Test.Item.[Name=].", "path 2: expected"},
			{"ValueChange", "Device.Boot!", "does not apply"},
			{"ObjectCreation", "Device.Test.", "does not apply"},
			{"ObjectDeletion", "Device.Test.Name", "does not apply"},
			{"Event", "Device.Test.Measure()", "does not apply"},
			{"OperationComplete", "Device.Boot!", "does not apply"},
			{"ValueChange", strings.Repeat("Device.Test.Name,", 65), "at most 64"},
		} {
			_, refusal := r.tryAdd(acme, role.SubscriptionTable, "NotifType="+bad[0], "ReferenceList="+bad[1])
			if refusal == nil || !strings.Contains(fmt.Sprintf("%+v", *refusal), bad[2]) {
				r.T.Errorf("%q gives %v", bad, refusal)
			}
		}
	})
}

func TestOnlyPersistentRowsOutlastARestart(t *testing.T) {
	onBox(t, func(r *rig) {
		r.subscribe("a", "ValueChange", "Device.Test.Name")
		r.subscribe("b", "ValueChange", "Device.Test.Name", kept)
		r.subscribe("c", "ValueChange", "Device.Test.Name")
		featuretest.Expect(r.T, "writes", r.writesDuring(r.restart), 1)
		featuretest.Expect(r.T, "rows", r.get(allIDs), "b")
		r.set("Device.Test.Name=x")
		r.expect("b: Name=x")
	})
}

func TestRowThatTheFlashKeepsHasEndedAllTheSame(t *testing.T) {
	onBox(t, func(r *rig) {
		r.subscribe("volatile", "ValueChange", "Device.Test.Level")
		r.subscribe("brief", "ValueChange", "Device.Test.Level", kept, "TimeToLive=60")
		r.flashOff.Store(true)
		r.restart()
		r.publish(1)
		r.expect("brief: Level=1")
		time.Sleep(time.Minute)
		r.publish(2)
		r.expect()
	})
}

func TestTimeToLiveCountsFromCreationOverAReboot(t *testing.T) {
	onBox(t, func(r *rig) {
		r.add(acme, role.SubscriptionTable, "ID=disabled", "TimeToLive=3600", kept)
		time.Sleep(30 * time.Minute)
		r.powerCut(notify.Boot{})
		time.Sleep(30*time.Minute - time.Second)
		featuretest.Expect(r.T, "before", r.get(allIDs), "disabled")
		time.Sleep(time.Second)
		featuretest.Expect(r.T, "after", r.get(allIDs), "")
	})
}

func TestTimeToLiveWithoutAClockEndsAtAReboot(t *testing.T) {
	onBox(t, func(r *rig) {
		r.Sim.SetClock(time.Unix(0, 0), false)
		r.add(acme, role.SubscriptionTable, "ID=a", "TimeToLive=3600", kept)
		r.restart()
		featuretest.Expect(r.T, "after a restart", r.get(allIDs), "a")
		r.powerCut(notify.Boot{})
		featuretest.Expect(r.T, "after a reboot", r.get(allIDs), "")
	})
}

func TestRowsAndNotificationsGoWithTheirController(t *testing.T) {
	onBox(t, func(r *rig) {
		r.subscribe("acme", "OperationComplete", "Device.", kept, retried)
		r.add(lab, role.SubscriptionTable, "ID=lab", kept)
		r.complete("lost")
		both := r.controllers
		r.controllers = both[1:]
		r.restart()
		featuretest.Expect(r.T, "rows", r.get(allIDs), "lab")
		r.controllers = both
		r.restart()
		r.expect("self::acme: on board 00AB12/Box 1/SN1")
	})
}
