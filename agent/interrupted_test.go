package agent_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// stallingRequest returns a request that keeps its session open until the agent stops.
func (r *rig) stallingRequest() soap.Message {
	stall := &datamodel.Writer{Volatile: true, Apply: func(ctx context.Context, _ []datamodel.Change) error {
		<-ctx.Done()
		return ctx.Err()
	}}
	r.parts = append(r.parts, func(o *datamodel.Object) { o.Live("X_00AB12_Stall", datamodel.Spec{}, "", stall) })
	return set("Device.X_00AB12_Stall", "")
}

// killAndStart restarts the agent without what it would save at exit.
func (r *rig) killAndStart() {
	kept := r.savedState()
	r.stop()
	r.flash = kept
	r.start()
}

func (r *rig) expectRetry(events ...string) {
	r.t.Helper()
	r.acs.Next(r.t) // The ACS gives up the session that was cut.
	if session := r.next(events...); session.Inform.RetryCount != 1 {
		r.t.Errorf("retry count %d", session.Inform.RetryCount)
	}
	r.killAndStart()
	r.quiet(30 * time.Minute)
}

func TestInterruptedFirstSessionIsRetried(t *testing.T) {
	for name, cut := range map[string]struct {
		restart func(*rig)
		events  []string
	}{
		"stop":      {(*rig).start, nil},
		"kill":      {(*rig).killAndStart, nil},
		"power cut": {(*rig).powerCut, []string{"1 BOOT"}},
	} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(_ *testing.T, r *rig) {
				r.acs.Queue(r.stallingRequest())
				r.start()
				synctest.Wait()
				cut.restart(r)
				r.expectRetry(cut.events...)
			})
		})
	}
}

func TestInterruptedPeriodicSessionIsRetried(t *testing.T) {
	for name, cut := range map[string]struct {
		restart func(*rig)
		code    string
	}{
		"stop":                {(*rig).start, "same"},
		"kill after a change": {(*rig).killAndStart, "other"},
	} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(t *testing.T, r *rig) {
				r.config.Periodic.Enable = true
				stall := r.stallingRequest()
				same := set(info+"ProvisioningCode", "same", server+"Password", "same")
				r.register(same)
				r.next("2 PERIODIC")
				writes := r.written()
				r.acs.Queue(same)
				if r.next("2 PERIODIC"); r.written() != writes {
					t.Error("a periodic session that changed nothing wrote the flash")
				}
				r.acs.Queue(set(info+"ProvisioningCode", cut.code), stall)
				time.Sleep(time.Hour + time.Second)
				cut.restart(r)
				r.expectRetry()
			})
		})
	}
}

func TestConnectionRequestDoesNotEndTheHoldBeforeAReboot(t *testing.T) {
	virtual(t, func(_ *testing.T, r *rig) {
		url, _ := r.register(set(server+"ConnectionRequestPassword", "ring"), &soap.Reboot{}).Value(server + "ConnectionRequestURL")
		r.requestConnection(url)
		r.next("6 CONNECTION REQUEST")
		r.must(r.RaiseEvent("A"))
		r.quiet(59 * time.Second)
		r.powerCut()
		r.next("1 BOOT", "X 00AB12 A", "M Reboot")
	})
}
