package agent

import (
	"github.com/stbagent/stbagent/agent/outbound"
	"github.com/stbagent/stbagent/agent/telemetry"
)

func (a *Agent) newTelemetry(config *telemetry.Config, client *outbound.Client) (*telemetry.Service, error) {
	return telemetry.New(config, telemetry.Deps{
		Model: a.model, Root: a.config.DataModel.Root, Store: a.deps.Store, Box: a.deps.Box,
		OUI: string(a.config.Device.OUI), ProductClass: a.config.Device.ProductClass, Serial: a.serial,
		Client: client, Dial: a.deps.Dial, Jitter: a.server.Jitter, Seed: a.deps.Seed, Log: a.log,
	})
}
