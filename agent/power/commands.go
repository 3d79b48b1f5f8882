package power

import (
	"context"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// Declare adds TR-181's commands Reboot() and FactoryReset() to the data model.
// CWMP does not see them, since it has RPCs of its own for both.
func (s *Service) Declare(device *datamodel.Object) {
	device.Command("Reboot", commandFor(func() error { return s.Reboot("") }))
	device.Command("FactoryReset", commandFor(s.FactoryReset))
}

func commandFor(request func() error) datamodel.Command {
	return datamodel.Command{Run: func(context.Context, datamodel.Caller, datamodel.Arguments) (datamodel.Arguments, error) {
		return nil, request()
	}}
}
