package transfer

import (
	"slices"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// Report is the outcome of a transfer that the ACS has yet to take.
type Report struct {
	ID string
	// Event goes in every Inform, with "7 TRANSFER COMPLETE", until Delivered.
	Event soap.Event
	// Message is nil only before the first ReachedACS, for a new image that
	// confirm_firmware is about to judge.
	Message *soap.TransferComplete
}

// Reports lists what the next Inform must announce. Called again after
// ReachedACS it gives the messages to send, of which none is nil.
func (m *Manager) Reports() []Report {
	m.mu.Lock()
	defer m.mu.Unlock()
	var reports []Report
	for _, j := range m.jobs() {
		report := Report{ID: j.ID, Event: soap.Event{Code: "M " + string(j.Method), CommandKey: j.CommandKey}}
		switch {
		case j.Stage == Done:
			report.Message = &soap.TransferComplete{
				CommandKey: j.CommandKey, FaultCode: j.Fault.Code, FaultString: j.Fault.Reason,
				StartTime: j.StartTime, CompleteTime: j.CompleteTime, IsUpload: j.Method == Upload,
			}
		case j.Stage != Confirming || m.reached || j.Unreported:
			continue
		}
		reports = append(reports, report)
	}
	return reports
}

// reportEarly reports a failure while the image may yet boot. The report is a job
// of its own, with the same Sequence, and the upgrade goes on without one.
func (m *Manager) reportEarly(j job, fault failure) {
	if j.Unreported {
		return
	}
	m.logOutcome(j, fault)
	report := j
	report.ID = newID()
	report.Upgrade = upgrade{}
	report.conclude(fault, m.now())
	m.recordQueue(func(q *queue) {
		q.edit(j.ID, func(j *job) {
			j.Unreported = true
			j.Fault = fault
			q.Jobs[report.ID] = report
		})
	})
	m.sweep()
	m.due.reportReady = true
}

// correctEarlyReport turns an early report that is still undelivered into that of
// the upgrade's success.
func (q *queue) correctEarlyReport(succeeded job, now time.Time) {
	for id, report := range q.Jobs {
		if report.Sequence == succeeded.Sequence && report.Stage == Done {
			report.Upgrade = succeeded.Upgrade
			report.conclude(failure{}, now)
			q.Jobs[id] = report
		}
	}
}

// Delivered forgets a report, on TransferCompleteResponse.
func (m *Manager) Delivered(id string) {
	m.change(func() {
		m.recordQueue(func(q *queue) {
			if q.Jobs[id].Stage == Done {
				delete(q.Jobs, id)
			}
		})
		m.sweep() // A file that an earlier sweep missed would pass for an upgrade to recover.
	})
}

// DropReports discards undelivered reports, as a BOOTSTRAP demands (TR-069
// 3.7.1.5). Transfers that are not over go on, and a new image is still confirmed.
func (m *Manager) DropReports() {
	m.change(func() {
		m.recordQueue(func(q *queue) {
			for id, j := range q.Jobs {
				switch j.Stage {
				case Done:
					delete(q.Jobs, id)
				case Confirming:
					q.edit(id, func(j *job) { j.Unreported = true })
				}
			}
		})
	})
}

// Status describes a transfer to the box's owner. It holds no URL or password.
type Status struct {
	Method     Method `json:"method"`
	CommandKey string `json:"command_key"`
	FileType   string `json:"file_type"`
	Stage      Stage  `json:"stage"`
	// StartsIn is zero once the transfer is due.
	StartsIn time.Duration `json:"starts_in,omitempty"`
	// Received and Size count an image's bytes. Size is zero if unknown.
	Received int64 `json:"received,omitempty"`
	Size     int64 `json:"size,omitempty"`
	// Error is the outcome, or before that the last setback.
	Error string `json:"error,omitempty"`
}

// List describes the queue, by due time.
func (m *Manager) List() []Status {
	var list []Status
	for _, j := range slices.DeleteFunc(m.jobs(), job.dormant) {
		status := Status{
			Method: j.Method, CommandKey: j.CommandKey, FileType: j.FileType, Stage: j.Stage,
			Received: m.stored(j.ID), Size: int64(j.FileSize), Error: j.Fault.Reason,
		}
		if j.Partial.Edition.Size > 0 {
			status.Size = j.Partial.Edition.Size
		}
		age := j.Age.read(m.deps.Box)
		if index := j.window(age); index >= 0 && (j.Stage == Waiting || j.Stage == Transferring) {
			status.StartsIn = max(0, max(j.Windows[index].Start, j.NotBefore)-age)
		}
		list = append(list, status)
	}
	return list
}
