package linux

import (
	"sync"
	"sync/atomic"

	"github.com/stbagent/stbagent/platform"
)

// Config is the parts of the configuration file that a Box reads.
type Config struct {
	Platform PlatformConfig
	Identity IdentityConfig
	Device   DeviceConfig
}

// DefaultConfig suits an ordinary board.
func DefaultConfig() Config {
	return Config{Platform: DefaultPlatformConfig(), Identity: DefaultIdentityConfig()}
}

// PlatformConfig goes inline in the section "platform".
type PlatformConfig struct {
	Root Root `key:"root"`
	// Interface gives the box's IP address, in place of the route to the ACS.
	Interface  string     `key:"interface"`
	ClockTrust ClockTrust `key:"clock_trust" oneof:"date,set"`
	// ClockSetFile is made by the box's own software once it has set the clock.
	ClockSetFile string `key:"clock_set_file"`
	// NameServers replace those of /etc/resolv.conf, which Android lacks.
	NameServers []NameServer `key:"name_servers"`
}

// DefaultPlatformConfig reads the running system.
func DefaultPlatformConfig() PlatformConfig {
	return PlatformConfig{Root: "/", ClockTrust: TrustDate}
}

// Box implements platform.Box.
type Box struct {
	config Config
	root   Root
	runner platform.Runner

	// keepsFamilyValues makes the sources give what isFamilyValue refuses, for Fingerprint.
	keepsFamilyValues bool

	// hardware is read once, because some of its sources are slow and none changes.
	hardware func() platform.Description

	clockWasSet atomic.Bool
	// serverFailures counts failed DNS exchanges, and so picks the name server.
	serverFailures atomic.Uint32
}

var (
	_ platform.Box                  = (*Box)(nil)
	_ platform.ClockSetReporter     = (*Box)(nil)
	_ platform.SharedSerialReporter = (*Box)(nil)
)

// New reads nothing yet. The runner runs the commands among the identity sources.
func New(config Config, runner platform.Runner) *Box {
	b := &Box{config: config, root: config.Platform.Root, runner: runner}
	b.hardware = sync.OnceValue(b.describeHardware)
	return b
}

// BootID implements platform.Box.
func (b *Box) BootID() string {
	id, _ := b.root.Text("/proc/sys/kernel/random/boot_id")
	return id
}
