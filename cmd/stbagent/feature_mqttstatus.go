//go:build !omit_mqttstatus

package main

import (
	"github.com/stbagent/stbagent/agent/mqttstatus"
	"github.com/stbagent/stbagent/configs"
)

func (thisBuild) mqttStatus() wiring {
	config := new(mqttstatus.DefaultConfig())
	return wiring{
		name:      "mqttstatus",
		sections:  []configs.Section{configs.Optional("status", config)},
		construct: mqttstatus.New(config),
		check:     config.Warn,
	}
}
