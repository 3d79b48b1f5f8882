package management

import (
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/jitter"
)

// followsBoot is the value of a window that has no limit of its own.
const followsBoot = -time.Millisecond

var windowNames = [...]string{
	jitter.NetworkBack:   "NetworkMaxMs",
	jitter.AddressChange: "AddressMaxMs",
	jitter.NewACS:        "NewACSMaxMs",
	jitter.ClockStep:     "ClockStepMaxMs",
	jitter.Wakeup:        "WakeupMaxMs",
	jitter.BrokerConnect: "BrokerMaxMs",
	jitter.Reboot:        "RebootMaxMs",
	jitter.Bootstrap:     "BootstrapMaxMs",
}

func (s *Server) jitterName() string {
	return objects.VendorName(string(s.Config.Device.OUI), "Jitter")
}

func (s *Server) jitterPath() string { return serverPath + s.jitterName() + "." }

func (s *Server) storedJitter() datamodel.Snapshot { return s.Model.Snapshot(s.jitterPath()) }

// jitterSetting has a name that is relative to storedJitter.
func jitterSetting(name string, low, factory time.Duration) datamodel.Setting[time.Duration] {
	spec := datamodel.Between(low.Milliseconds(), jitter.MaxWindow.Milliseconds())
	return datamodel.DurationSetting(name, spec, time.Millisecond, factory)
}

func (s *Server) bootMin() datamodel.Setting[time.Duration] {
	return jitterSetting("BootMinMs", 0, s.Config.Jitter.BootMin)
}

func (s *Server) bootMax() datamodel.Setting[time.Duration] {
	return jitterSetting("BootMaxMs", 0, s.Config.Jitter.BootMax)
}

func (s *Server) retryAfterMax() datamodel.Setting[time.Duration] {
	return jitterSetting("RetryAfterMaxMs", 0, s.Config.Jitter.RetryAfterMax)
}

func (s *Server) window(cause jitter.Cause) datamodel.Setting[time.Duration] {
	factory := followsBoot
	if limit := *s.Config.Jitter.Limit(cause); limit != nil {
		factory = *limit
	}
	return jitterSetting(windowNames[cause], followsBoot, factory)
}

// Jitter returns the policy in force.
func (s *Server) Jitter() jitter.Policy {
	var stored datamodel.Source = s.storedJitter()
	policy := jitter.Policy{BootMin: s.bootMin().In(stored), BootMax: s.bootMax().In(stored), RetryAfterMax: s.retryAfterMax().In(stored)}
	for cause := jitter.NetworkBack; int(cause) < len(windowNames); cause++ {
		if own := s.window(cause).In(stored); own != followsBoot {
			*policy.Limit(cause) = new(own)
		}
	}
	return policy
}

func (s *Server) declareJitter(o *datamodel.Object) { s.listJitter(o.Settings) }

// declareUSPJitter gives a controller the same settings, since it cannot see ManagementServer.
func (s *Server) declareUSPJitter(o *datamodel.Object) {
	s.listJitter(func(writer *datamodel.Writer, settings ...datamodel.AnySetting) {
		o.SettingsOf(s.jitterPath(), writer, settings...)
	})
}

func (s *Server) listJitter(declare func(*datamodel.Writer, ...datamodel.AnySetting)) {
	declare(&datamodel.Writer{Check: s.checkBootWindow}, s.bootMin(), s.bootMax())
	for cause := jitter.NetworkBack; int(cause) < len(windowNames); cause++ {
		declare(nil, s.window(cause))
	}
	declare(nil, s.retryAfterMax())
}

func (s *Server) checkBootWindow(changes []datamodel.Change) (rejection datamodel.Rejection) {
	relative := make([]datamodel.Change, len(changes))
	for i, change := range changes {
		_, name := datamodel.Path(change.Path).Split()
		relative[i] = datamodel.Change{Path: name, Value: change.Value}
	}
	if next := datamodel.After(relative, s.storedJitter()); s.bootMin().In(next) <= s.bootMax().In(next) {
		return nil
	}
	for _, change := range changes {
		rejection = append(rejection, &datamodel.Error{Path: change.Path, Reason: datamodel.BadValue, Detail: "BootMinMs must not exceed BootMaxMs"})
	}
	return rejection
}
