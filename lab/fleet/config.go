package fleet

import (
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/agent/usp"
	"github.com/stbagent/stbagent/jitter"
	"github.com/stbagent/stbagent/platform"
)

// MaxDevices is the most that one process runs.
const MaxDevices = 200_000

// retryTime is how long past the last scheduled first attempt a run without a
// Duration waits for retries.
const retryTime = 10 * time.Minute

// Scenario is what happens to the fleet.
type Scenario string

// The scenarios.
const (
	// PowerCut boots every box at the same moment.
	PowerCut Scenario = "power-cut"
	// Outage keeps registered boxes from the ACS for a time, then lets them back.
	Outage Scenario = "outage"
	// Steady has registered boxes send their periodic Informs.
	Steady Scenario = "steady"
)

// Config describes a run. Start from DefaultConfig.
type Config struct {
	// Agent is shared by all boxes.
	Agent agent.Config
	// USP, if it has a controller, is whom the boxes call in place of an ACS.
	USP usp.Config
	// CA holds PEM certificates that replace the system's roots.
	CA []byte

	// The serials are Prefix and eight digits, counted from First.
	Devices, First int
	Prefix         string
	// Shards, if above zero, is how many processes share the Devices, and Shard
	// which of them this is, counted from 0.
	Shards, Shard int
	// StartAt, if set, is when the scenario begins. The preparations must be over by then.
	StartAt time.Time

	Scenario Scenario
	// Register gives each box one session before a PowerCut, so that the ACS
	// knows it. The other scenarios always do.
	Register bool
	// Outage is the length of one.
	Outage time.Duration
	// The run ends after Duration, or with UntilAllIn as soon as every box has had
	// a session. A zero Duration implies UntilAllIn.
	Duration   time.Duration
	UntilAllIn bool

	// Dial defaults to the host's network.
	Dial platform.DialFunc
	// Progress, if not nil, gets a line each second.
	Progress io.Writer
}

// DefaultConfig lacks only Devices and the ACS's URL.
func DefaultConfig() Config {
	config := Config{Agent: agent.DefaultConfig(), First: 1, Prefix: "SIM", Scenario: PowerCut, Outage: 30 * time.Second}
	config.Agent.Device.Manufacturer = "stblab"
	config.Agent.Device.OUI = "00AB12"
	config.Agent.Device.ProductClass = "Fleet"
	return config
}

// Validate reports the first setting that makes no sense.
func (c Config) Validate() error {
	periodic := c.Agent.Periodic
	processes := max(1, c.Shards)
	switch {
	case c.Shards < 0 || c.Shards > maxShards:
		return fmt.Errorf("shards must be from 1 to %d, not %d", maxShards, c.Shards)
	case c.Shard < 0 || c.Shard >= processes:
		return fmt.Errorf("shard must be from 0 to %d, one less than shards, not %d", processes-1, c.Shard)
	case c.Devices < processes || c.Devices > processes*MaxDevices:
		return fmt.Errorf("devices must be from %d to %d, not %d; share a larger fleet among processes with --shards", processes, processes*MaxDevices, c.Devices)
	case c.First < 0 || c.First > math.MaxInt32-processes*MaxDevices:
		return fmt.Errorf("first must be from 0 to %d", math.MaxInt32-processes*MaxDevices)
	case c.Shards > 0 && c.StartAt.IsZero():
		return errors.New("shards need start-at, so that they begin together")
	case !c.StartAt.IsZero() && (time.Until(c.StartAt) < 0 || time.Until(c.StartAt) > maxStartWait):
		return fmt.Errorf("start-at must be within the next %v, and this machine's clock says %s", maxStartWait, time.Now().UTC().Format(time.RFC3339))
	case c.Scenario != PowerCut && c.Scenario != Outage && c.Scenario != Steady:
		return fmt.Errorf("scenario must be %s, %s or %s, not %q", PowerCut, Outage, Steady, c.Scenario)
	case c.Scenario != PowerCut && !periodic.Enable:
		return fmt.Errorf("the %s scenario needs an interval above 0", c.Scenario)
	case c.Agent.Jitter.BootMax > jitter.MaxWindow:
		return fmt.Errorf("boot_max must be at most %v", jitter.MaxWindow)
	case c.Outage > jitter.MaxWindow:
		return fmt.Errorf("outage must be at most %v", jitter.MaxWindow)
	}
	device := c.Agent.Device
	device.Serial = c.serial(c.Devices - 1)
	return errors.Join(c.validateServer(), device.Validate(), c.Agent.Jitter.Validate(), periodic.Validate())
}

func (c Config) serial(index int) string { return fmt.Sprintf("%s%08d", c.Prefix, c.First+index) }

// withScenarioDefaults applies what the scenario implies.
func (c Config) withScenarioDefaults() Config {
	if c.speaksUSP() {
		c.Agent.ACS.Optional = true
		c.Agent.Periodic.Enable = false
	}
	if c.Scenario != Outage {
		c.Outage = 0
	}
	firstAttempts := c.Agent.Jitter.BootMax
	if c.Scenario != PowerCut {
		c.Register = true
		firstAttempts = c.Outage + c.Agent.Periodic.Interval
		c.Agent.Jitter.BootMin, c.Agent.Jitter.BootMax = 0, 0 // these boxes have long been up
	}
	// The boot window applies whether or not the boxes are new, and to nothing before the run.
	c.Agent.Jitter.RebootMax, c.Agent.Jitter.BootstrapMax = nil, nil
	if !c.Register {
		c.Agent.Jitter.BootstrapMax = new(c.Agent.Jitter.BootMax)
	}
	if !c.Agent.Periodic.Enable {
		c.Agent.Periodic.Interval = agent.DefaultConfig().Periodic.Interval
	}
	if c.Duration == 0 {
		c.Duration = firstAttempts + retryTime
		c.UntilAllIn = true
	}
	return c
}
