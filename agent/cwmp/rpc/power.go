package rpc

import (
	"context"

	"github.com/stbagent/stbagent/agent/power"
	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// Power lists Reboot and FactoryReset, which are carried out after the session.
func Power(service *power.Service) []Method {
	reboot := Handle(func(_ context.Context, r *soap.Reboot) (*soap.RebootResponse, error) {
		if err := checkKey("CommandKey", r.CommandKey); err != nil {
			return nil, err
		}
		return &soap.RebootResponse{}, service.Reboot(r.CommandKey)
	})
	reboot.Unlisted = service.CheckReboot() != nil
	reset := Handle(func(context.Context, *soap.FactoryReset) (*soap.FactoryResetResponse, error) {
		return &soap.FactoryResetResponse{}, service.FactoryReset()
	})
	reset.Unlisted = service.CheckFactoryReset() != nil
	return []Method{reboot, reset}
}
