package transfer

import (
	"slices"
	"time"
)

// Status describes a queued transfer. It holds no URL or password.
type Status struct {
	Kind                                            Kind
	Requester, CommandKey, FileType, TargetFileName string
	// Reference and FileSize are those of the request.
	Reference, FileSize uint32
	Stage               Stage
	// StartsIn is zero once the transfer is due.
	StartsIn time.Duration
	// Received and Size count an image's bytes. Size is zero if unknown.
	Received, Size int64
	// ViewerWait is how much longer the transfer may wait for the viewer. It is zero unless it is waiting.
	ViewerWait time.Duration
	// Verified marks a download that is whole, and waits for its installer or handler.
	Verified bool
	// Paused marks a transfer that has begun and is not running, or an installed image for which no reboot is planned.
	Paused bool
	// Error is why the transfer, or its last attempt, failed.
	Error string
	// Unreported marks an upgrade that goes on although the server expects no result.
	Unreported bool
}

// waits has the IDs of the jobs that cannot take their next step yet.
type waits struct{ forViewer, verified, paused []string }

func (s *Service) publishWaits() {
	now := waits{forViewer: s.heldForViewer}
	for _, j := range s.jobs() {
		running := s.transferTask != nil && s.transferTask.jobID == j.ID
		switch {
		case j.Stage == Transferring && s.volatileOf(j.ID).verified:
			now.verified = append(now.verified, j.ID)
		case j.Stage == Transferring && !running, s.rebootAbandoned(j):
			now.paused = append(now.paused, j.ID)
		}
	}
	s.waits.Store(&now)
}

// List describes the queue, by due time.
func (s *Service) List() []Status {
	var list []Status
	waits := s.waits.Load()
	for _, j := range slices.DeleteFunc(s.jobs(), job.onlyAwaitsBoot) {
		status := Status{
			Kind: j.Kind, Requester: j.Requester, CommandKey: j.CommandKey, FileType: j.FileType, TargetFileName: j.TargetFileName, FileSize: j.FileSize,
			Reference: j.Reference, Stage: j.Stage, Received: s.storedBytes(j.ID), Size: int64(j.FileSize), Error: j.Failure.Reason, Unreported: j.Unreported,
			Verified: slices.Contains(waits.verified, j.ID), Paused: slices.Contains(waits.paused, j.ID),
		}
		if j.Partial.Version.Size > 0 {
			status.Size = j.Partial.Version.Size
		}
		age := j.Age.Read(s.deps.Box)
		status.StartsIn = j.startsIn(age)
		if slices.Contains(waits.forViewer, j.ID) {
			status.ViewerWait = max(0, j.ViewerWaitEnd-age)
		}
		list = append(list, status)
	}
	return list
}

// Percent is how much of a download has arrived. It is zero while the size is unknown.
func (s Status) Percent() int {
	if !s.Stage.transferPending() {
		return 100
	}
	return percent(s.Received, s.Size, s.FileSize)
}

// percent takes the size from the request if the server has given none.
func percent(received, size int64, requested uint32) int {
	if size <= 0 {
		size = int64(requested)
	}
	if size == 0 {
		return 0
	}
	return int(min(100, received*100/size))
}
