package trial

import (
	"cmp"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects"
)

func (s *Service) objectName() string { return objects.VendorName(s.deps.OUI, "NetworkChange") }

// ObjectPath names the object that says how the latest change stands.
func (s *Service) ObjectPath() string { return datamodel.RootPath + s.objectName() + "." }

// Declare adds that object, on a box that has a hook for network settings.
func (s *Service) Declare(device *datamodel.Object) {
	if len(s.hooks) == 0 {
		return
	}
	device.Object(s.objectName(), func(o *datamodel.Object) {
		saved := s.saved.Get()
		o.String("Status", string(s.statusOf(saved)))
		o.Uint("UndoneCount", saved.UndoneCount)
		o.String("UndoneParameters", strings.Join(saved.UndonePaths, ","))
		o.String("UndoneReason", saved.UndoneReason)
	})
}

func (s *Service) statusOf(saved *record) status {
	switch {
	case saved.Trial != nil && saved.Trial.Phase == undoing:
		return undoFailed // Otherwise the trial would have ended.
	case saved.Trial != nil:
		return applied
	case len(s.deps.Model.Deferred()) > 0:
		return pending
	}
	return cmp.Or(saved.Outcome, none)
}
