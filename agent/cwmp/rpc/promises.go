package rpc

import (
	"context"
	"time"

	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/platform"
)

// Promises serves the RPCs that are carried out after the session. Each is on
// flash before it is acknowledged, but a flash that fails bars no reboot or reset.
type Promises struct {
	Events *event.Queue
	Clock  platform.Clock
	Hooks  *platform.Hooks
}

// Methods lists the RPCs.
func (p Promises) Methods() []Method {
	reboot, reset := Handle(p.reboot), Handle(p.factoryReset)
	reboot.Unlisted, reset.Unlisted = len(p.Hooks.Reboot) == 0, len(p.Hooks.FactoryReset) == 0
	return []Method{reboot, reset, Handle(p.scheduleInform)}
}

func (p Promises) reboot(_ context.Context, r *soap.Reboot) (*soap.RebootResponse, error) {
	if len(p.Hooks.Reboot) == 0 {
		return nil, soap.Faultf(soap.RequestDenied, "this box has no hooks.reboot")
	}
	if err := checkKey("CommandKey", r.CommandKey); err != nil {
		return nil, err
	}
	_ = p.Events.Promise(event.Reboot, r.CommandKey) // The status shows a failed write.
	return &soap.RebootResponse{}, nil
}

func (p Promises) factoryReset(context.Context, *soap.FactoryReset) (*soap.FactoryResetResponse, error) {
	if len(p.Hooks.FactoryReset) == 0 {
		return nil, soap.Faultf(soap.RequestDenied, "this box has no hooks.factory_reset")
	}
	_ = p.Events.Promise(event.FactoryReset) // The status shows a failed write.
	return &soap.FactoryResetResponse{}, nil
}

func (p Promises) scheduleInform(_ context.Context, r *soap.ScheduleInform) (*soap.ScheduleInformResponse, error) {
	if r.DelaySeconds == 0 {
		return nil, soap.Faultf(soap.InvalidArguments, "DelaySeconds must be above zero")
	}
	if err := checkKey("CommandKey", r.CommandKey); err != nil {
		return nil, err
	}
	return &soap.ScheduleInformResponse{}, p.Events.Schedule(r.CommandKey, time.Duration(r.DelaySeconds)*time.Second, p.Clock)
}
