package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/agent/cwmp/management"
	"github.com/stbagent/stbagent/configs"
	"github.com/stbagent/stbagent/cwmpclient"
	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/hook"
	"github.com/stbagent/stbagent/platform/linux"
	"github.com/stbagent/stbagent/platform/sim"
)

const simulatedSerial = "SIM0000001"

// boxDeps wires up the platform that the file names.
func boxDeps(file *configs.File) (deps agent.Deps, err error) {
	host := linux.New(file.Linux(), hook.Exec{})
	deps = agent.Deps{
		Dial: host.Dial, Listen: host.Listen, ListenPacket: host.ListenPacket, Resolver: host.Resolver(),
		Files: os.DirFS(file.Platform.Linux.Root.Path("/")), Version: version,
	}
	if file.Platform.Kind == configs.KindSimulated {
		box := sim.New(cmp.Or(file.Agent.Device.Serial, simulatedSerial))
		deps.Box, deps.System, deps.Media = box, sim.NewSystem(box), box.Media()
	} else {
		deps.Box, deps.System, deps.Media = host, linux.NewSystem(host), linux.NewMedia(file.Platform.Linux.Root)
	}
	trust, err := loadTrust(file.Agent.ACS, deps.Box)
	if err != nil {
		return deps, err
	}
	deps.TLS = trust.Config
	deps.SignedDownloadTLS = trust.SignedDownloadConfig
	return deps, nil
}

func loadTrust(acs management.ACS, clock platform.Clock) (*cwmpclient.Trust, error) {
	options := cwmpclient.TrustOptions{Legacy: acs.LegacyTLS, Clock: clock}
	for _, file := range []struct {
		key, path string
		content   *[]byte
	}{
		{"acs.ca_file", acs.CAFile, &options.CA},
		{"acs.cert_file", acs.CertFile, &options.Certificate},
		{"acs.key_file", acs.KeyFile, &options.Key},
	} {
		if file.path == "" {
			continue
		}
		var err error
		if *file.content, err = os.ReadFile(file.path); err != nil {
			return nil, fmt.Errorf("%s: %w", file.key, err)
		}
		// An empty CA file would otherwise mean the system's roots.
		if len(*file.content) == 0 {
			return nil, fmt.Errorf("%s: %s is empty; expected PEM", file.key, file.path)
		}
	}
	trust, err := cwmpclient.NewTrust(options)
	if err != nil {
		return nil, fmt.Errorf("acs.ca_file, acs.cert_file or acs.key_file: %w", err)
	}
	return trust, nil
}
