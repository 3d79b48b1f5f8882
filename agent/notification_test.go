package agent_test

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/cwmpclient/soap"
)

func TestActiveNotificationAndThrottle(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		const path = "Device.X_00AB12_Channel"
		channel := "1"
		r.parts = append(r.parts, func(o *datamodel.Object) { r.locked(func() { o.String("X_00AB12_Channel", channel) }) })
		ended := r.register(notifyAt(2, path), set(server+"DefaultActiveNotificationThrottle", "300")).Time
		for _, tuned := range []string{"2", "1"} {
			r.locked(func() { channel = tuned })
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
