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
}

func (s *Server) jitterName() string {
	return objects.VendorName(string(s.Config.Device.OUI), "Jitter")
}

func (s *Server) jitterSetting(name string, low, factory time.Duration) datamodel.Setting[time.Duration] {
	spec := datamodel.Between(low.Milliseconds(), jitter.MaxWindow.Milliseconds())
	return datamodel.DurationSetting(serverPath+s.jitterName()+"."+name, spec, time.Millisecond, factory)
}

func (s *Server) bootMin() datamodel.Setting[time.Duration] {
	return s.jitterSetting("BootMinMs", 0, s.Config.Jitter.BootMin)
}

func (s *Server) bootMax() datamodel.Setting[time.Duration] {
	return s.jitterSetting("BootMaxMs", 0, s.Config.Jitter.BootMax)
}

func (s *Server) retryAfterMax() datamodel.Setting[time.Duration] {
	return s.jitterSetting("RetryAfterMaxMs", 0, s.Config.Jitter.RetryAfterMax)
}

func (s *Server) window(cause jitter.Cause) datamodel.Setting[time.Duration] {
	factory := followsBoot
	if limit := *s.Config.Jitter.Limit(cause); limit != nil {
		factory = *limit
	}
	return s.jitterSetting(windowNames[cause], followsBoot, factory)
}

// Jitter returns the policy in force.
func (s *Server) Jitter() jitter.Policy {
	policy := jitter.Policy{BootMin: s.bootMin().In(s.Model), BootMax: s.bootMax().In(s.Model), RetryAfterMax: s.retryAfterMax().In(s.Model)}
	for cause := jitter.NetworkBack; int(cause) < len(windowNames); cause++ {
		if own := s.window(cause).In(s.Model); own != followsBoot {
			*policy.Limit(cause) = new(own)
		}
	}
	return policy
}

func (s *Server) declareJitter(o *datamodel.Object) {
	o.Settings(&datamodel.Writer{Check: s.checkBootWindow}, s.bootMin(), s.bootMax())
	for cause := jitter.NetworkBack; int(cause) < len(windowNames); cause++ {
		o.Settings(nil, s.window(cause))
	}
	o.Settings(nil, s.retryAfterMax())
}

func (s *Server) checkBootWindow(changes []datamodel.Change) (rejection datamodel.Rejection) {
	if next := datamodel.After(changes, s.Model); s.bootMin().In(next) <= s.bootMax().In(next) {
		return nil
	}
	for _, change := range changes {
		rejection = append(rejection, &datamodel.Error{Path: change.Path, Reason: datamodel.BadValue, Detail: "BootMinMs must not exceed BootMaxMs"})
	}
	return rejection
}
