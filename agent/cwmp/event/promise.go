package event

import (
	"slices"
	"time"
)

// Action is something drastic that waits for the end of a session.
type Action string

// The actions.
const (
	Reboot       Action = "reboot"
	FactoryReset Action = "factory_reset"
	// Settle is the time just after a reset. A reboot that nobody ordered in it is
	// the reset's own, and BOOTSTRAP is repeated after it.
	Settle Action = "settle"
)

type promise struct {
	Boot        string   `json:"boot"`
	CommandKeys []string `json:"command_keys,omitempty"`
	// Begun is the uptime at which the hook was started.
	Begun *time.Duration `json:"begun_ns,omitempty"`
}

// Progress is how far a promised action has come.
type Progress struct {
	// Begun is set once its hook has been started, at uptime Since.
	Begun bool
	Since time.Duration
	// Inherited says that an earlier run of the agent made the promise.
	Inherited bool
}

// Promise records an action. It stands even if the flash does not take it, since
// a reboot or reset may be what mends the flash. Each command key of a Reboot
// becomes an M Reboot event in the next boot.
func (q *Queue) Promise(action Action, commandKeys ...string) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.promised = include(q.promised, action)
	return q.saved.Record(func(s *saved) {
		keys := slices.Concat(s.Promises[action].CommandKeys, commandKeys)
		if s.Promises == nil {
			s.Promises = map[Action]promise{}
		}
		s.Promises[action] = promise{Boot: q.bootID, CommandKeys: keys[max(0, len(keys)-maxStored):]}
	})
}

// Promised reports whether the action is owed, and its progress.
func (q *Queue) Promised(action Action) (progress Progress, owed bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	p, owed := q.saved.Get().Promises[action]
	progress.Inherited = !slices.Contains(q.promised, action)
	if p.Begun != nil {
		progress.Begun, progress.Since = true, *p.Begun
	}
	return progress, owed
}

// Begin notes that the action's hook is about to run.
func (q *Queue) Begin(action Action, uptime time.Duration) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.saved.Record(func(s *saved) { s.begin(action, q.bootID, uptime) })
}

// BeginDurably is Begin that changes nothing unless the flash takes it.
func (q *Queue) BeginDurably(action Action, uptime time.Duration) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.saved.Update(func(s *saved) error {
		s.begin(action, q.bootID, uptime)
		return nil
	})
}

func (s *saved) begin(action Action, bootID string, uptime time.Duration) {
	if s.Promises == nil {
		s.Promises = map[Action]promise{}
	}
	s.Promises[action] = promise{Boot: bootID, CommandKeys: s.Promises[action].CommandKeys, Begun: &uptime}
}

// Abandon drops an action that failed.
func (q *Queue) Abandon(action Action) error {
	return q.saved.Record(func(s *saved) { delete(s.Promises, action) })
}

// settlePromises turns what an earlier boot promised into events.
func (s *saved) settlePromises(bootID string) {
	reboot, ordered := s.Promises[Reboot]
	if reset, ok := s.Promises[Settle]; ok && reset.Boot != bootID {
		if delete(s.Promises, Settle); !ordered {
			s.Registered = ""
		}
	}
	if ordered && reboot.Boot != bootID {
		for _, key := range reboot.CommandKeys {
			s.Pending = append(s.Pending, Event{MReboot, key})
		}
		delete(s.Promises, Reboot)
	}
}
