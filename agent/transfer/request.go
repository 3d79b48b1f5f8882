package transfer

import (
	"cmp"
	"crypto/rand"
	"errors"
	"os"
	"time"

	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/internal/httpclient"
	"github.com/stbagent/stbagent/internal/redact"
)

// File types of TR-069 A.3.2.8.
const (
	FirmwareImage    = "1 Firmware Upgrade Image"
	VendorConfigFile = "3 Vendor Configuration File"
)

const (
	// maxJobs is all that an ACS can be told of (TR-069 A.4.1.7).
	maxJobs  = 16
	idLength = 12
)

// Request describes a file to transfer. The methods that take one return once it
// is on flash, or refuse it with an Error.
type Request struct {
	// Requester is empty for the ACS's own RPCs. Any other must be known to AddRequester.
	Requester string
	// CommandKey is the requester's name for the transfer, and need not be unique.
	CommandKey string
	// Reference is a requester's number for the transfer, or zero.
	Reference uint32
	// FileType is one of those of TR-069 A.3.2.8 and A.4.1.5, as the state stores them.
	FileType                string
	URL, Username, Password string
	// FileSize, which is zero if unknown, and TargetFileName describe a download.
	FileSize       uint32
	TargetFileName string
	// Checksum is that of a download as the server has it, with any appended signature.
	Checksum Checksum
	// Keep ends a download of firmware once it is verified. The image stays for Activate,
	// until the next one is fetched, other firmware runs or the state needs the room.
	Keep bool
	// Environment has further variables for the Command of the type's Handler, as NAME=VALUE.
	Environment []string
	// ViewerWaitLimit, unless it is zero, has a scheduled download or a Run wait for the
	// viewer as a plain download does, but no longer than this after the request.
	ViewerWaitLimit time.Duration

	argument, keptID string
}

// Download queues a download that begins after delay.
func (s *Service) Download(request Request, delay time.Duration) error {
	return s.enqueueDownload(Download, request, after(delay))
}

// ScheduleDownload queues a download that runs only within the windows.
func (s *Service) ScheduleDownload(request Request, windows []Window) error {
	if err := checkWindows(windows); err != nil {
		return err
	}
	return s.enqueueDownload(ScheduledDownload, request, windows)
}

func checkWindows(windows []Window) error {
	if len(windows) == 0 {
		return fail(InvalidRequest, "a time window is needed")
	}
	for i, w := range windows {
		switch {
		case w.End <= w.Start:
			return fail(InvalidRequest, "a time window must end after it starts")
		case i > 0 && w.Start < windows[i-1].End:
			return fail(InvalidRequest, "a time window starts before the one before it has ended")
		}
	}
	return nil
}

// Run queues a run of the Command of the request's Handler, with argument in place of a
// file. It takes its turn as a download would, and begins within the time given or never.
func (s *Service) Run(request Request, argument string, within time.Duration) error {
	request.argument = argument
	return s.enqueue(ScheduledDownload, request, []Window{{End: within}})
}

// prepareRun takes the place of the download in a job that Run has queued.
func (s *Service) prepareRun(j job) error {
	if len(s.handlers[j.FileType].Command) == 0 {
		return fail(DownloadFailed, "no command is configured for %q", j.FileType)
	}
	return os.MkdirAll(s.deps.Dir, 0o700) // It holds the hook's record.
}

// Upload queues the upload of a log or configuration, to begin after delay.
func (s *Service) Upload(request Request, delay time.Duration) error {
	if err := s.CheckUpload(request); err != nil {
		return err
	}
	return s.enqueue(Upload, request, after(delay))
}

// CheckUpload returns the Error for a request whose file type or URL Upload refuses.
func (s *Service) CheckUpload(request Request) error {
	if _, ok := s.findSource(request.FileType); !ok {
		return fail(InvalidRequest, "FileType %q names no row of DeviceInfo.VendorConfigFile or DeviceInfo.VendorLogFile", request.FileType)
	}
	return checkURL(request.URL)
}

// Cancel drops each of the ACS's transfers with the command key. One that has reached its
// installer, its handler or its end stays, and gives an Error.
func (s *Service) Cancel(commandKey string) error {
	return s.cancel(func(j job) bool { return j.Requester == "" && j.CommandKey == commandKey })
}

