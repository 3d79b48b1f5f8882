package agent_test

import (
	"strings"
	"testing"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/sim"
)

func TestInstallHookNeedsAnInstaller(t *testing.T) {
	config := agent.DefaultConfig()
	config.ACS.URL = "http://127.0.0.1/"
	config.Device.Manufacturer, config.Device.OUI, config.Device.ProductClass = "Acme", "00AB12", "Box"
	config.Hooks.InstallFirmware = platform.Command{"install"}
	config.Transfers.Firmware.Verify = "installer"
	_, err := agent.New(t.Context(), &config, agent.Deps{Box: sim.New("SN1"), Store: state.InMemory()})
	if err == nil || !strings.Contains(err.Error(), "Deps.Installer") {
		t.Errorf("got %v", err)
	}
}
