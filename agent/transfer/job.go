package transfer

import (
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// Stage is how far a transfer has come.
type Stage string

// The stages, in order. An upload skips those between Transferring and Done.
const (
	Waiting      Stage = "waiting"
	Transferring Stage = "transferring"
	Installing   Stage = "installing"
	Rebooting    Stage = "rebooting"
	Confirming   Stage = "confirming"
	// Done lasts until the ACS has taken the report.
	Done Stage = "done"
)

func (s Stage) upgrading() bool { return s == Installing || s == Rebooting || s == Confirming }

// Method is the RPC that asked for a transfer.
type Method string

// The methods.
const (
	Download         Method = "Download"
	ScheduleDownload Method = "ScheduleDownload"
	Upload           Method = "Upload"
)

const sectionName = "transfers"

type queue struct {
	// Jobs are keyed by a random ID, which also names their files.
	Jobs map[string]job `json:"jobs,omitempty"`
}

type job struct {
	ID             string    `json:"id"`
	Sequence       uint64    `json:"sequence"`
	Method         Method    `json:"method"`
	CommandKey     string    `json:"command_key"`
	FileType       string    `json:"file_type"`
	FileSize       uint32    `json:"file_size,omitempty"`
	TargetFileName string    `json:"target_file_name,omitempty"`
	Remote         remote    `json:"remote,omitzero"`
	Windows        []window  `json:"windows"`
	Age            stopwatch `json:"age"`

	Stage Stage `json:"stage"`
	// NotBefore puts off a retry.
	NotBefore time.Duration `json:"not_before,omitempty"`
	Partial   partial       `json:"partial,omitzero"`
	Upgrade   upgrade       `json:"upgrade,omitzero"`

	StartTime    time.Time `json:"start_time,omitzero"`
	CompleteTime time.Time `json:"complete_time,omitzero"`
	// Fault is the outcome of a job that is done, and before that the last setback.
	Fault failure `json:"fault,omitzero"`
	// Unreported marks an upgrade that ends without a report: a BOOTSTRAP or a
	// factory reset has discarded its event, or reportEarly has made one already.
	Unreported bool `json:"unreported,omitempty"`
}

// dormant says that nothing is left of an upgrade but the duty to judge its
// image, should the next boot start it.
func (j job) dormant() bool { return j.Stage == Rebooting && j.Unreported }

// conclude gives a job its outcome and drops its credentials.
func (j *job) conclude(fault failure, now time.Time) {
	j.Stage = Done
	j.Fault = fault
	j.CompleteTime = now
	j.Remote = remote{}
}

type remote struct {
	URL      string `json:"url"`
	Username string `json:"username,omitempty"`
	Password string `json:"password,omitempty"`
}

// window is a span of a job's age in which it may run.
type window struct {
	Start    time.Duration `json:"start"`
	End      time.Duration `json:"end"`
	WhenIdle bool          `json:"when_idle,omitempty"`
	// Retries counts those that are left.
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

// dueAt is the uptime at which the job was first due. One that is done, and so
// may date from another boot, comes before all others.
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

// generalFault is the code for a failure that has none of its own.
func (j job) generalFault() soap.FaultCode {
	if j.Method == Upload {
		return soap.UploadFailure
	}
	return soap.DownloadFailure
}
