package management

import (
	"cmp"
	"errors"
	"math"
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
}

// Settings are the values in force.
type Settings struct {
	Enabled                 bool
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

// The settings whose defaults do not come from the configuration.
var (
	enableCWMP      = datamodel.BoolSetting(serverPath+"EnableCWMP", true)
	upgradesManaged = datamodel.BoolSetting(serverPath+"UpgradesManaged", false)
	throttle        = secondsSetting(serverPath+"DefaultActiveNotificationThrottle", 0, math.MaxUint32, 0)
	periodicTime    = datamodel.TimeSetting(serverPath + "PeriodicInformTime")
	heartbeatTime   = datamodel.TimeSetting(heartbeatPath + "InitiationTime")

	maxMissedPeriodic     = datamodel.NumberSetting(standbyPath+"MaxMissedPeriodic", datamodel.Between(-1, math.MaxInt32), -1)
	notifyMissedScheduled = datamodel.BoolSetting(standbyPath+"NotifyMissedScheduled", false)
	scheduledAwareness    = datamodel.BoolSetting(standbyPath+"ScheduledAwarenessRequested", false)
	requestAwareness      = datamodel.BoolSetting(standbyPath+"CRAwarenessRequested", false)
	periodicAwareness     = datamodel.BoolSetting(standbyPath+"PeriodicAwarenessRequested", false)
)

// configuredSettings are those whose defaults come from the configuration.
type configuredSettings struct {
	url, username, password                                    datamodel.Setting[string]
	periodic, heartbeat                                        datamodel.Setting[bool]
	periodicInterval, heartbeatInterval, retryWait, maxUnaware datamodel.Setting[time.Duration]
	retryMultiplier                                            datamodel.Setting[int64]
}

func secondsSetting(path string, low, high int64, factory time.Duration) datamodel.Setting[time.Duration] {
	return datamodel.DurationSetting(path, datamodel.Between(low, high), time.Second, factory)
}

func (s *Server) settings() configuredSettings {
	c := s.Config
	urlLength := maxURL
	if c.DataModel.Root == objects.Device1 {
		urlLength = maxCredential
	}
	maxUnaware := -time.Second
	if c.Standby.ReportAfter != nil {
		maxUnaware = *c.Standby.ReportAfter
	}
	oneLine := func(text string) error { return checkText("value", text, maxCredential) }
	return configuredSettings{
		url:      datamodel.TextSetting(URLPath, datamodel.Spec{MaxLength: urlLength, Check: s.CheckURL}, c.ACS.URL),
		username: datamodel.TextSetting(UsernamePath, datamodel.Spec{MaxLength: maxCredential, Check: oneLine}, cmp.Or(c.ACS.Username, s.DefaultUsername)),
		password: datamodel.TextSetting(PasswordPath, datamodel.Spec{MaxLength: maxCredential, Secret: true}, c.ACS.Password),

		periodic:          datamodel.BoolSetting(serverPath+"PeriodicInformEnable", c.Periodic.Enable),
		periodicInterval:  secondsSetting(serverPath+"PeriodicInformInterval", 1, math.MaxUint32, c.Periodic.Interval),
		heartbeat:         datamodel.BoolSetting(heartbeatPath+"Enable", c.Heartbeat.Enable),
		heartbeatInterval: secondsSetting(heartbeatPath+"ReportingInterval", 30, math.MaxUint32, c.Heartbeat.Interval),

		retryWait:       secondsSetting(RetryMinimumWaitPath, 1, math.MaxUint16, c.Retry.MinimumWait),
		retryMultiplier: datamodel.NumberSetting(RetryMultiplierPath, datamodel.Between(1000, math.MaxUint16), int64(c.Retry.Multiplier)),
		maxUnaware:      secondsSetting(standbyPath+"CRUnawarenessMaxDuration", -1, math.MaxInt32, maxUnaware),
	}
}

// CheckURL judges a new ACS URL.
func (s *Server) CheckURL(url string) error {
	if url == "" && s.Config.ACS.DHCPDiscovery {
		return nil
	}
	if err := checkURL(url); err != nil {
		return err
	}
	return s.CheckMove(s.settings().url.In(s.Model), url)
}

// CheckMove refuses to go from one ACS URL to another that is less secure.
func (s *Server) CheckMove(from, to string) error {
	if isHTTPS(from) && !isHTTPS(to) && !s.Config.ACS.AllowDowngrade {
		return errors.New("a move from https to http needs acs.allow_downgrade on the box")
	}
	return nil
}

func isHTTPS(url string) bool { return strings.HasPrefix(strings.ToLower(url), "https:") }

// Current returns the values in force.
func (s *Server) Current() Settings {
	all, stored := s.settings(), s.Model.Snapshot("")
	current := Settings{
		Enabled:  enableCWMP.In(stored),
		URL:      all.url.In(stored),
		Username: all.username.In(stored),
		Password: all.password.In(stored),
		Throttle: throttle.In(stored),
		Retry:    jitter.Retry{MinimumWait: all.retryWait.In(stored), Multiplier: uint32(all.retryMultiplier.In(stored))},
		Jitter:   s.Jitter(),
	}
	if all.periodic.In(stored) {
		current.Periodic = schedule.Period{Interval: all.periodicInterval.In(stored), Reference: periodicTime.In(stored)}
	}
	if all.heartbeat.In(stored) {
		current.Heartbeat = schedule.Period{Interval: all.heartbeatInterval.In(stored), Reference: heartbeatTime.In(stored)}
	}
	return current
}

// Standby returns the standby policy in force.
func (s *Server) Standby() StandbyPolicy {
	return StandbyPolicy{
		MaxUnaware:        s.settings().maxUnaware.In(s.Model),
		MaxMissedPeriodic: maxMissedPeriodic.In(s.Model),
		MissedScheduled:   notifyMissedScheduled.In(s.Model),
		KeepScheduled:     scheduledAwareness.In(s.Model),
	}
}

// Declare is a datamodel.Part.
func (s *Server) Declare(device *datamodel.Object) {
	device.Object("ManagementServer", func(o *datamodel.Object) {
		all := s.settings()
		key, _ := o.Stored("ParameterKey")
		o.Value("ParameterKey", datamodel.Spec{MaxLength: 32, Notify: datamodel.NotifyNeverActive}, key)
		o.Settings(nil, all.url, all.username, all.password, all.periodic, all.periodicInterval, periodicTime, upgradesManaged)
		o.Object(s.jitterName(), s.declareJitter)
		if s.Config.DataModel.Root == objects.Device1 {
			return
		}
		o.Settings(nil, enableCWMP, throttle, all.retryWait, all.retryMultiplier)
		o.Bool("AliasBasedAddressing", false)
		o.Bool("InstanceWildcardsSupported", true)
		o.Object("HeartbeatPolicy", func(o *datamodel.Object) {
			o.Settings(nil, all.heartbeat, all.heartbeatInterval, heartbeatTime)
		})
		o.Object("StandbyPolicy", func(o *datamodel.Object) {
			// The agent cannot keep a box awake or wake it.
			o.Bool("NetworkAwarenessCapable", false)
			o.Bool("SelfTimerCapable", false)
			o.Settings(nil, all.maxUnaware, maxMissedPeriodic, notifyMissedScheduled, scheduledAwareness, requestAwareness, periodicAwareness)
		})
	})
}
