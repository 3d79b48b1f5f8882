package agent_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/lab/acstest"
)

func TestActiveNotificationAndThrottle(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		path, tune := r.channel()
		ended := r.register(notifyAt(2, path), set(server+"DefaultActiveNotificationThrottle", "300")).Time
		for _, tuned := range []string{"2", "1"} {
			tune(tuned)
			time.Sleep(15 * time.Second)
		}
		session := r.next("4 VALUE CHANGE")
		within(t, "the throttled session", session.Time.Sub(ended), 300*time.Second, 300*time.Second)
		if value, _ := session.Value(path); value != "1" {
			t.Errorf("a value that flipped back was reported as %q", value)
		}
		r.call(set(info+"ProvisioningCode", "by the ACS"))
		r.quiet(time.Hour)
		r.setLocally(info+"ProvisioningCode", "local")
		r.next("4 VALUE CHANGE")
	})
}

func TestTheACSsOwnWritesAreNoChange(t *testing.T) {
	virtual(t, func(_ *testing.T, r *rig) {
		r.parts = []datamodel.Part{extras}
		keyed := set(server+"HTTPConnectionRequestEnable", "false")
		keyed.ParameterKey = "new"
		r.register(notifyAt(2, "Device.Users."), keyed, &soap.AddObject{ObjectName: "Device.Users.User.", ParameterKey: "newer"})
		r.quiet(time.Hour)
		r.call()
	})
}

func TestChangingValueKeepsToTheRetryTable(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.parts = append(r.parts, func(o *datamodel.Object) { o.String("X_00AB12_Clock", fmt.Sprint(time.Now().Unix())) })
		r.register(notifyAt(2, "Device.X_00AB12_Clock"))
		r.locked(func() { r.dialErr = syscall.ECONNREFUSED })
		// The table allows nine retries in an hour.
		if time.Sleep(time.Hour); len(r.sessions()) > 1+1+9 {
			t.Errorf("%d sessions", len(r.sessions()))
		}
	})
}

func TestChangeBeforeTheACSIsReachedIsReported(t *testing.T) {
	for _, root := range []objects.Root{objects.Device2, objects.Device1} {
		virtual(t, func(t *testing.T, r *rig) {
			r.config.DataModel.Root = root
			r.register(notifyAt(1, server), notifyAt(1, "Device.LAN.SubnetMask"))
			r.powerCut()
			r.next("1 BOOT")

			r.locked(func() { r.dialErr = syscall.ENETUNREACH })
			r.powerCut()
			time.Sleep(time.Minute)
			r.setLocally(server+"UpgradesManaged", "true")
			r.locked(func() { r.dialErr = nil })
			if value, _ := r.next("1 BOOT", "4 VALUE CHANGE").Value(server + "UpgradesManaged"); value != "true" {
				t.Errorf("%v: reported %q", root, value)
			}
		})
	}
}

// channel adds a parameter, and returns what changes it. It cannot be read while it is empty.
func (r *rig) channel() (path string, tune func(string)) {
	channel := "1"
	read := func() (value string, err error) {
		if r.locked(func() { value = channel }); value == "" {
			err = errors.New("no answer")
		}
		return value, err
	}
	r.parts = append(r.parts, func(o *datamodel.Object) {
		datamodel.Group(o, read, func(value string) { o.String("X_00AB12_Channel", value) })
	})
	return "Device.X_00AB12_Channel", func(tuned string) { r.locked(func() { channel = tuned }) }
}

func TestChangeThatCannotBeReadForTheInformIsReportedLater(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		path, tune := r.channel()
		r.register(notifyAt(2, path), set(server+"DefaultActiveNotificationThrottle", "300"))
		tune("2")
		time.Sleep(time.Minute)
		tune("")
		r.call()
		tune("2")
		if value, _ := r.next("4 VALUE CHANGE").Value(path); value != "2" {
			t.Errorf("reported %q", value)
		}
		r.quiet(time.Hour)
	})
}

func TestPassiveChangeOpensNoSessionAfterARestart(t *testing.T) {
	virtual(t, func(_ *testing.T, r *rig) {
		r.register(notifyAt(1, server+"UpgradesManaged"))
		r.setLocally(server+"UpgradesManaged", "true")
		r.start()
		time.Sleep(time.Hour)
		r.must(r.Inform())
		r.next("4 VALUE CHANGE", "X 00AB12 Inform")
	})
}

func TestChangingValueKeepsToTheRetryTableOfANewACS(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.parts = append(r.parts, func(o *datamodel.Object) { o.String("X_00AB12_Clock", fmt.Sprint(time.Now().Unix())) })
		r.acs.Fail(acstest.Failure{})
		r.acs.Fail(slices.Repeat([]acstest.Failure{{Status: 500}}, 400)...)
		r.acs.Queue(notifyAt(2, "Device.X_00AB12_Clock"), set(server+"URL", r.config.ACS.URL+"/new"))
		r.start()
		if time.Sleep(time.Hour); len(r.sessions()) > 1+1+9 {
			t.Errorf("%d sessions", len(r.sessions()))
		}
	})
}

func TestActiveChangeDuringARetriedSessionIsReported(t *testing.T) {
	virtual(t, func(_ *testing.T, r *rig) {
		var passive, active atomic.Uint32
		turn := func(counter *atomic.Uint32) *datamodel.Writer {
			return &datamodel.Writer{Volatile: true, Apply: func(context.Context, []datamodel.Change) error { counter.Add(1); return nil }}
		}
		r.parts = append(r.parts, func(o *datamodel.Object) {
			o.Uint("X_00AB12_Passive", passive.Load())
			o.Uint("X_00AB12_Active", active.Load())
			o.Live("X_00AB12_TurnPassive", datamodel.Spec{}, "", turn(&passive))
			o.Live("X_00AB12_TurnActive", datamodel.Spec{}, "", turn(&active))
		})
		r.acs.Fail(acstest.Failure{Status: 500})
		r.register(notifyAt(1, "Device.X_00AB12_Passive"), set("Device.X_00AB12_TurnPassive", ""),
			notifyAt(2, "Device.X_00AB12_Active"), set("Device.X_00AB12_TurnActive", ""), notifyAt(1, server+"URL"))
		r.next("0 BOOTSTRAP", "1 BOOT")
		r.next("4 VALUE CHANGE")
	})
}
