package agent_test

import (
	"net/netip"
	"slices"
	"testing"
	"time"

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
