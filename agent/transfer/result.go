package transfer

import (
	"slices"
	"time"

	"github.com/stbagent/stbagent/platform"
)

// Completion names a transfer whose end the server has yet to acknowledge.
type Completion struct {
	Kind       Kind
	CommandKey string
	id         string
}

// Result is how a transfer ended.
type Result struct {
	Completion
	// Err is nil or an Error.
	Err error
	// Reference is that of the Request. If there is one, Address is its URL without secrets.
	Reference uint32
	Address   string
	// Reached is how far an upgrade came: Transferring, Installing or Confirming. It is empty for any other file.
	Reached Stage
	// IsRunning says that the box runs the version which the upgrade brought, confirmed or not.
	IsRunning bool
	// Output is the end of what the Command of a Handler with a Requester has printed.
	Output string
	// The times are zero if the clock was not set.
	StartTime, CompleteTime time.Time
}

func (j job) completion() Completion { return Completion{j.Kind, j.CommandKey, j.ID} }

func (j job) reached() Stage {
	switch {
	case !j.isFirmware():
		return ""
	case j.Upgrade.ToVersion != "":
		return Confirming
	case j.Upgrade != upgrade{}:
		return Installing
	}
	return Transferring
}

// Completions lists what a session should announce, and Hold.Answered gives their
// results. It includes a new image that the server's first answer will have confirmed.
func (s *Service) Completions() []Completion {
	s.mu.Lock()
	defer s.mu.Unlock()
	var completions []Completion
	for _, j := range s.visibleJobs("") {
		if j.Stage == Done || j.Stage == Confirming && !s.serverAnswered {
			completions = append(completions, j.completion())
		}
	}
	return completions
}

// AddRequester lets a party other than the ACS's RPCs use the queue. Its transfers are
// not among the Completions: resultReady, which is like Deps.ResultReady, says that
// ResultsFor has a new entry. It must be called before Start.
func (s *Service) AddRequester(name string, resultReady func()) { s.requesters[name] = resultReady }

// ResultsFor lists a requester's results that are not yet acknowledged.
func (s *Service) ResultsFor(requester string) []Result {
	var completions []Completion
	for _, j := range s.visibleJobs(requester) {
		completions = append(completions, j.completion())
	}
	return s.resultsOf(completions)
}

// resultsOf leaves out the jobs that are not done.
func (s *Service) resultsOf(completions []Completion) []Result {
	var results []Result
	for _, j := range s.jobs() {
		if j.Stage != Done || !slices.Contains(completions, j.completion()) {
			continue
		}
		result := Result{Completion: j.completion(), Output: j.Output, StartTime: j.StartTime, CompleteTime: j.CompleteTime}
		result.Reference = j.Reference
		result.Address = j.Address
		result.Reached = j.reached()
		result.IsRunning = result.Reached == Confirming && j.Upgrade.ToVersion != j.Upgrade.FromVersion && j.Upgrade.ToVersion == s.version()
		if j.Failure.Cause != 0 {
			result.Err = j.Failure
		}
		results = append(results, result)
	}
	return results
}

// Acknowledge forgets a result that the server has taken.
func (s *Service) Acknowledge(result Result) {
	s.change(func() {
		s.recordQueue(func(q *queue) { delete(q.Jobs, result.id) })
		s.removeUnusedFiles() // The next Start would take a file without a job for an upgrade to restore.
	})
}

// DiscardResults forgets the results that were meant for another server (TR-069
// 3.7.1.5). Transfers that are not over go on, and a new image is still confirmed.
func (s *Service) DiscardResults() {
	s.change(func() {
		s.recordQueue(func(q *queue) {
			for id, j := range q.Jobs {
				switch {
				case j.Requester != "":
				case j.Stage == Done:
					delete(q.Jobs, id)
				case j.Stage == Confirming:
					q.edit(id, func(j *job) { j.Unreported = true })
				}
			}
		})
	})
}

// finish gives a job its result, and drops its image and credentials.
func (s *Service) finish(j job, failure Error) {
	s.logResult(j, failure)
	output := s.hookOutput(j)
	s.recordQueue(func(q *queue) {
		if !j.Unreported {
			q.edit(j.ID, func(j *job) {
				j.conclude(failure, s.now())
				j.Output = output
			})
			return
		}
		delete(q.Jobs, j.ID)
		if failure.Cause == 0 {
			q.correctEarlyReport(j, s.now())
		}
	})
	if !j.Unreported && s.volatileOf(j.ID).awaited == 0 {
		s.due.resultsFor = append(s.due.resultsFor, j.Requester)
	}
	delete(s.volatile, j.ID)
	s.removeUnusedFiles()
	s.retrySave()
}

func (s *Service) logResult(j job, failure Error) {
	if failure.Cause == 0 {
		s.deps.Log.Info("transfer succeeded", "method", j.Kind, "command_key", j.CommandKey)
	} else {
		s.deps.Log.Warn("transfer failed", "method", j.Kind, "command_key", j.CommandKey, "code", int(failure.Cause), "error", failure)
	}
}

// reportEarly reports a failure while the image may yet boot. The report is a
// second job with the same Sequence, and the upgrade goes on as Unreported.
func (s *Service) reportEarly(j job, failure Error) {
	if j.Unreported {
		return
	}
	s.logResult(j, failure)
	report := j
	report.ID = newID()
	report.conclude(failure, s.now())
	s.recordQueue(func(q *queue) {
		q.edit(j.ID, func(j *job) {
			j.Unreported = true
			j.Failure = failure
			q.Jobs[report.ID] = report
		})
	})
	s.removeUnusedFiles()
	s.due.resultsFor = append(s.due.resultsFor, j.Requester)
}

// correctEarlyReport turns an early report into a success, if the upgrade has
// succeeded before the server took that report.
func (q *queue) correctEarlyReport(succeeded job, now time.Time) {
	for id, report := range q.Jobs {
		if report.Sequence == succeeded.Sequence && report.Stage == Done {
			report.Upgrade = succeeded.Upgrade
			report.conclude(Error{}, now)
			q.Jobs[id] = report
		}
	}
}

func (s *Service) now() time.Time { return Timestamp(s.deps.Box) }

// Timestamp is the time for a result. It is zero while the clock is unset.
func Timestamp(clock platform.Clock) time.Time {
	if !clock.ClockTrusted() {
		return time.Time{}
	}
	return clock.Now().UTC().Truncate(time.Second)
}
