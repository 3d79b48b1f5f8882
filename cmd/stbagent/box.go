package main

import (
	"io"
	"log"
	"os"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/configs"
	"github.com/stbagent/stbagent/platform/hook"
	"github.com/stbagent/stbagent/platform/linux"
)

// boxDeps wires up the platform that the file names, and the features.
func boxDeps(file *configs.File, wirings []wiring) (deps agent.Deps, err error) {
	// Only net/http uses the standard logger. It prints whatever a server sends
	// outside a response, which may echo a token.
	log.SetOutput(io.Discard)
	host := linux.New(file.Linux(), hook.Exec{})
	deps = agent.Deps{
		Box: host, System: linux.NewSystem(host), Media: linux.NewMedia(file.Platform.Linux.Root),
		Dial: host.Dial, Listen: host.Listen, ListenPacket: host.ListenPacket, Resolver: host.Resolver(), Lookup: host.LookupNetIP,
		Files: os.DirFS(file.Platform.Linux.Root.Path("/")), Installer: hook.Detached{}, Version: version,
	}
	for _, each := range wirings {
		if each.construct != nil {
			deps.Features = append(deps.Features, each.construct)
		}
		if each.replaceBox != nil {
			if err := each.replaceBox(file, &deps); err != nil {
				return deps, err
			}
		}
	}
	return deps, nil
}
