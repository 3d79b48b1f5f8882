package main

import (
	"cmp"
	"io"
	"log"
	"os"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/configs"
	"github.com/stbagent/stbagent/platform/hook"
	"github.com/stbagent/stbagent/platform/linux"
	"github.com/stbagent/stbagent/platform/sim"
)

const simulatedSerial = "SIM0000001"

// boxDeps wires up the platform that the file names.
func boxDeps(file *configs.File) agent.Deps {
	// Only net/http uses the standard logger. It prints whatever a server sends
	// outside a response, which may echo a token.
	log.SetOutput(io.Discard)
	host := linux.New(file.Linux(), hook.Exec{})
	deps := agent.Deps{
		Dial: host.Dial, Listen: host.Listen, ListenPacket: host.ListenPacket, Resolver: host.Resolver(),
		Files: os.DirFS(file.Platform.Linux.Root.Path("/")), Version: version,
	}
	if file.Platform.Kind == configs.KindSimulated {
		box := sim.New(cmp.Or(file.Agent.Device.Serial, simulatedSerial))
		deps.Box = box
		deps.System = sim.NewSystem(box)
		deps.Media = box.Media()
	} else {
		deps.Box = host
		deps.System = linux.NewSystem(host)
		deps.Media = linux.NewMedia(file.Platform.Linux.Root)
	}
	return deps
}
