package transfer

import (
	"cmp"
	"slices"
	"time"
)

// reconnectTime is how long after a start a job that was waiting for the viewer goes
// on waiting in any case. The agent does not remember that the box was busy.
const reconnectTime = time.Minute

// awaitViewer returns how long a job must put off its installer, handler or reboot, if
// the box stays busy. All of a job's waits end firmware.viewer_wait after the first
// began. A ScheduleDownload has its window's mode instead, unless it has a ViewerWaitLimit.
func (s *Service) awaitViewer(j job) time.Duration {
	sparesViewer := j.Kind == Download || j.ViewerWaitLimit > 0
	if !sparesViewer || s.config.ViewerWait == 0 || s.handlers[j.FileType].WhileBusy {
		return 0
	}
	busyFor := never
	if !s.busy {
		busyFor = s.volatileOf(j.ID).assumeBusyUntil - s.deps.Box.Uptime()
	}
	wouldOvertake := func(other job) bool {
		return other.ID != j.ID && other.FileType == j.FileType && s.isScheduledAndDue(other)
	}
	if busyFor <= 0 || slices.ContainsFunc(s.jobs(), wouldOvertake) {
		return 0
	}
	age := j.Age.Read(s.deps.Box)
	end := j.ViewerWaitEnd
	if end == 0 {
		end = min(age+s.config.ViewerWait, cmp.Or(j.ViewerWaitLimit, never))
		s.deps.Log.Info("the download waits for the viewer", "command_key", j.CommandKey, "at_most", max(0, end-age).Round(time.Second))
		s.record(j.ID, func(j *job) { j.ViewerWaitEnd = end })
	}
	if age >= end {
		return 0
	}
	s.heldForViewer = append(s.heldForViewer, j.ID)
	return min(busyFor, end-age)
}

// isScheduledAndDue is true of a download whose window is open. It must neither miss that
// window behind an earlier file of its type, nor overtake that file and be replaced by it.
func (s *Service) isScheduledAndDue(j job) bool {
	if j.Kind != ScheduledDownload || !j.Stage.transferPending() {
		return false
	}
	may, _ := s.mayRun(j)
	return may
}

// imageAwaitsViewer looks only at the jobs that this pass over the queue has met, which are due earlier.
func (s *Service) imageAwaitsViewer() bool {
	return slices.ContainsFunc(s.heldForViewer, func(id string) bool { return s.queue.Get().Jobs[id].isFirmware() })
}
