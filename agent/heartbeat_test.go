package agent_test

import (
	"context"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/lab/acstest"
)

func TestHeartbeat(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		const policy, phase = server + "HeartbeatPolicy.", "2000-01-01T00:00:00Z"
		r.register(notifyAt(1, server+"UpgradesManaged"), set(policy+"Enable", "true", policy+"ReportingInterval", "60", policy+"InitiationTime", phase,
			server+"PeriodicInformEnable", "true", server+"PeriodicInformInterval", "120", server+"PeriodicInformTime", phase))
		r.setLocally(server+"UpgradesManaged", "true")
		if _, listed := r.next("14 HEARTBEAT").Value(server + "UpgradesManaged"); listed {
			t.Error("a heartbeat carried a value change")
		}
		r.next("14 HEARTBEAT")
		r.next("2 PERIODIC", "4 VALUE CHANGE")

		r.acs.Fail(acstest.Failure{Status: 500})
		r.next("14 HEARTBEAT")
		if r.next("14 HEARTBEAT").Inform.RetryCount != 1 {
			t.Error("the heartbeat was not retried")
		}

		r.acs.Fail(acstest.Failure{Status: 503, RetryAfter: 3 * time.Minute})
		r.must(r.RaiseEvent("A"))
		r.next("X 00AB12 A")
		retried := r.next("2 PERIODIC", "X 00AB12 A")
		within(t, "the heartbeat that waited", r.next("14 HEARTBEAT").Time.Sub(retried.Time), 0, 0)
	})
}

func TestFailedHeartbeatGivesWayAndBacksOff(t *testing.T) {
	virtual(t, func(_ *testing.T, r *rig) {
		r.config.Heartbeat.Enable = true
		r.register()
		r.acs.Fail(slices.Repeat([]acstest.Failure{{Status: 500}}, 5)...)
		r.next("14 HEARTBEAT")
		r.box.SetAddress(netip.MustParseAddr("192.0.2.9"))
		r.next("4 VALUE CHANGE")
		r.quiet(10*time.Second - 1)
	})
}

func TestNoHeartbeatBeforeBootOrOnAnOlderVersion(t *testing.T) {
	virtual(t, func(_ *testing.T, r *rig) {
		r.config.Heartbeat.Enable, r.config.Jitter.BootMin, r.config.Jitter.BootMax = true, time.Hour, time.Hour
		r.register()
		r.powerCut()
		r.next("1 BOOT")
		r.config.ACS.Version = soap.V12
		r.start()
		r.quiet(3 * time.Hour)
	})
}

// pastHeartbeats passes over heartbeats, and returns the first session of another kind within an hour.
func (r *rig) pastHeartbeats() acstest.Session {
	r.t.Helper()
	for deadline := time.Now().Add(time.Hour); time.Now().Before(deadline); {
		if session := r.acs.Next(r.t); !slices.Contains(session.Events(), "14 HEARTBEAT") {
			return session
		}
	}
	r.t.Fatal("an hour of nothing but heartbeats")
	return acstest.Session{}
}

func TestHeartbeatsDoNotPutOffANotificationForEver(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.config.Heartbeat.Enable = true
		ended := r.register(set(server+"DefaultActiveNotificationThrottle", "600")).Time
		r.setLocally(info+"ProvisioningCode", "local")
		within(t, "the throttled session", r.pastHeartbeats().Time.Sub(ended), 600*time.Second, 600*time.Second)
	})
}

func TestHeartbeatsDoNotUndoTheBackoffOfARefusedTransferComplete(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.config.Heartbeat.Enable, r.config.Transfers.Upload.LogFiles = true, []string{"/nonexistent/log"}
		r.acs.Fail(slices.Repeat([]acstest.Failure{{TransferCompleteFault: soap.ACSInternalError}}, 200)...)
		r.register(&soap.Upload{FileType: "4 Vendor Log File 1", URL: "http://192.0.2.3/", DelaySeconds: 1})
		// Twelve heartbeats, a session after each, and the table's nine repeats.
		if time.Sleep(time.Hour); len(r.sessions()) > 2+12+12+9 {
			t.Errorf("%d sessions", len(r.sessions()))
		}
	})
}

func TestHeartbeatThatFallsDueDuringAnotherIsDropped(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.config.Heartbeat.Enable = true
		slow := &datamodel.Writer{Volatile: true, Apply: func(context.Context, []datamodel.Change) error {
			time.Sleep(r.config.Heartbeat.Interval + time.Second)
			return nil
		}}
		r.parts = append(r.parts, func(o *datamodel.Object) { o.Live("X_00AB12_Slow", datamodel.Spec{}, "", slow) })
		r.register()
		r.acs.Queue(set("Device.X_00AB12_Slow", ""))
		first := r.next("14 HEARTBEAT").Time
		within(t, "the next heartbeat", r.next("14 HEARTBEAT").Time.Sub(first), 10*time.Minute, 10*time.Minute)
	})
}
