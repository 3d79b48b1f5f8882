//go:build !omit_simulator

package main

import (
	"cmp"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/configs"
	"github.com/stbagent/stbagent/platform/sim"
)

const simulatedSerial = "SIM0000001"

func (thisBuild) simulator() wiring {
	return wiring{name: "simulator", replaceBox: func(file *configs.File, deps *agent.Deps) error {
		if file.Platform.Kind == configs.KindSimulated {
			box := sim.New(cmp.Or(file.Agent.Device.Serial, simulatedSerial))
			deps.Box = box
			deps.System = sim.NewSystem(box)
			deps.Media = box.Media()
		}
		return nil
	}}
}
