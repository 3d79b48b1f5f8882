package transfer

import (
	"time"

	"github.com/stbagent/stbagent/agent/state"
)

// Stage is how far a transfer has come.
type Stage string

// The stages, in order. Firmware skips Applying, any other download the three
// stages after it, and an upload all four.
const (
	Waiting      Stage = "waiting"
	Transferring Stage = "transferring"
	Applying     Stage = "applying"
	Installing   Stage = "installing"
	Rebooting    Stage = "rebooting"
	Confirming   Stage = "confirming"
	// Done lasts until the result is acknowledged.
	Done Stage = "done"
)

func (s Stage) transferPending() bool { return s == Waiting || s == Transferring }

func (s Stage) upgrading() bool { return s == Installing || s == Rebooting || s == Confirming }

// Kind says how a transfer was requested.
type Kind string

// The kinds. Their texts are stored in the state.
const (
	Download          Kind = "Download"
	ScheduledDownload Kind = "ScheduleDownload"
	Upload            Kind = "Upload"
)

// job is a transfer as the state stores it.
type job struct {
	ID             string `json:"id"`
	Sequence       uint64 `json:"sequence"`
	Kind           Kind   `json:"method"`
	Requester      string `json:"requester,omitempty"`
	CommandKey     string `json:"command_key"`
	FileType       string `json:"file_type"`
	FileSize       uint32 `json:"file_size,omitempty"`
	TargetFileName string `json:"target_file_name,omitempty"`
	Remote         remote `json:"remote,omitzero"`
	// Reference, Checksum and Keep are those of the Request, and Address is Result.Address.
	Reference uint32   `json:"reference,omitempty"`
	Checksum  Checksum `json:"checksum,omitzero"`
	Keep      bool     `json:"keep,omitempty"`
	Address   string   `json:"address,omitempty"`
	// Activates says that the image is the kept one, and nothing is fetched.
	Activates bool `json:"activates,omitempty"`
	// OrderedOn is the software version that ran when a requester ordered an upgrade.
	OrderedOn string `json:"ordered_on,omitempty"`
	// Argument is given to the hook in place of a file, and nothing is fetched.
	Argument string `json:"argument,omitempty"`
	// Environment is that of the Request.
	Environment []string `json:"environment,omitempty"`
	Windows     []Window `json:"windows"`
	// Age is the time since the request, which Windows and NotBefore count from.
	Age state.Stopwatch `json:"age"`

	Stage Stage `json:"stage"`
	// NotBefore puts off a retry.
	NotBefore time.Duration `json:"not_before,omitempty"`
	Partial   partial       `json:"partial,omitzero"`
	Upgrade   upgrade       `json:"upgrade,omitzero"`
	// Authentic is File.Authentic, from the stage Applying on.
	Authentic bool `json:"authentic,omitempty"`
	// ViewerWaitEnd is the age at which the job stops waiting for the viewer. It
	// is zero until the job first waits.
	ViewerWaitEnd time.Duration `json:"viewer_wait_end,omitempty"`
	// ViewerWaitLimit is that of the Request.
	ViewerWaitLimit time.Duration `json:"viewer_wait_limit,omitempty"`

	StartTime    time.Time `json:"start_time,omitzero"`
	CompleteTime time.Time `json:"complete_time,omitzero"`
	// Failure is the result of a job that is done, and before that its last error.
	Failure Error `json:"fault,omitzero"`
	// Output is Result.Output.
	Output string `json:"output,omitempty"`
	// Unreported marks an upgrade that ends without a result, because DiscardResults
	// or a factory reset has dropped that, or reportEarly has made one already.
	Unreported bool `json:"unreported,omitempty"`
}

func (j job) isFirmware() bool { return j.Kind != Upload && j.FileType == FirmwareImage }

// noun is what messages call the job's file.
func (j job) noun() string {
	if j.isFirmware() {
		return "image"
	}
	return "file"
}

// onlyAwaitsBoot is true of an upgrade that is kept only so that its image is
// checked and confirmed, should the next boot start it.
func (j job) onlyAwaitsBoot() bool { return j.Stage == Rebooting && j.Unreported }

// conclude gives a job its result and drops its credentials.
func (j *job) conclude(failure Error, now time.Time) {
	j.Stage = Done
	j.Failure = failure
	j.CompleteTime = now
	j.Remote = remote{}
}

type remote struct {
	URL      string `json:"url"`
	Username string `json:"username,omitempty"`
	Password string `json:"password,omitempty"`
}

// Window is a span of time, counted from the request, in which a transfer may run.
type Window struct {
	Start time.Duration `json:"start"`
	End   time.Duration `json:"end"`
	// WhenIdle pauses the transfer while the box is busy.
	WhenIdle bool `json:"when_idle,omitempty"`
	// Retries is how many more times a temporary failure is retried in this window.
	Retries int `json:"retries,omitempty"`
}

const never = time.Duration(1<<63 - 1)

// window returns the index of the window that is open or comes next, or -1.
func (j job) window(age time.Duration) int {
	for i, w := range j.Windows {
		if max(age, j.NotBefore) < w.End {
			return i
		}
	}
	return -1
}

// startsIn is zero once a job is due, or its windows are over.
func (j job) startsIn(age time.Duration) time.Duration {
	index := j.window(age)
	if index < 0 || !j.Stage.transferPending() {
		return 0
	}
	return max(0, max(j.Windows[index].Start, j.NotBefore)-age)
}

// hasTimeToInstall keeps an installer out of the end of a window. Once started it
// cannot be stopped, and it may reboot the box by itself.
func (j job) hasTimeToInstall(age time.Duration) bool {
	const installTime = 5 * time.Minute
	index := j.window(age)
	if index < 0 {
		return false
	}
	w := j.Windows[index]
	return w.End-age >= min(installTime, (w.End-w.Start)/4)
}

// dueAt is the uptime at which the job was first due. A job that is done may
// date from another boot, and comes before all others.
func (j job) dueAt() time.Duration {
	if j.Stage == Done {
		return -never
	}
	due := j.Age.Uptime - j.Age.Elapsed
	if len(j.Windows) > 0 {
		due += j.Windows[0].Start
	}
	return due
}

// generalCause is the cause of a failure that has none of its own.
func (j job) generalCause() Cause {
	if j.Kind == Upload {
		return UploadFailed
	}
	return DownloadFailed
}
