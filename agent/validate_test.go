package agent_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/agent/objects/declared"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/platform/sim"
)

func smallestValidConfig() agent.Config {
	config := agent.DefaultConfig()
	config.ACS.URL = "https://acs.example.net/cwmp"
	config.Device.Manufacturer = "Acme"
	config.Device.OUI = "00AB12"
	config.Device.ProductClass = "Box"
	return config
}

func TestNewRefusesAnInvalidConfig(t *testing.T) {
	for want, spoil := range map[string]func(*agent.Config){
		"acs.url: expected an http or https URL":               func(c *agent.Config) { c.ACS.URL = "ftp://nonsense" },
		"acs.cwmp_version: ":                                   func(c *agent.Config) { c.ACS.Version = 99 },
		"device.oui: expected six hex digits":                  func(c *agent.Config) { c.Device.OUI = "not an oui" },
		"device.oui: expected it to be written as 00AB12":      func(c *agent.Config) { c.Device.OUI = "00:ab:12" },
		"device.manufacturer: is required":                     func(c *agent.Config) { c.Device.Manufacturer = "" },
		"notifications.poll_interval: expected at least 100ms": func(c *agent.Config) { c.Notifications.PollInterval = 0 },
		"jitter.boot_max: expected at least 0s":                func(c *agent.Config) { c.Jitter.BootMax = -time.Second },
		"jitter.wakeup_max: expected at most 24h":              func(c *agent.Config) { c.Jitter.WakeupMax = new(25 * time.Hour) },
		"jitter.boot_min (1m0s) must not exceed":               func(c *agent.Config) { c.Jitter.BootMin = time.Minute },
		"retry.multiplier: expected a whole number from 1000":  func(c *agent.Config) { c.Retry.Multiplier = 2 },
		"firmware.verify: expected one of":                     func(c *agent.Config) { c.Transfers.Firmware.Verify = "none" },
		"firmware.public_key: ":                                func(c *agent.Config) { c.Transfers.Firmware.PublicKey = "not a key" },
		"vendor.write_hooks[0].command: is required":           func(c *agent.Config) { c.Vendor.WriteHooks = []declared.WriteHook{{Path: "Device."}} },
	} {
		config := smallestValidConfig()
		spoil(&config)
		_, err := agent.New(t.Context(), &config, agent.Deps{Box: sim.New("SN1"), Store: state.InMemory()})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v\nwant only %s", err, want)
		}
	}
}

func TestValidateReadsNoKeyFile(t *testing.T) {
	config := smallestValidConfig()
	config.Transfers.Firmware.PublicKey = filepath.Join(t.TempDir(), "absent.pub")
	if err := config.Validate(); err != nil || config.Transfers.Firmware.PublicKey == "" {
		t.Errorf("got %v and the key %q", err, config.Transfers.Firmware.PublicKey)
	}
}

func BenchmarkValidateConfig(b *testing.B) {
	config := smallestValidConfig()
	for b.Loop() {
		if err := config.Validate(); err != nil {
			b.Fatal(err)
		}
	}
}
