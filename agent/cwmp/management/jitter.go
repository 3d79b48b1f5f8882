package management

import (
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/jitter"
)

// followsBoot is the value of a window that has no limit of its own.
const followsBoot = -1

var windowNames = [...]string{
	jitter.NetworkBack:   "NetworkMaxMs",
	jitter.AddressChange: "AddressMaxMs",
	jitter.NewACS:        "NewACSMaxMs",
	jitter.ClockStep:     "ClockStepMaxMs",
	jitter.Wakeup:        "WakeupMaxMs",
	jitter.BrokerConnect: "BrokerMaxMs",
}

type jitterSettings struct {
	bootMin, bootMax, retryAfterMax setting
	// windows is indexed by cause, and empty for jitter.Boot.
	windows [len(windowNames)]setting
}

func (s *Server) jitterName() string {
	return objects.VendorName(string(s.Config.Device.OUI), "Jitter")
}

func (s *Server) jitterSettings() jitterSettings {
	object, factory, limit := serverPath+s.jitterName()+".", s.Config.Jitter, jitter.MaxWindow.Milliseconds()
	all := jitterSettings{
		bootMin:       number(object, "BootMinMs", 0, limit, factory.BootMin.Milliseconds()),
		bootMax:       number(object, "BootMaxMs", 0, limit, factory.BootMax.Milliseconds()),
		retryAfterMax: number(object, "RetryAfterMaxMs", 0, limit, factory.RetryAfterMax.Milliseconds()),
	}
	for cause := jitter.NetworkBack; int(cause) < len(windowNames); cause++ {
		own := int64(followsBoot)
		if length := *factory.Limit(cause); length != nil {
			own = length.Milliseconds()
		}
		all.windows[cause] = number(object, windowNames[cause], followsBoot, limit, own)
	}
	return all
}

// Jitter returns the policy in force.
func (s *Server) Jitter() jitter.Policy {
	all := s.jitterSettings()
	policy := jitter.Policy{
		BootMin:       all.bootMin.in(s.Model).times(time.Millisecond),
		BootMax:       all.bootMax.in(s.Model).times(time.Millisecond),
		RetryAfterMax: all.retryAfterMax.in(s.Model).times(time.Millisecond),
	}
	for cause := jitter.NetworkBack; int(cause) < len(windowNames); cause++ {
		if own := all.windows[cause].in(s.Model); own.int() != followsBoot {
			*policy.Limit(cause) = new(own.times(time.Millisecond))
		}
	}
	return policy
}

func (s *Server) declareJitter(o *datamodel.Object) {
	all := s.jitterSettings()
	bootWindow := &datamodel.Writer{Check: func(changes []datamodel.Change) (rejection datamodel.Rejection) {
		low, high := all.bootMin.in(s.Model), all.bootMax.in(s.Model)
		for _, change := range changes {
			if change.Path == o.Path()+all.bootMin.name {
				low = value(change.Value)
			} else {
				high = value(change.Value)
			}
		}
		for _, change := range changes {
			if low.int() > high.int() {
				rejection = append(rejection, &datamodel.Error{Path: change.Path, Reason: datamodel.BadValue, Detail: "BootMinMs must not exceed BootMaxMs"})
			}
		}
		return rejection
	}}
	all.bootMin.declare(o, bootWindow)
	all.bootMax.declare(o, bootWindow)
	for _, window := range all.windows[jitter.NetworkBack:] {
		window.declare(o, nil)
	}
	all.retryAfterMax.declare(o, nil)
}
