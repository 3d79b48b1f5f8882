package management

import (
	"cmp"
	"math"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects"
)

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

func secondsSetting(path string, low, high int64, factory time.Duration) datamodel.Setting[time.Duration] {
	return datamodel.DurationSetting(path, datamodel.Between(low, high), time.Second, factory)
}

// Each setting whose default comes from the configuration has a method. To build
// them all at once would take kilobytes of stack, which an idle agent keeps.

func (s *Server) url() datamodel.Setting[string] {
	spec := datamodel.Spec{MaxLength: maxURL, Check: s.CheckURL}
	if s.Config.DataModel.Root == objects.Device1 {
		spec.MaxLength = maxCredential
	}
	return datamodel.TextSetting(URLPath, spec, s.Config.ACS.URL)
}

func (s *Server) username() datamodel.Setting[string] {
	oneLine := func(text string) error { return checkText("value", text, maxCredential) }
	spec := datamodel.Spec{MaxLength: maxCredential, Check: oneLine}
	return datamodel.TextSetting(UsernamePath, spec, cmp.Or(s.Config.ACS.Username, s.DefaultUsername))
}

func (s *Server) password() datamodel.Setting[string] {
	return datamodel.TextSetting(PasswordPath, datamodel.Spec{MaxLength: maxCredential, Secret: true}, s.Config.ACS.Password)
}

func (s *Server) periodicEnable() datamodel.Setting[bool] {
	return datamodel.BoolSetting(serverPath+"PeriodicInformEnable", s.Config.Periodic.Enable)
}

func (s *Server) periodicInterval() datamodel.Setting[time.Duration] {
	return secondsSetting(serverPath+"PeriodicInformInterval", 1, math.MaxUint32, s.Config.Periodic.Interval)
}

func (s *Server) heartbeatEnable() datamodel.Setting[bool] {
	return datamodel.BoolSetting(heartbeatPath+"Enable", s.Config.Heartbeat.Enable)
}

func (s *Server) heartbeatInterval() datamodel.Setting[time.Duration] {
	return secondsSetting(heartbeatPath+"ReportingInterval", 30, math.MaxUint32, s.Config.Heartbeat.Interval)
}

func (s *Server) retryWait() datamodel.Setting[time.Duration] {
	return secondsSetting(RetryMinimumWaitPath, 1, math.MaxUint16, s.Config.Retry.MinimumWait)
}

func (s *Server) retryMultiplier() datamodel.Setting[int64] {
	return datamodel.NumberSetting(RetryMultiplierPath, datamodel.Between(1000, math.MaxUint16), int64(s.Config.Retry.Multiplier))
}

func (s *Server) maxUnaware() datamodel.Setting[time.Duration] {
	factory := -time.Second
	if after := s.Config.Standby.ReportAfter; after != nil {
		factory = *after
	}
	return secondsSetting(standbyPath+"CRUnawarenessMaxDuration", -1, math.MaxInt32, factory)
}
