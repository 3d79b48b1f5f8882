package management

import (
	"errors"
	"strings"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/internal/schedule"
	"github.com/stbagent/stbagent/jitter"
)

const (
	serverPath    = "Device.ManagementServer."
	heartbeatPath = serverPath + "HeartbeatPolicy."
	standbyPath   = serverPath + "StandbyPolicy."
)

// The parameters that the agent handles by name.
const (
	URLPath                   = serverPath + "URL"
	UsernamePath              = serverPath + "Username"
	PasswordPath              = serverPath + "Password"
	ParameterKeyPath          = serverPath + "ParameterKey"
	ConnectionRequestURLPath  = serverPath + "ConnectionRequestURL"
	HTTPConnectionRequestPath = serverPath + "HTTPConnectionRequestEnable"
	RetryMinimumWaitPath      = serverPath + "CWMPRetryMinimumWaitInterval"
	RetryMultiplierPath       = serverPath + "CWMPRetryIntervalMultiplier"
	SoftwareVersionPath       = infoPath + "SoftwareVersion"
	ProvisioningCodePath      = infoPath + "ProvisioningCode"

	// LANPath is Device:1's object for the interface that has the box's address.
	LANPath = "Device.LAN."
)

// Server is Device.ManagementServer, less what concerns connection requests.
type Server struct {
	Config *Config
	Model  *datamodel.Model
	// DefaultUsername is used while none is configured.
	DefaultUsername string
	// HasControllers reports whether USP controllers manage the box too. It may be nil.
	HasControllers func() bool
	// ControllerMayWrite reports whether one of them may change a parameter.
	ControllerMayWrite func(path string) bool
}

// Settings are the values in force.
type Settings struct {
	// Enabled is EnableCWMP, and false with NoACS.
	Enabled, NoACS          bool
	URL, Username, Password string
	Periodic, Heartbeat     schedule.Period
	Throttle                time.Duration
	Retry                   jitter.Retry
	Jitter                  jitter.Policy
}

// StandbyPolicy says when waking is reported (TR-069 L.2.2). A negative limit is never reached.
type StandbyPolicy struct {
	MaxUnaware        time.Duration
	MaxMissedPeriodic int64
	MissedScheduled   bool
	// KeepScheduled forbids standby while an Inform is scheduled.
	KeepScheduled bool
}

// CheckURL judges a new ACS URL.
func (s *Server) CheckURL(url string) error {
	if url == "" && (s.Config.ACS.DHCPDiscovery || s.Config.ACS.Optional && s.Config.ACS.URL == "") {
		return nil
	}
	if err := checkURL(url); err != nil {
		return err
	}
	return s.CheckMove(s.url().In(s.Model), url)
}

// CheckMove refuses to go from one ACS URL to another that is less secure.
func (s *Server) CheckMove(from, to string) error {
	if isHTTPS(from) && !isHTTPS(to) && !s.Config.ACS.AllowDowngrade {
		return errors.New("a move from https to http needs acs.allow_downgrade on the box")
	}
	return nil
}

func isHTTPS(url string) bool { return strings.HasPrefix(strings.ToLower(url), "https:") }

// HasACS is false for a box that has no ACS URL and expects none from DHCP.
func (s *Server) HasACS() bool { return s.Config.ACS.DHCPDiscovery || s.url().In(s.Model) != "" }

// Current returns the values in force.
func (s *Server) Current() Settings {
	var stored datamodel.Source = s.Model.Snapshot("")
	current := Settings{
		Enabled:  s.isEnabled(stored),
		URL:      s.url().In(stored),
		Username: s.username().In(stored),
		Password: s.password().In(stored),
		Throttle: throttle.In(stored),
		Retry:    jitter.Retry{MinimumWait: s.retryWait().In(stored), Multiplier: uint32(s.retryMultiplier().In(stored))},
		Jitter:   s.Jitter(),
	}
	if !s.HasACS() {
		current.NoACS = true
		current.Enabled = false
		return current
	}
	if s.periodicEnable().In(stored) {
		current.Periodic = schedule.Period{Interval: s.periodicInterval().In(stored), Reference: periodicTime.In(stored)}
	}
	if s.heartbeatEnable().In(stored) {
		current.Heartbeat = schedule.Period{Interval: s.heartbeatInterval().In(stored), Reference: heartbeatTime.In(stored)}
	}
	return current
}

// Standby returns the standby policy in force.
func (s *Server) Standby() StandbyPolicy {
	return StandbyPolicy{
		MaxUnaware:        s.maxUnaware().In(s.Model),
		MaxMissedPeriodic: maxMissedPeriodic.In(s.Model),
		MissedScheduled:   notifyMissedScheduled.In(s.Model),
		KeepScheduled:     scheduledAwareness.In(s.Model),
	}
}

// Declare is a datamodel.Part.
func (s *Server) Declare(device *datamodel.Object) {
	device.Object("ManagementServer", func(o *datamodel.Object) {
		key, _ := o.Stored("ParameterKey")
		o.Value("ParameterKey", datamodel.Spec{MaxLength: 32, Notify: datamodel.NotifyNeverActive}, key)
		declare(o, s.url().Definition, s.username().Definition, s.password().Definition)
		declare(o, s.periodicEnable().Definition, s.periodicInterval().Definition, periodicTime.Definition, upgradesManaged.Definition)
		o.Object(s.jitterName(), s.declareJitter)
		if s.Config.DataModel.Root == objects.Device1 {
			return
		}
		declare(o, enableCWMP.Definition, throttle.Definition, s.retryWait().Definition, s.retryMultiplier().Definition)
		o.Bool("AliasBasedAddressing", true)
		declare(o, instanceMode.Definition, autoCreate.Definition)
		o.Bool("InstanceWildcardsSupported", true)
		declareCompression(o)
		declareLightweight(o)
		o.Object("HeartbeatPolicy", func(o *datamodel.Object) {
			o.Settings(nil, s.heartbeatEnable(), s.heartbeatInterval(), heartbeatTime)
		})
		o.Object("StandbyPolicy", func(o *datamodel.Object) {
			// The agent cannot keep a box awake or wake it.
			o.Bool("NetworkAwarenessCapable", false)
			o.Bool("SelfTimerCapable", false)
			o.Settings(nil, s.maxUnaware(), maxMissedPeriodic, notifyMissedScheduled, scheduledAwareness, requestAwareness, periodicAwareness)
		})
	})
}

// declare is Object.Settings without its heap copy of each setting. Every Inform
// walks ManagementServer, and in a fleet that garbage leaves the heap sparse.
func declare(o *datamodel.Object, settings ...datamodel.Definition) {
	for _, d := range settings {
		o.Setting(d.Name(), d.Spec, d.Default, nil)
	}
}
