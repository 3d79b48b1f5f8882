package mqttstatus

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/internal/configschema"
	"github.com/stbagent/stbagent/internal/mqtt"
)

const maxGroups = 16

// Config is the section `status`. Without brokers nothing runs.
type Config struct {
	Brokers []mqtt.Broker `key:"brokers"`
	// Username defaults to the box's ID if there is a password.
	Username string `key:"username"`
	Password string `key:"password" secret:"true"`
	// CAFile replaces the system's roots.
	CAFile   string `key:"ca_file"`
	CertFile string `key:"cert_file"`
	KeyFile  string `key:"key_file"`
	// Groups maps the last level of a topic to parameter paths. If there are
	// none, "device" and "signal" are published.
	Groups map[string][]string `key:"groups"`
	// Interval is how often the values are read. They are sent only if they changed.
	Interval time.Duration `key:"interval" min:"1s" max:"24h"`
	// MinInterval is the least time between readings, however often the player publishes.
	MinInterval time.Duration `key:"min_interval" max:"24h"`
	// KeepAlive times 1.5 is how long a broker takes to notice a power cut.
	KeepAlive time.Duration `key:"keep_alive" min:"5s" max:"18h"`
}

// DefaultConfig is off.
func DefaultConfig() Config {
	return Config{Interval: time.Minute, MinInterval: 5 * time.Second, KeepAlive: time.Minute}
}

// checkLimits applies a file's limits to a Config that a program has filled in.
func (c *Config) checkLimits() error {
	return configschema.Of(reflect.TypeFor[Config]()).Err("status", reflect.ValueOf(c).Elem())
}

// Validate checks what no single field can show.
func (c Config) Validate() error {
	if err := mqtt.CheckDistinct(c.Brokers); err != nil {
		return fmt.Errorf("brokers: %w", err)
	}
	if (c.CertFile == "") != (c.KeyFile == "") {
		return errors.New("cert_file and key_file go together")
	}
	if len(c.Groups) > maxGroups {
		return fmt.Errorf("groups: at most %d are allowed", maxGroups)
	}
	for name, paths := range c.Groups {
		if !isGroupName(name) {
			return fmt.Errorf("groups: %q cannot name a group; use up to 64 letters, digits, - and _, and not %q", name, mqtt.Online)
		}
		if len(paths) == 0 {
			return fmt.Errorf("groups.%s: expected at least one path", name)
		}
		for _, path := range paths {
			if err := datamodel.Path(path).Check(); err != nil {
				return fmt.Errorf("groups.%s: %q: %w", name, path, err)
			}
		}
	}
	return nil
}

// Warn logs what is valid but may be a mistake: a broker that gets the password
// without TLS, and a path that model lacks.
func (c *Config) Warn(ctx context.Context, model *datamodel.Model, log *slog.Logger) {
	for _, broker := range c.Brokers {
		if c.Password != "" && !broker.TLS {
			log.Warn("status.password goes in clear text to a broker without mqtts://", "broker", broker.String())
		}
	}
	for group, paths := range c.Groups {
		for _, path := range paths {
			if err := model.Describe(ctx, []string{path}, func(*datamodel.Param) {}); err != nil {
				log.Warn("a status group names what this box lacks at present", "group", group, "error", err)
			}
		}
	}
}

func isGroupName(name string) bool {
	return name != "" && name != mqtt.Online && len(name) <= 64 && name == mqtt.BoxID(name)
}

// groups returns the configured groups or the default ones. Those suit both root
// data models, since a path that is absent is skipped.
func (c *Config) groups(oui string) map[string][]string {
	if len(c.Groups) > 0 {
		return c.Groups
	}
	const info, components = "Device.DeviceInfo.", "Device.Services.STBService.1.Components."
	tuner := components + "FrontEnd.*." + objects.VendorName(oui, "Tuner") + "."
	return map[string][]string{
		"device": {
			info + "ModelName", info + "HardwareVersion", info + "SoftwareVersion",
			"Device.IP.Interface.*.IPv4Address.*.IPAddress", "Device.LAN.IPAddress", components + "HDMI.*.Status",
		},
		"signal": {
			components + "FrontEnd.*.Status", tuner + "Locked", tuner + "Frequency", tuner + "SignalStrength",
			tuner + "RelativeSignalStrength", tuner + "SNR", tuner + "RelativeSNR", tuner + "BERAfterFEC", tuner + "UncorrectedBlocks",
		},
	}
}