// CancelFor is Cancel for the transfer that a requester has given a Reference.
func (s *Service) CancelFor(requester string, reference uint32) error {
	return s.cancel(func(j job) bool { return j.Requester == requester && j.Reference == reference })
}

func (s *Service) cancel(isMeant func(job) bool) (err error) {
	s.change(func() {
		var cancelled []string
		saveErr := s.queue.Commit(func(q *queue) error {
			for id, j := range q.Jobs {
				switch {
				case !isMeant(j):
				case !j.Stage.transferPending():
					err = fail(TooLateToCancel, "the transfer is already %s", j.Stage)
				default:
					cancelled = append(cancelled, id)
					delete(q.Jobs, id)
				}
			}
			return nil
		})
		if saveErr != nil {
			if len(cancelled) > 0 {
				err = fail(Internal, "%v", saveErr)
			}
			return
		}
		for _, id := range cancelled {
			s.stopTransfer(id)
			delete(s.volatile, id)
		}
		s.removeUnusedFiles()
	})
	return err
}

func newID() string { return rand.Text()[:idLength] }

// after returns one window that never ends.
func after(delay time.Duration) []Window { return []Window{{Start: delay, End: never}} }

func checkURL(text string) error {
	switch _, err := httpclient.ParseURL(text); {
	case errors.Is(err, httpclient.ErrScheme):
		return fail(UnsupportedProtocol, "%v", err)
	case err != nil:
		return fail(InvalidRequest, "%v", err)
	}
	return nil
}

func (s *Service) enqueueDownload(kind Kind, request Request, windows []Window) error {
	if err := checkURL(request.URL); err != nil {
		return err
	}
	if err := request.Checksum.validate(); err != nil {
		return err
	}
	rules, err := s.rulesFor(request.FileType, request.Requester)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(s.deps.Dir, 0o700); err != nil {
		return fail(DownloadFailed, "%v", err)
	}
	// An image that is on disk now will be gone when this one's turn comes.
	var freed int64
	for _, other := range s.jobs() {
		freed += s.storedBytes(other.ID)
	}
	if kept := s.queue.Get().Kept; kept != nil && request.FileType == FirmwareImage {
		freed += s.storedBytes(kept.ID)
	}
	if err := s.checkRoom(rules, int64(request.FileSize), freed); err != nil {
		return asError(err, DownloadFailed)
	}
	return s.enqueue(kind, request, windows)
}

func (s *Service) enqueue(kind Kind, request Request, windows []Window) (err error) {
	j := job{
		ID: cmp.Or(request.keptID, newID()), Kind: kind, Requester: request.Requester, Stage: Waiting, Windows: windows, Age: s.startStopwatch(),
		CommandKey: request.CommandKey, FileType: request.FileType, FileSize: request.FileSize, TargetFileName: request.TargetFileName,
		Remote: remote{request.URL, request.Username, request.Password}, Argument: request.argument,
		Environment: request.Environment, ViewerWaitLimit: request.ViewerWaitLimit,
		Reference: request.Reference, Checksum: request.Checksum, Keep: request.Keep, Activates: request.keptID != "",
	}
	if j.Reference != 0 {
		j.Address = redact.URL(request.URL)
	}
	// Such an upgrade gets in however full the queue is, since it may be what mends the box.
	isRequestersUpgrade := j.Requester != "" && j.isFirmware()
	if isRequestersUpgrade {
		j.OrderedOn = s.version()
	}
	s.change(func() {
		if _, queued := s.queue.Get().Jobs[j.ID]; queued {
			err = fail(QueueFull, "the image is already being activated")
			return
		}
		if len(s.visibleJobs(request.Requester)) >= maxJobs && !isRequestersUpgrade {
			err = fail(QueueFull, "%d transfers are already queued", maxJobs)
			return
		}
		saveErr := s.queue.Commit(func(q *queue) error {
			q.add(j)
			return nil
		})
		if saveErr != nil {
			err = fail(Internal, "%v", saveErr)
			return
		}
		s.volatileOf(j.ID).held = s.holds > 0
	})
	return err
}

func (s *Service) startStopwatch() state.Stopwatch {
	return state.StartStopwatch(s.deps.Box.BootID(), s.deps.Box)
}
