package event

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/stbagent/stbagent/agent/state"
)

// maxStored bounds each kind of stored entry.
const maxStored = 16

// ErrFull refuses one more stored entry.
var ErrFull = errors.New("too many are waiting already")

// saved is the queue's part of the state. BOOTSTRAP and BOOT are not in Pending,
// but follow from Registered and BootReported. That way a boot writes nothing before
// its Inform, and no crash can separate a new ACS URL from its BOOTSTRAP.
type saved struct {
	// Registered names the ACS and identity whose BOOTSTRAP was delivered.
	Registered   string  `json:"registered,omitempty"`
	BootReported string  `json:"boot_reported,omitempty"`
	Pending      []Event `json:"pending,omitempty"`
	RetryCount   uint32  `json:"retry_count,omitempty"`
	// OrderedBoot is the id of the last boot that the ACS ordered or an upgrade caused.
	OrderedBoot string `json:"ordered_boot,omitempty"`
	// Reported has values as the ACS last saw them, to notice changes made while the agent was down.
	Reported map[string]string `json:"reported,omitempty"`
	// Changed lists the parameters whose changes were pending when the agent stopped.
	Changed []string `json:"changed,omitempty"`
	// Backlog says that they were left out of an Inform, and so call for a session.
	Backlog bool `json:"backlog,omitempty"`
	// OldACS says that the ACS took the last Inform only in CWMP 1.0.
	OldACS bool `json:"old_acs,omitempty"`

	ScheduledInforms map[string]scheduledInform `json:"appointments,omitempty"`
}

// Queue is safe for concurrent use. Only one Batch is being delivered at a time.
type Queue struct {
	saved *state.Section[saved]

	mu           sync.Mutex
	bootID       string
	registration string
	// unstored events are in memory only.
	unstored []Event
	// taken counts the stored events that are in the Batch being delivered.
	taken int
	// recurred lists those of them that were raised again since, and so stay pending.
	recurred []Event
	// overflow lists those that the Batch had no room for.
	overflow []Event
	// informAttempted says that a Batch was taken since Start.
	informAttempted bool
}

// NewQueue returns the queue kept in store. Except for RaiseDurably and Schedule,
// a method's error means that its change holds but is not yet on flash.
func NewQueue(store *state.Store) *Queue {
	return &Queue{saved: state.SectionOf[saved](store, "events")}
}

// Start takes up what an earlier run left. Each of rebootKeys becomes an M Reboot.
// afterReset repeats a BOOTSTRAP that was sent before the reset's own reboot.
func (q *Queue) Start(bootID string, rebootKeys []string, afterReset bool) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.bootID = bootID
	q.registration = ""
	q.unstored = nil
	q.informAttempted = false
	return q.saved.SaveBestEffort(func(s *saved) {
		if afterReset {
			s.Registered = ""
		}
		if afterReset || len(rebootKeys) > 0 {
			s.OrderedBoot = bootID
		}
		for _, key := range rebootKeys {
			s.Pending = append(s.Pending, Event{MReboot, key})
		}
		// A scheduled Inform without a date does not survive a reboot (TR-069 A.4.1.2).
		maps.DeleteFunc(s.ScheduledInforms, func(_ string, inform scheduledInform) bool { return inform.Boot != bootID && inform.At.IsZero() })
	})
}

// NoteOrderedBoot records that this boot was ordered, where Start's arguments do not show it.
func (q *Queue) NoteOrderedBoot() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.saved.SaveBestEffort(func(s *saved) { s.OrderedBoot = q.bootID })
}

// BootWasOrdered outlasts a restart of the agent, but not the next boot, even if
// the events of this one are still pending then.
func (q *Queue) BootWasOrdered() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.saved.Get().OrderedBoot == q.bootID
}

// HasEverRegistered is false for a box that is new or was reset. It stays true for
// one that is moved to another ACS, as a whole fleet may be.
func (q *Queue) HasEverRegistered() bool { return q.BootReported() != "" }

// Register names the ACS and identity in use. If that differs from the one
// before, BOOTSTRAP is raised and the undelivered events are discarded.
func (q *Queue) Register(registration string) (changed bool, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	before := q.registration
	if before == "" {
		before = q.saved.Get().Registered
	}
	q.registration = registration
	if before == "" || before == registration {
		return false, nil
	}
	q.unstored = nil
	return true, q.saved.SaveBestEffort(func(s *saved) {
		s.Registered = ""
		s.Pending = nil
		s.Changed = nil
		s.RetryCount = 0
		if q.informAttempted {
			s.BootReported = q.bootID
		}
	})
}

// Raise adds an event without touching the flash.
func (q *Queue) Raise(code Code) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.unstored = include(q.unstored, Event{Code: code})
}

// RaiseDurably adds an event that outlasts a reboot.
func (q *Queue) RaiseDurably(code Code) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.saved.Commit(func(s *saved) error {
		e := Event{Code: code}
		if len(s.Pending) >= maxStored && !slices.Contains(s.Pending, e) {
			return ErrFull
		}
		q.storeOnce(s, e)
		return nil
	})
}

// storeOnce stores a single event once, however often it happens.
func (q *Queue) storeOnce(s *saved, e Event) {
	if at := slices.Index(s.Pending, e); at < 0 {
		s.Pending = append(s.Pending, e)
	} else if at < q.taken {
		q.recurred = include(q.recurred, e)
	}
}

func include(list []Event, item Event) []Event {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// Pending lists the events that wait for a session.
func (q *Queue) Pending() []Event {
	q.mu.Lock()
	defer q.mu.Unlock()
	return List(slices.Concat(q.stored(), q.unstored))
}

// IsPending reports whether a single event waits for a session.
func (q *Queue) IsPending(code Code) bool { return slices.Contains(q.Pending(), Event{Code: code}) }

// stored lists the pending events that follow from the state.
func (q *Queue) stored() []Event {
	s := q.saved.Get()
	var events []Event
	if s.Registered != q.registration || s.Registered == "" {
		events = append(events, Event{Code: Bootstrap})
	}
	if s.BootReported != q.bootID {
		events = append(events, Event{Code: Boot})
	}
	return append(events, s.Pending...)
}

// Reported returns the values given to the last Delivered.
func (q *Queue) Reported() map[string]string { return q.saved.Get().Reported }

// IsRegistered reports whether BOOTSTRAP was delivered for this ACS and identity.
func (q *Queue) IsRegistered(registration string) bool {
	return q.saved.Get().Registered == registration
}

// BootReported is the id of the last boot whose BOOT was delivered.
func (q *Queue) BootReported() string { return q.saved.Get().BootReported }

// OldACS returns what was given to the last Delivered.
func (q *Queue) OldACS() bool { return q.saved.Get().OldACS }
