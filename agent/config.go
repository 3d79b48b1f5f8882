package agent

import (
	"time"

	"github.com/stbagent/stbagent/agent/cwmp/connectionrequest"
	"github.com/stbagent/stbagent/agent/cwmp/management"
	"github.com/stbagent/stbagent/agent/objects/declared"
	"github.com/stbagent/stbagent/agent/objects/tr135"
	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/platform"
)

// Config is an agent's factory settings. Agents only read it, so a fleet can
// share one.
type Config struct {
	management.Config `key:",inline"`

	ConnectionRequests connectionrequest.Config `key:",inline"`
	Transfers          transfer.Config          `key:",inline"`
	Hooks              platform.Hooks           `key:"hooks"`
	Notifications      Notifications            `key:"notifications"`
	STBService         tr135.Config             `key:"stb_service"`
	Vendor             declared.Config          `key:"vendor"`
	DownloadDir        string                   `key:"download_dir"`

	// WaitForReady is the longest that the boot delay waits for Agent.Ready. In a
	// file it is control.wait_for_ready.
	WaitForReady time.Duration
}

// Notifications sets how changed values are found.
type Notifications struct {
	// PollInterval applies only while the ACS has turned on active notification.
	PollInterval time.Duration `key:"poll_interval" min:"100ms" max:"24h"`
}

// DefaultConfig lacks only ACS.URL and Device's Manufacturer, OUI and ProductClass.
func DefaultConfig() Config {
	return Config{
		Config:             management.DefaultConfig(),
		ConnectionRequests: connectionrequest.DefaultConfig(),
		Transfers:          transfer.DefaultConfig(),
		Vendor:             declared.DefaultConfig(),
		Notifications:      Notifications{PollInterval: 10 * time.Second},
	}
}
