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

type jitterSettings struct {
	bootMin, bootMax, retryAfterMax datamodel.Setting[time.Duration]
	// windows is indexed by cause, and empty for jitter.Boot.
	windows [len(windowNames)]datamodel.Setting[time.Duration]
}

func (s *Server) jitterName() string {
	return objects.VendorName(string(s.Config.Device.OUI), "Jitter")
}

func (s *Server) jitterSettings() jitterSettings {
	object := serverPath + s.jitterName() + "."
	setting := func(name string, low, factory time.Duration) datamodel.Setting[time.Duration] {
		spec := datamodel.Between(low.Milliseconds(), jitter.MaxWindow.Milliseconds())
		return datamodel.DurationSetting(object+name, spec, time.Millisecond, factory)
	}
	factory := s.Config.Jitter
	all := jitterSettings{
		bootMin:       setting("BootMinMs", 0, factory.BootMin),
		bootMax:       setting("BootMaxMs", 0, factory.BootMax),
		retryAfterMax: setting("RetryAfterMaxMs", 0, factory.RetryAfterMax),
	}
	for cause := jitter.NetworkBack; int(cause) < len(windowNames); cause++ {
		own := followsBoot
		if length := *factory.Limit(cause); length != nil {
			own = *length
		}
		all.windows[cause] = setting(windowNames[cause], followsBoot, own)
	}
	return all
}

// Jitter returns the policy in force.
func (s *Server) Jitter() jitter.Policy {
	all := s.jitterSettings()
	policy := jitter.Policy{BootMin: all.bootMin.In(s.Model), BootMax: all.bootMax.In(s.Model), RetryAfterMax: all.retryAfterMax.In(s.Model)}
	for cause := jitter.NetworkBack; int(cause) < len(windowNames); cause++ {
		if own := all.windows[cause].In(s.Model); own != followsBoot {
			*policy.Limit(cause) = new(own)
		}
	}
	return policy
}

func (s *Server) declareJitter(o *datamodel.Object) {
	all := s.jitterSettings()
	bootWindow := &datamodel.Writer{Check: func(changes []datamodel.Change) (rejection datamodel.Rejection) {
		if next := datamodel.After(changes, s.Model); all.bootMin.In(next) <= all.bootMax.In(next) {
			return nil
		}
		for _, change := range changes {
			rejection = append(rejection, &datamodel.Error{Path: change.Path, Reason: datamodel.BadValue, Detail: "BootMinMs must not exceed BootMaxMs"})
		}
		return rejection
	}}
	o.Settings(bootWindow, all.bootMin, all.bootMax)
	for _, window := range all.windows[jitter.NetworkBack:] {
		o.Settings(nil, window)
	}
	o.Settings(nil, all.retryAfterMax)
}
