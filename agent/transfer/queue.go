package transfer

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

const sectionName = "transfers"

// queue is this package's section of the state.
type queue struct {
	// Jobs are keyed by a random ID, which also names their files.
	Jobs map[string]job
	// Kept is nil unless an image waits for Activate.
	Kept *keptImage
}

// edit changes a job, unless it was cancelled or a factory reset has removed it.
func (q *queue) edit(id string, change func(*job)) {
	if j, ok := q.Jobs[id]; ok {
		change(&j)
		q.Jobs[id] = j
	}
}

// add puts a job at the end of the queue.
func (q *queue) add(j job) {
	for _, other := range q.Jobs {
		j.Sequence = max(j.Sequence, other.Sequence+1)
	}
	if q.Jobs == nil {
		q.Jobs = map[string]job{}
	}
	q.Jobs[j.ID] = j
}

// jobs lists the queue by due time.
func (s *Service) jobs() []job {
	return slices.SortedFunc(maps.Values(s.queue.Get().Jobs), func(a, b job) int {
		return cmp.Or(cmp.Compare(a.dueAt(), b.dueAt()), cmp.Compare(a.Sequence, b.Sequence))
	})
}

// visibleJobs lists the jobs that a requester knows to be in the queue.
func (s *Service) visibleJobs(requester string) []job {
	return slices.DeleteFunc(s.jobs(), func(j job) bool { return j.Unreported || j.Requester != requester })
}

// commit changes a job only if that can be made durable.
func (s *Service) commit(id string, change func(*job)) error {
	return s.queue.Commit(func(q *queue) error {
		q.edit(id, change)
		return nil
	})
}

// record changes a job, even if the flash does not take it.
func (s *Service) record(id string, change func(*job)) {
	s.recordQueue(func(q *queue) { q.edit(id, change) })
}

func (s *Service) recordQueue(change func(*queue)) {
	if err := s.queue.SaveBestEffort(change); err != nil {
		s.deps.Log.Warn("transfer queue cannot be saved", "error", err)
	}
}

// retrySave writes what could not be saved while an image filled the flash.
func (s *Service) retrySave() { s.recordQueue(func(*queue) {}) }

// volatile is the part of a job that is not stored. Its instants are uptimes.
type volatile struct {
	// held keeps the job from starting until no Hold is left.
	held bool
	// resumed marks a job from before this start, when the network may not be up.
	resumed bool
	// verified says that the file is ready for its installer or handler, and authentic is File.Authentic.
	verified, authentic bool
	// assumeBusyUntil gives the box's software time to say again that it is busy.
	assumeBusyUntil time.Duration
	// installerOverdue marks an installer that has run past its deadline.
	installerOverdue bool
	// rebootBy is zero until the wait for the reboot has begun.
	rebootBy time.Duration
	// rebootAbandoned marks an installed image for which the agent will not reboot.
	rebootAbandoned bool
	// confirmAt is when a confirm_firmware that was killed runs again.
	confirmAt time.Duration
	// awaited counts the sessions that are waiting for the job's result.
	awaited int
}

func (s *Service) volatileOf(id string) *volatile {
	if s.volatile[id] == nil {
		s.volatile[id] = new(volatile)
	}
	return s.volatile[id]
}
