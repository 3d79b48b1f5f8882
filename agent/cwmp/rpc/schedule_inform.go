package rpc

import (
	"context"
	"time"

	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/platform"
)

// ScheduleInform is the RPC of that name (TR-069 A.4.1.2).
func ScheduleInform(events *event.Queue, clock platform.Clock) Method {
	return Handle(func(_ context.Context, r *soap.ScheduleInform) (*soap.ScheduleInformResponse, error) {
		if r.DelaySeconds == 0 {
			return nil, soap.Faultf(soap.InvalidArguments, "DelaySeconds must be above zero")
		}
		if err := checkKey("CommandKey", r.CommandKey); err != nil {
			return nil, err
		}
		return &soap.ScheduleInformResponse{}, events.Schedule(r.CommandKey, time.Duration(r.DelaySeconds)*time.Second, clock)
	})
}
