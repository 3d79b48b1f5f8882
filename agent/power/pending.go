package power

import (
	"cmp"
	"slices"
	"time"

	"github.com/stbagent/stbagent/agent/state"
)

// maxCommandKeys bounds the requests that one reboot reports back.
const maxCommandKeys = 16

// action is something that waits for the end of a session.
type action string

const (
	reboot       action = "reboot"
	factoryReset action = "factory_reset"
	// postResetGrace is the time just after a reset. A reboot that nobody
	// requested in it is the reset's own.
	postResetGrace action = "settle"
)

// saved is this package's member of the state section "events", where format 1 has it.
type saved struct {
	Pending map[action]pendingAction `json:"promises,omitempty"`
}

func sectionIn(store *state.Store) *state.Section[saved] {
	return state.SectionOf[saved](store, "events")
}

type pendingAction struct {
	Boot        string   `json:"boot"`
	CommandKeys []string `json:"command_keys,omitempty"`
	// OrderKey is nil unless the action was an Order, whose key is no concern of the ACS's.
	OrderKey *string `json:"order_key,omitempty"`
	// Begun is the uptime at which the hook was started, or nil.
	Begun *time.Duration `json:"begun_ns,omitempty"`
	// Runs counts the starts of a reset's hook.
	Runs int `json:"runs,omitempty"`
}

// put replaces an action, but keeps the command keys of its earlier requests.
func (s *saved) put(name action, next pendingAction) {
	keys := slices.Concat(s.Pending[name].CommandKeys, next.CommandKeys)
	next.CommandKeys = keys[max(0, len(keys)-maxCommandKeys):]
	next.OrderKey = cmp.Or(next.OrderKey, s.Pending[name].OrderKey)
	if s.Pending == nil {
		s.Pending = map[action]pendingAction{}
	}
	s.Pending[name] = next
}

// request records an action. It stands even if the flash does not take it, since
// a reboot or reset may be what mends the flash.
func (s *Service) request(name action, commandKeys ...string) {
	s.record(func(saved *saved) { saved.put(name, pendingAction{Boot: s.deps.BootID, CommandKeys: commandKeys}) })
}

// begin returns the change which notes that an action's hook is about to run.
func (s *Service) begin(name action) func(*saved) {
	begun := pendingAction{Boot: s.deps.BootID, Begun: new(s.deps.Clock.Uptime())}
	return func(saved *saved) { saved.put(name, begun) }
}

func (s *Service) drop(name action) {
	s.record(func(saved *saved) { delete(saved.Pending, name) })
}

func (s *Service) record(change func(*saved)) {
	if err := s.saved.SaveBestEffort(change); err != nil {
		s.deps.Log.Debug("a reboot or reset is not on flash", "error", err) // The status shows it too.
	}
	s.deps.Changed()
}

// BootCause says why the box has booted.
type BootCause struct {
	// CommandKeys has one entry for each request for this reboot.
	CommandKeys []string
	// FactoryReset says that the reboot was the last step of a reset.
	FactoryReset bool
	// Ordered says that OrderReboot or OrderFactoryReset was called, the last time with OrderKey.
	Ordered  bool
	OrderKey string
}

// BootCause is known until Start has been called in the new boot.
func (s *Service) BootCause() (cause BootCause) {
	pending := s.saved.Get().Pending
	var orderKey *string
	requested, wasRequested := pending[reboot]
	if wasRequested && requested.Boot != s.deps.BootID {
		cause.CommandKeys = requested.CommandKeys
		orderKey = requested.OrderKey
	}
	grace, inGrace := pending[postResetGrace]
	cause.FactoryReset = inGrace && grace.Boot != s.deps.BootID && !wasRequested
	if cause.FactoryReset {
		orderKey = grace.OrderKey
	}
	if orderKey != nil {
		cause.Ordered = true
		cause.OrderKey = *orderKey
	}
	return cause
}

// ResetWasInterrupted reports whether a reset's hook stopped the agent, or the
// box, before the agent could forget its own settings. A hook that has to say when
// it has erased everything must have said so.
func (s *Service) ResetWasInterrupted() bool {
	return s.saved.Get().Pending[factoryReset].Begun != nil && !s.doneFileIsMissing()
}
