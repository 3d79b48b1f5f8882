package event

import (
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"github.com/stbagent/stbagent/platform"
)

// appointment is a ScheduleInform. Within its boot it runs on uptime, which
// cannot step; after that on At, which is zero if the clock was not set.
type appointment struct {
	CommandKey string        `json:"command_key,omitempty"`
	Boot       string        `json:"boot"`
	Uptime     time.Duration `json:"uptime_ns"`
	At         time.Time     `json:"at,omitzero"`
}

func (a appointment) remaining(bootID string, clock platform.Clock) (left time.Duration, known bool) {
	if a.Boot == bootID {
		return a.Uptime - clock.Uptime(), true
	}
	return a.At.Sub(clock.Now()), clock.ClockTrusted()
}

// Schedule durably books an Inform. A command key that is booked already moves
// that appointment (TR-069 A.4.1.2).
func (q *Queue) Schedule(commandKey string, delay time.Duration, clock platform.Clock) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	booked := appointment{CommandKey: commandKey, Boot: q.bootID, Uptime: clock.Uptime() + delay}
	if clock.ClockTrusted() {
		booked.At = clock.Now().Add(delay).UTC()
	}
	return q.saved.Update(func(s *saved) error {
		maps.DeleteFunc(s.Appointments, func(_ string, a appointment) bool {
			return commandKey != "" && a.CommandKey == commandKey
		})
		if len(s.Appointments) >= maxStored {
			return ErrFull
		}
		if s.Appointments == nil {
			s.Appointments = map[string]appointment{}
		}
		s.Appointments[rand.Text()] = booked
		return nil
	})
}

// NextAppointment returns the time until the earliest booked Inform.
func (q *Queue) NextAppointment(clock platform.Clock) (left time.Duration, booked bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, a := range q.saved.Get().Appointments {
		if remaining, known := a.remaining(q.bootID, clock); known && (!booked || remaining < left) {
			left, booked = remaining, true
		}
	}
	return left, booked
}

// RaiseAppointments turns the appointments that are due into events.
func (q *Queue) RaiseAppointments(clock platform.Clock) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.saved.Record(func(s *saved) {
		for _, id := range slices.Sorted(maps.Keys(s.Appointments)) {
			a := s.Appointments[id]
			if left, known := a.remaining(q.bootID, clock); known && left <= 0 {
				q.keep(s, Event{Code: Scheduled})
				s.Pending = append(s.Pending, Event{MScheduleInform, a.CommandKey})
				delete(s.Appointments, id)
			}
		}
	})
}
