package event

import (
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/platform"
)

// scheduledInform is what a ScheduleInform asked for. It is due at Uptime in the
// boot with the id Boot. At is that moment's date, or zero if the clock was not set.
type scheduledInform struct {
	CommandKey string        `json:"command_key,omitempty"`
	Boot       string        `json:"boot"`
	Uptime     time.Duration `json:"uptime_ns"`
	At         time.Time     `json:"at,omitzero"`
}

// remaining returns the time until the Inform is due. After a reboot, that is known
// only once the clock is set.
func (i scheduledInform) remaining(bootID string, clock platform.Clock) (left time.Duration, known bool) {
	// This stopwatch reads zero when the Inform is due.
	overdue := state.Stopwatch{Elapsed: -i.Uptime, Boot: i.Boot, Origin: i.At}.Resumed(bootID, clock)
	return -overdue.Read(clock), overdue.IsCertain(clock)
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
	return q.saved.Commit(func(s *saved) error {
		maps.DeleteFunc(s.ScheduledInforms, func(_ string, other scheduledInform) bool {
			return commandKey != "" && other.CommandKey == commandKey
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
	for _, inform := range q.saved.Get().ScheduledInforms {
		if remaining, known := inform.remaining(q.bootID, clock); known && (!isScheduled || remaining < left) {
			left = remaining
			isScheduled = true
		}
	}
	return left, isScheduled
}

// RaiseScheduledInforms turns the scheduled Informs that are due into events.
func (q *Queue) RaiseScheduledInforms(clock platform.Clock) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.saved.SaveBestEffort(func(s *saved) {
		for _, id := range slices.Sorted(maps.Keys(s.ScheduledInforms)) {
			inform := s.ScheduledInforms[id]
			if left, known := inform.remaining(q.bootID, clock); known && left <= 0 {
				q.storeOnce(s, Event{Code: Scheduled})
				s.Pending = append(s.Pending, Event{MScheduleInform, inform.CommandKey})
				delete(s.ScheduledInforms, id)
			}
		}
	})
}
