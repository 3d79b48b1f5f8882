package event

import (
	"maps"
	"slices"
)

// Batch is the events of one Inform.
type Batch struct {
	Events []Event
	// Overflowed is set if there was no room for some M events, which stay pending.
	Overflowed bool
	// Withheld lists the events that were held back, which stay pending too.
	Withheld []Event

	unstored []Event
}

// Take starts the delivery of the pending events. Delivered or Return ends it.
// reserved is how many entries of the Inform the caller needs for its own events.
// An unstored event stays pending if withhold returns true for it.
func (q *Queue) Take(reserved int, withhold func(Code) bool) Batch {
	q.mu.Lock()
	defer q.mu.Unlock()
	var batch Batch
	for _, e := range q.unstored {
		if withhold(e.Code) {
			batch.Withheld = append(batch.Withheld, e)
		} else {
			batch.unstored = append(batch.unstored, e)
		}
	}
	q.unstored = slices.Clone(batch.Withheld)
	batch.Events, q.overflow = fit(List(slices.Concat(q.stored(), batch.unstored)), maxPerInform-reserved)
	batch.Overflowed = len(q.overflow) > 0
	q.taken = len(q.saved.Get().Pending)
	q.informAttempted = true
	return batch
}

// fit divides a List into what fits in room and the rest. Each part has the
// single events that go with its M events. M Reboot goes first, because
// its BOOT would look like another boot if it came again.
func fit(events []Event, room int) (now, later []Event) {
	if len(events) <= room {
		return events, nil
	}
	chosen := make([]bool, len(events))
	choose := func(wanted func(i int) bool) {
		for i := range events {
			if room > 0 && !chosen[i] && wanted(i) {
				chosen[i] = true
				room--
			}
		}
	}
	isFirstOfItsCode := func(i int) bool {
		return slices.IndexFunc(events, func(e Event) bool { return e.Code == events[i].Code }) == i
	}
	choose(isFirstOfItsCode)
	choose(func(i int) bool { return events[i].Code == MReboot })
	choose(func(int) bool { return true })

	for i, e := range events {
		if chosen[i] {
			now = append(now, e)
			continue
		}
		switch e.Code {
		case MReboot:
			later = include(later, Event{Code: Boot})
		case MScheduleInform:
			later = include(later, Event{Code: Scheduled})
		}
		later = append(later, e)
	}
	return now, later
}

// Delivery is what went with the events of an Inform that the ACS accepted.
type Delivery struct {
	// Reported has the values whose changes are to be noticed after a restart.
	Reported map[string]string
	// LeftOut lists the changed parameters that the Inform had no room for.
	LeftOut []string
	// OldACS is set if the ACS seems to know only CWMP 1.0.
	OldACS bool
}

// Delivered forgets the events of the Batch. If that takes a write, the same
// write does what ExpectRetry does.
func (q *Queue) Delivered(delivery Delivery) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	taken := q.taken
	kept := slices.Concat(q.recurred, q.overflow)
	q.endBatch()
	leftOut := make(map[string]bool, len(delivery.LeftOut))
	for _, path := range delivery.LeftOut {
		leftOut[path] = true
	}
	hadStored := taken > 0 || q.saved.Get().Registered != q.registration || q.saved.Get().BootReported != q.bootID
	return q.saved.SaveBestEffort(func(s *saved) {
		if hadStored || !maps.Equal(s.Reported, delivery.Reported) {
			s.expectRetry()
		}
		s.Registered = q.registration
		s.BootReported = q.bootID
		s.Reported = delivery.Reported
		s.OldACS = delivery.OldACS
		s.Pending = append(kept, s.Pending[min(taken, len(s.Pending)):]...)
		s.Changed = slices.DeleteFunc(s.Changed, func(path string) bool { return !leftOut[path] })
		s.Backlog = len(s.Changed) > 0
	})
}

// Return puts back the events of an Inform that got no answer.
func (q *Queue) Return(batch Batch) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.endBatch()
	for _, e := range batch.unstored {
		if e.Code != ConnectionRequest { // It is never retried.
			q.unstored = include(q.unstored, e)
		}
	}
}

func (q *Queue) endBatch() {
	q.taken = 0
	q.recurred = nil
	q.overflow = nil
}
