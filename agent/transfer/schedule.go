package transfer

import (
	"context"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/jitter"
)

const (
	// lateLimit is how long after its DelaySeconds a transfer may still begin
	// (TR-069 A.3.2.8).
	lateLimit = time.Hour
	// retryPause, and up to as much again, precedes a ScheduleDownload's retry.
	retryPause = 10 * time.Second
)

// task is the one goroutine that works on a job.
type task struct {
	jobID  string
	cancel context.CancelFunc
	done   chan struct{}
}

func (t *task) wait(ctx context.Context) {
	select {
	case <-t.done:
	case <-ctx.Done():
	}
}

// launch runs work, and then conclude under the lock unless the task was stopped.
func (m *Manager) launch(slot **task, id string, work func(context.Context) error, conclude func(job, error)) {
	ctx, cancel := context.WithCancel(m.ctx)
	t := &task{jobID: id, cancel: cancel, done: make(chan struct{})}
	*slot = t
	go func() {
		defer close(t.done)
		defer cancel()
		err := work(ctx)
		m.change(func() {
			*slot = nil
			if m.ctx == nil {
				return
			}
			if j, ok := m.queue.Get().Jobs[id]; ok && ctx.Err() == nil {
				conclude(j, err)
			} else {
				m.sweep()
				m.saveUnsaved() // A removed image frees its space only once it is closed.
			}
		})
	}()
}

func (m *Manager) stopMoving(id string) {
	if m.mover != nil && m.mover.jobID == id {
		m.mover.cancel()
	}
}

// advance does whatever is due and sets the timer for what is not.
func (m *Manager) advance() {
	if m.timer != nil {
		m.timer.Stop()
		m.timer = nil
	}
	if m.ctx == nil || m.ctx.Err() != nil {
		return
	}
	// One job's step can free another, so repeat until nothing changes.
	wait := never
	for seen := (*queue)(nil); seen != m.queue.Get(); {
		seen, wait = m.queue.Get(), never
		for _, j := range m.jobs() {
			wait = min(wait, m.step(j))
		}
	}
	if wait != never {
		m.timer = time.AfterFunc(wait, m.Recheck)
	}
}

// step moves a job on and returns when time alone calls for the next look.
func (m *Manager) step(j job) time.Duration {
	if j.Stage == Done {
		return never
	}
	if age := j.Age.adjusted(m.deps.Box); age != j.Age {
		j.Age = age
		m.record(j.ID, func(j *job) { j.Age = age })
	}
	switch j.Stage {
	case Waiting, Transferring:
		return m.stepTransfer(j)
	case Installing:
		return m.stepInstaller(j)
	case Rebooting:
		return m.stepReboot(j)
	case Confirming:
		return m.stepConfirm(j)
	}
	return never
}

// mayRun reports whether a job may act now, and when time will change that.
// The wait is negative once its windows are over.
func (m *Manager) mayRun(j job) (may bool, wait time.Duration) {
	age := j.Age.read(m.deps.Box)
	index := j.window(age)
	if index < 0 {
		return false, -1
	}
	w := j.Windows[index]
	if opens := max(w.Start, j.NotBefore); age < opens {
		return false, opens - age
	}
	if w.End == never {
		return true, never
	}
	// Until the clock is set after a reboot, the window may in truth be over.
	return !j.Age.Behind && (!w.WhenIdle || !m.busy), w.End - age
}

func (m *Manager) stepTransfer(j job) time.Duration {
	if m.stored(j.ID) > 0 && m.stateLacksRoom() {
		m.stopMoving(j.ID)
		m.finish(j, fail(soap.DownloadFailure, "no space is left on the flash, so the image was removed to make room for the settings"))
		return never
	}
	may, wait := m.mayRun(j)
	if !may {
		m.stopMoving(j.ID)
	}
	if wait < 0 {
		missed := fail(soap.TimeWindowsMissed, "the time windows ended before the image could be installed")
		if j.Fault.Code != 0 {
			missed = fail(soap.TimeWindowsMissed, "%s; last error: %s", missed.Reason, j.Fault.Reason)
		}
		m.finish(j, missed)
		return never
	}
	if may && j.Stage == Waiting && j.Method != ScheduleDownload && j.Windows[0].Start > 0 {
		if wait = j.Windows[0].Start + lateLimit - j.Age.read(m.deps.Box); wait <= 0 {
			m.finish(j, fail(j.generalFault(), "the transfer could not begin within an hour of its time"))
			return never
		}
	}
	switch n := m.notesOn(j.ID); {
	case !may, n.held, m.postponed, j.Method != Upload && m.upgradeUnderWay():
	case n.verified:
		m.install(j)
	case m.mover == nil:
		m.move(j, n.inherited)
	}
	return wait
}

func (m *Manager) move(j job, inherited bool) {
	if j.Stage == Waiting {
		m.deps.Log.Info("transfer begins", "method", j.Method, "command_key", j.CommandKey)
		m.record(j.ID, func(j *job) { j.Stage, j.StartTime = Transferring, m.now() })
	}
	m.launch(&m.mover, j.ID, func(ctx context.Context) error {
		if j.Method == Upload {
			return m.upload(ctx, j, inherited)
		}
		return m.download(ctx, j, inherited)
	}, m.moved)
}

func (m *Manager) moved(j job, err error) {
	switch fault := asFailure(err, j.generalFault()); {
	case err == nil && j.Method != Upload:
		m.notesOn(j.ID).verified = true
	case fault.passing && j.Method == ScheduleDownload:
		m.retry(j, fault)
	default:
		m.finish(j, fault)
	}
}

// retry spends one of the window's retries, or else waits for the next window
// (TR-069 A.4.1.8).
func (m *Manager) retry(j job, fault failure) {
	age := j.Age.read(m.deps.Box)
	index := j.window(age)
	next := age + jitter.Window{Min: retryPause, Max: 2 * retryPause}.Draw(jitter.NewSource(j.ID, uint64(age)))
	if index >= 0 {
		if w := j.Windows[index]; w.Retries == 0 || next > w.End {
			next = w.End
		}
	}
	if j.window(next) < 0 {
		m.finish(j, fault)
		return
	}
	m.deps.Log.Warn("transfer failed and will be retried", "command_key", j.CommandKey, "error", fault)
	m.record(j.ID, func(j *job) {
		j.Fault, j.NotBefore = fault, next
		j.Windows[index].Retries = max(0, j.Windows[index].Retries-1)
	})
}

// finish makes a job's report ready, and drops its image and credentials.
func (m *Manager) finish(j job, fault failure) {
	m.logOutcome(j, fault)
	m.recordQueue(func(q *queue) {
		if !j.Unreported {
			q.edit(j.ID, func(j *job) { j.conclude(fault, m.now()) })
			return
		}
		delete(q.Jobs, j.ID)
		if fault.Code == 0 {
			q.correctEarlyReport(j, m.now())
		}
	})
	delete(m.notes, j.ID)
	m.sweep()
	m.saveUnsaved()
	if !j.Unreported && (j.Stage != Confirming || !m.confirmAwaited) {
		m.due.reportReady = true
	}
}

func (m *Manager) logOutcome(j job, fault failure) {
	if fault.Code == 0 {
		m.deps.Log.Info("transfer succeeded", "method", j.Method, "command_key", j.CommandKey)
	} else {
		m.deps.Log.Warn("transfer failed", "method", j.Method, "command_key", j.CommandKey, "code", int(fault.Code), "error", fault)
	}
}

// saveUnsaved writes what a flash that an image had filled did not take.
func (m *Manager) saveUnsaved() { m.recordQueue(func(*queue) {}) }
