package commands

import (
	"slices"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/usp/role"
)

// silenceLimit is how long a new image waits for a controller to speak unasked.
const silenceLimit = 15 * time.Second

// Heard says that a message has come from a controller. That lets a new image be confirmed,
// whoever ordered it, if this controller could replace it: the box is then not lost. A
// connection alone is not enough, since a broker is no controller.
func (s *Service) Heard(from role.Controller) {
	if !s.heard.Load() && mayUpgrade(from) {
		s.heard.Store(true)
		s.host.Transfers.ServerAnswered()
	}
}

// promptIfSilent keeps a good image from being rolled back because its controller has nothing to say.
func (s *Service) promptIfSilent(controller role.Controller) {
	if !mayUpgrade(controller) || !s.host.Transfers.AwaitsAnswer() {
		return
	}
	time.AfterFunc(silenceLimit, func() {
		if s.host.Transfers.AwaitsAnswer() {
			s.notifier.OfferOnBoarding(controller.ID)
		}
	})
}

// mayUpgrade accepts either row of FirmwareImage, since Download() does the same on both.
func mayUpgrade(controller role.Controller) bool {
	return slices.ContainsFunc([]uint32{1, 2}, func(row uint32) bool {
		return controller.Permit(datamodel.Execute, datamodel.RowPath(imageTable, row)+"Download()") == nil
	})
}
