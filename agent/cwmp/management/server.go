package management

import (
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
	Periodic, Heartbeat     schedule.Rhythm
	Throttle                time.Duration
	Retry                   jitter.Retry
	Jitter                  jitter.Policy
}

// StandbyPolicy says when waking is reported (TR-069 L.2.2). A negative limit is never reached.
type StandbyPolicy struct {
	MaxUnaware        time.Duration
	MaxMissedPeriodic int64
	MissedScheduled   bool
	// KeepScheduled forbids standby while an Inform is booked.
	KeepScheduled bool
}

type serverSettings struct {
	enable, url, username, password                    setting
	periodic, periodicInterval, periodicTime           setting
	heartbeat, heartbeatInterval, heartbeatTime        setting
	throttle, retryWait, retryMultiplier               setting
	maxUnaware, maxMissed, missedScheduled, keepBooked setting
}

func (s *Server) settings() serverSettings {
	c := s.Config
	username := c.ACS.Username
	if username == "" {
		username = s.DefaultUsername
	}
	urlLength := maxURL
	if c.DataModel.Root == objects.Device1 {
		urlLength = maxCredential
	}
	maxUnaware := int64(-1)
	if c.Standby.ReportAfter != nil {
		maxUnaware = seconds(*c.Standby.ReportAfter)
	}
	oneLine := func(text string) error { return checkText("value", text, maxCredential) }
	return serverSettings{
		enable:   flag(serverPath, "EnableCWMP", true),
		url:      setting{serverPath, "URL", datamodel.Spec{MaxLength: urlLength, Check: s.CheckURL}, c.ACS.URL},
		username: setting{serverPath, "Username", datamodel.Spec{MaxLength: maxCredential, Check: oneLine}, username},
		password: setting{serverPath, "Password", datamodel.Spec{MaxLength: maxCredential, Secret: true}, c.ACS.Password},

		periodic:         flag(serverPath, "PeriodicInformEnable", c.Periodic.Enable),
		periodicInterval: number(serverPath, "PeriodicInformInterval", 1, math.MaxUint32, seconds(c.Periodic.Interval)),
		periodicTime:     instant(serverPath, "PeriodicInformTime"),

		heartbeat:         flag(heartbeatPath, "Enable", c.Heartbeat.Enable),
		heartbeatInterval: number(heartbeatPath, "ReportingInterval", 30, math.MaxUint32, seconds(c.Heartbeat.Interval)),
		heartbeatTime:     instant(heartbeatPath, "InitiationTime"),

		throttle:        number(serverPath, "DefaultActiveNotificationThrottle", 0, math.MaxUint32, 0),
		retryWait:       number(serverPath, "CWMPRetryMinimumWaitInterval", 1, math.MaxUint16, seconds(c.Retry.MinimumWait)),
		retryMultiplier: number(serverPath, "CWMPRetryIntervalMultiplier", 1000, math.MaxUint16, int64(c.Retry.Multiplier)),

		maxUnaware:      number(standbyPath, "CRUnawarenessMaxDuration", -1, math.MaxInt32, maxUnaware),
		maxMissed:       number(standbyPath, "MaxMissedPeriodic", -1, math.MaxInt32, -1),
		missedScheduled: flag(standbyPath, "NotifyMissedScheduled", false),
		keepBooked:      flag(standbyPath, "ScheduledAwarenessRequested", false),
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
	current, stored := s.Model.Stored(URLPath)
	if !stored {
		current = s.Config.ACS.URL
	}
	return s.CheckMove(current, url)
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
	all, m := s.settings(), s.Model
	rhythm := func(enable, interval, reference setting) schedule.Rhythm {
		if !enable.in(m).bool() {
			return schedule.Rhythm{}
		}
		return schedule.Rhythm{Interval: interval.in(m).times(time.Second), Reference: reference.in(m).time()}
	}
	return Settings{
		Enabled:   all.enable.in(m).bool(),
		URL:       string(all.url.in(m)),
		Username:  string(all.username.in(m)),
		Password:  string(all.password.in(m)),
		Periodic:  rhythm(all.periodic, all.periodicInterval, all.periodicTime),
		Heartbeat: rhythm(all.heartbeat, all.heartbeatInterval, all.heartbeatTime),
		Throttle:  all.throttle.in(m).times(time.Second),
		Retry:     jitter.Retry{MinimumWait: all.retryWait.in(m).times(time.Second), Multiplier: uint32(all.retryMultiplier.in(m).int())},
		Jitter:    s.Jitter(),
	}
}

// Standby returns the standby policy in force.
func (s *Server) Standby() StandbyPolicy {
	all, m := s.settings(), s.Model
	return StandbyPolicy{
		MaxUnaware:        all.maxUnaware.in(m).times(time.Second),
		MaxMissedPeriodic: all.maxMissed.in(m).int(),
		MissedScheduled:   all.missedScheduled.in(m).bool(),
		KeepScheduled:     all.keepBooked.in(m).bool(),
	}
}

// Declare is a datamodel.Part.
func (s *Server) Declare(device *datamodel.Object) {
	device.Object("ManagementServer", func(o *datamodel.Object) {
		all := s.settings()
		declare := func(o *datamodel.Object, settings ...setting) {
			for _, each := range settings {
				each.declare(o, nil)
			}
		}
		key, _ := s.Model.Stored(ParameterKeyPath)
		o.Value("ParameterKey", datamodel.Spec{MaxLength: 32, Notify: datamodel.NotifyNeverActive}, key)
		declare(o, all.url, all.username, all.password, all.periodic, all.periodicInterval, all.periodicTime,
			flag(serverPath, "UpgradesManaged", false))
		o.Object(s.jitterName(), s.declareJitter)
		if s.Config.DataModel.Root == objects.Device1 {
			return
		}
		declare(o, all.enable, all.throttle, all.retryWait, all.retryMultiplier)
		o.Bool("AliasBasedAddressing", false)
		o.Bool("InstanceWildcardsSupported", true)
		o.Object("HeartbeatPolicy", func(o *datamodel.Object) {
			declare(o, all.heartbeat, all.heartbeatInterval, all.heartbeatTime)
		})
		o.Object("StandbyPolicy", func(o *datamodel.Object) {
			// The agent cannot keep a box awake or wake it.
			o.Bool("NetworkAwarenessCapable", false)
			o.Bool("SelfTimerCapable", false)
			declare(o, all.maxUnaware, all.maxMissed, all.missedScheduled, all.keepBooked,
				flag(standbyPath, "CRAwarenessRequested", false), flag(standbyPath, "PeriodicAwarenessRequested", false))
		})
	})
}
