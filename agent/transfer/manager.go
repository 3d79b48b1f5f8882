// Package transfer runs the downloads and uploads that an ACS orders, and takes
// a firmware image through verification, installation, reboot and confirmation.
package transfer

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/internal/httpclient"
	"github.com/stbagent/stbagent/platform"
)

// closeWait bounds Close when a task is stuck in a flash write.
const closeWait = 400 * time.Millisecond

// Deps is what a Manager works with.
type Deps struct {
	Store     *state.Store
	Box       platform.Box
	Client    *httpclient.Client
	Runner    platform.Runner
	Installer platform.Installer
	Hooks     platform.Hooks
	// SignedClient fetches the images whose signature is checked here, and their
	// signatures. If it is nil, Client does.
	SignedClient *httpclient.Client
	// ProductClass is what a signature must name.
	ProductClass string
	// Dir holds images. It is made when the first one is ordered.
	Dir string
	Log *slog.Logger

	// Logs and Configs are numbered before the files in Config.Upload.
	Logs, Configs []Source

	// The callbacks may be nil. They must not block, and may be called from any
	// goroutine, including one that is in a method of the Manager.

	// ReportReady says that Reports has a new entry. Start never calls it.
	ReportReady func()
	// InstallerEnded says that Installing has turned false.
	InstallerEnded func()
	// Reboot asks for the reboot hook to be run once no session is open.
	Reboot func()
}

// Manager owns the transfer queue. It is safe for concurrent use, and has no
// goroutine or timer while the queue is empty.
type Manager struct {
	config        FirmwareConfig
	deps          Deps
	queue         *state.Section[queue]
	logs, configs []Source

	mu sync.Mutex
	// ctx is nil before Start and after Close.
	ctx   context.Context
	timer *time.Timer
	// mover moves one file at a time; upgrader awaits an installer or confirms.
	mover, upgrader *task
	notes           map[string]*notes
	due             callbacks

	inSession, postponed, busy, barred bool
	// reached says that the running image has had an InformResponse.
	reached bool
	// unannounced holds the next upgrade back until the last one has had a
	// session, in which SoftwareVersion must still be its own (TR-069 A.3.2.8).
	unannounced bool
	// confirmAwaited says that the open session will carry the verdict.
	confirmAwaited bool
}

// notes are what is known of a job only until the agent stops.
type notes struct {
	// held waits for the end of the session that ordered the job.
	held bool
	// inherited dates from before this start, when the network may not be up.
	inherited bool
	verified  bool
	// rebootBy is an uptime.
	rebootBy time.Duration
	// awaitsAnyBoot marks an installed image for which the agent will not reboot.
	awaitsAnyBoot bool
	// overdue marks an installer that has run past its deadline.
	overdue bool
	// confirmAt is the uptime at which a confirm_firmware that was killed runs again.
	confirmAt time.Duration
}

type callbacks struct{ reportReady, installerEnded, reboot bool }

// New returns a Manager that does nothing until Start.
func New(config Config, deps Deps) *Manager {
	return &Manager{
		config:  config.Firmware,
		deps:    deps,
		queue:   state.SectionOf[queue](deps.Store, sectionName),
		logs:    withFiles(deps.Logs, config.Upload.LogFiles),
		configs: withFiles(deps.Configs, config.Upload.ConfigFiles),
	}
}

// Start takes up the stored queue and judges an upgrade that the box has
// rebooted for. Call it before the first Inform is built, then look at Reports.
func (m *Manager) Start(ctx context.Context) {
	m.change(func() {
		m.ctx, m.notes = ctx, nil
		m.recoverUpgrades()
		for _, j := range m.jobs() {
			m.resume(j)
		}
		m.sweep()
		m.advance()
		m.due.reportReady = false
	})
}

