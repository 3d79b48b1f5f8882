package event

import "slices"

// RetryCount is the count that an earlier run left.
func (q *Queue) RetryCount() uint32 { return q.saved.Get().RetryCount }

// KeepChanged saves the names of changed parameters for the next run, and
// whether they are the rest of an Inform that had no room for them.
func (q *Queue) KeepChanged(paths []string, backlog bool) error {
	return q.saved.SaveBestEffort(func(s *saved) {
		s.Changed = paths
		s.Backlog = backlog
	})
}

// Changed returns what KeepChanged saved, until it is delivered.
func (q *Queue) Changed() (paths []string, backlog bool) {
	s := q.saved.Get()
	return s.Changed, s.Backlog
}

// ExpectRetry has the next run retry the session that is open, should a kill or
// a power cut end it (TR-069 3.7.1.4). The Checkpoint after a success undoes it.
func (q *Queue) ExpectRetry() error { return q.saved.SaveBestEffort((*saved).expectRetry) }

// ExpectRetryIfStored does the same, but only as part of a write that work makes.
func (q *Queue) ExpectRetryIfStored(work func()) { q.saved.AddToCommits((*saved).expectRetry, work) }

func (s *saved) expectRetry() { s.RetryCount = max(s.RetryCount, 1) }

// Checkpoint saves what a reboot must not lose after a session or at exit: an
// undelivered PERIODIC, and the retry count. Unless exact, the count is saved
// only when it leaves or reaches zero, so a long outage costs no more writes
// than a short one.
func (q *Queue) Checkpoint(retryCount uint32, exact bool) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	periodic := Event{Code: Periodic}
	keepPeriodic := (retryCount > 0 || exact) && slices.Contains(q.unstored, periodic)
	return q.saved.SaveBestEffort(func(s *saved) {
		if keepPeriodic {
			q.storeOnce(s, periodic)
		}
		if exact || retryCount == 0 || s.RetryCount == 0 {
			s.RetryCount = retryCount
		}
	})
}
