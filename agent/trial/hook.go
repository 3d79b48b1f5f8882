package trial

import (
	"context"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// Hook puts one group of network settings into effect. After a crash any of its
// functions may be called again.
type Hook struct {
	// Save makes a durable copy of the settings in force. It is nil for a hook
	// that needs only the old values to undo a change.
	Save  func(ctx context.Context) error
	Apply func(ctx context.Context, changes []datamodel.Change) error
	// Undo gets those of the old values that are known. remark may say what was
	// wrong with the new ones.
	Undo func(ctx context.Context, old []datamodel.Change) (remark string, err error)
	// Forget removes Save's copy. It may be nil.
	Forget func(ctx context.Context)
}

// AddHook names the hook of the Writers that have name as their DeferTo. Call it
// before the model is first used.
func (s *Service) AddHook(name string, hook Hook) {
	if s.hooks == nil {
		s.hooks = map[string]Hook{}
		s.deps.Model.Subscribe(s.noteWrite) // The service lasts as long as the model.
	}
	s.hooks[name] = hook
}
