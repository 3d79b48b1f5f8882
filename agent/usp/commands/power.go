package commands

import (
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/usp/notify"
	"github.com/stbagent/stbagent/agent/usp/operate"
)

func (s *Service) declarePower(device *datamodel.Object) {
	if !device.Wants("Reboot()") && !device.Wants("FactoryReset()") {
		return
	}
	device.Command("Reboot", afterAnswer(s.host.Power.OrderReboot))
	device.Command("FactoryReset", afterAnswer(s.host.Power.OrderFactoryReset))
}

// afterAnswer makes a command of an action that is on flash before the answer, and is carried out after it.
func afterAnswer(request func(key string) (answered func(), err error)) datamodel.Command {
	return datamodel.Command{Run: operate.RunFor(func(order *operate.Order, _ datamodel.Arguments) error {
		answered, err := request(order.CommandKey)
		if err == nil {
			order.AfterAnswer(answered)
		}
		return err
	})}
}

// Boot says why the box has booted. The services forget that when they start.
func (s *Service) Boot() notify.Boot { return s.boot }

func bootOf(host *feature.Host) notify.Boot {
	cause := host.Power.BootCause()
	boot := notify.Boot{Cause: notify.LocalReboot, CommandKey: cause.OrderKey}
	upgradedBy, upgradeKey, upgraded := host.Transfers.BootOrder()
	switch {
	case cause.FactoryReset, host.Power.ResetWasInterrupted():
		boot.Cause = notify.RemoteFactoryReset
	case cause.Ordered, len(cause.CommandKeys) > 0, upgraded:
		boot.Cause = notify.RemoteReboot
	}
	if upgradedBy == requester && !cause.Ordered {
		boot.CommandKey = upgradeKey
	}
	return boot
}
