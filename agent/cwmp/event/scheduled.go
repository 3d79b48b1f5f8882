package event

import (
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"github.com/stbagent/stbagent/platform"
)

// scheduledInform is what a ScheduleInform asked for. Within its boot it runs on uptime, which
// cannot step; after that on At, which is zero if the clock was not set.
type scheduledInform struct {
	CommandKey string        `json:"command_key,omitempty"`
	Boot       string        `json:"boot"`
	Uptime     time.Duration `json:"uptime_ns"`
	At         time.Time     `json:"at,omitzero"`
}

func (a scheduledInform) remaining(bootID string, clock platform.Clock) (left time.Duration, known bool) {
	if a.Boot == bootID {
		return a.Uptime - clock.Uptime(), true
	}
	return a.At.Sub(clock.Now()), clock.ClockTrusted()
}

// Schedule durably schedules an Inform. A command key that is in use already moves
// that Inform (TR-069 A.4.1.2).
func (q *Queue) Schedule(commandKey string, delay time.Duration, clock platform.Clock) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	inform := scheduledInform{CommandKey: commandKey, Boot: q.bootID, Uptime: clock.Uptime() + delay}
	if clock.ClockTrusted() {
		inform.At = clock.Now().Add(delay).UTC()
	}
	return q.saved.Update(func(s *saved) error {
		maps.DeleteFunc(s.ScheduledInforms, func(_ string, a scheduledInform) bool {
			return commandKey != "" && a.CommandKey == commandKey
		})
		if len(s.ScheduledInforms) >= maxStored {
			return ErrFull
		}
		if s.ScheduledInforms == nil {
			s.ScheduledInforms = map[string]scheduledInform{}
		}
		s.ScheduledInforms[rand.Text()] = inform
		return nil
	})
}

// NextScheduledInform returns the time until the earliest scheduled Inform.
func (q *Queue) NextScheduledInform(clock platform.Clock) (left time.Duration, isScheduled bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, a := range q.saved.Get().ScheduledInforms {
		if remaining, known := a.remaining(q.bootID, clock); known && (!isScheduled || remaining < left) {
			left, isScheduled = remaining, true
		}
	}
	return left, isScheduled
}

// RaiseScheduledInforms turns the scheduled Informs that are due into events.
func (q *Queue) RaiseScheduledInforms(clock platform.Clock) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.saved.Record(func(s *saved) {
		for _, id := range slices.Sorted(maps.Keys(s.ScheduledInforms)) {
			a := s.ScheduledInforms[id]
			if left, known := a.remaining(q.bootID, clock); known && left <= 0 {
				q.keep(s, Event{Code: Scheduled})
				s.Pending = append(s.Pending, Event{MScheduleInform, a.CommandKey})
				delete(s.ScheduledInforms, id)
			}
		}
	})
}