// Close stops all work but an installer. The next Start, of this Manager or
// another, carries on from there.
func (m *Manager) Close() {
	var tasks [2]*task
	m.change(func() {
		if m.ctx == nil {
			return
		}
		for _, j := range m.jobs() {
			if j.Stage != Done && (j.Age.Origin.IsZero() || j.Age.Behind) {
				m.record(j.ID, func(j *job) { j.Age = j.Age.lap(m.deps.Box) })
			}
		}
		m.ctx, tasks = nil, [2]*task{m.mover, m.upgrader}
	})
	ctx, cancel := context.WithTimeout(context.Background(), closeWait)
	defer cancel()
	for _, t := range tasks {
		if t != nil {
			t.cancel()
			t.wait(ctx)
		}
	}
}

// Postpone keeps the stored transfers from starting until a session has ended,
// so that after a power cut they are spread as the sessions are. Call it before Start.
func (m *Manager) Postpone() { m.change(func() { m.postponed = true }) }

// SessionStarted holds back new jobs and installers until SessionEnded.
func (m *Manager) SessionStarted() { m.change(func() { m.inSession = true }) }

// SessionEnded starts what the session has ordered. informed says that its
// Inform was answered.
func (m *Manager) SessionEnded(informed bool) {
	m.change(func() {
		m.inSession, m.postponed = false, false
		if informed {
			m.reached, m.unannounced = true, false
		}
		for _, n := range m.notes {
			n.held = false
		}
	})
}

// SetBusy says whether a viewer would notice a "When Idle" transfer.
func (m *Manager) SetBusy(busy bool) { m.change(func() { m.busy = busy }) }

// Recheck looks at the time again, after a clock step or a suspend.
func (m *Manager) Recheck() { m.change(func() {}) }

// change applies a change under the lock, acts on it, and then makes the
// callbacks that have become due.
func (m *Manager) change(apply func()) {
	m.mu.Lock()
	apply()
	m.advance()
	due := m.due
	m.due = callbacks{}
	m.mu.Unlock()

	call := func(isDue bool, callback func()) {
		if isDue && callback != nil {
			callback()
		}
	}
	// The reboot comes first, so that one which was held back merges with it.
	call(due.reboot, m.deps.Reboot)
	call(due.installerEnded, m.deps.InstallerEnded)
	call(due.reportReady, m.deps.ReportReady)
}

// jobs lists the queue by due time.
func (m *Manager) jobs() []job {
	var jobs []job
	for _, j := range m.queue.Get().Jobs {
		jobs = append(jobs, j)
	}
	sort.Slice(jobs, func(i, j int) bool {
		return cmp.Or(cmp.Compare(jobs[i].dueAt(), jobs[j].dueAt()), cmp.Compare(jobs[i].Sequence, jobs[j].Sequence)) < 0
	})
	return jobs
}

// ordered lists the jobs that the ACS knows to be in the queue.
func (m *Manager) ordered() []job {
	return slices.DeleteFunc(m.jobs(), func(j job) bool { return j.Unreported })
}

func (m *Manager) notesOn(id string) *notes {
	if m.notes[id] == nil {
		if m.notes == nil {
			m.notes = map[string]*notes{}
		}
		m.notes[id] = new(notes)
	}
	return m.notes[id]
}

// edit changes a job, unless it was cancelled or a factory reset has taken it.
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

// commit changes a job only if that can be made durable.
func (m *Manager) commit(id string, change func(*job)) error {
	return m.queue.Update(func(q *queue) error { q.edit(id, change); return nil })
}

// record notes a fact about a job, even if the flash does not take it.
func (m *Manager) record(id string, change func(*job)) {
	m.recordQueue(func(q *queue) { q.edit(id, change) })
}

func (m *Manager) recordQueue(change func(*queue)) {
	if err := m.queue.Record(change); err != nil {
		m.deps.Log.Warn("transfer queue cannot be saved", "error", err)
	}
}

// now is the zero time, which is sent as Unknown, while the clock is unset.
func (m *Manager) now() time.Time {
	if !m.deps.Box.ClockTrusted() {
		return time.Time{}
	}
	return m.deps.Box.Now().UTC().Truncate(time.Second)
}
