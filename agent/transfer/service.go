// Package transfer runs the downloads and uploads that a management server
// requests, and takes a firmware image through verification, installation, reboot
// and confirmation. Any other file goes to the Handler of its type. It knows no management protocol.
package transfer

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/internal/httpclient"
	"github.com/stbagent/stbagent/platform"
)

// closeWait bounds Close when a task is stuck in a flash write.
const closeWait = 400 * time.Millisecond

// Deps is what a Service works with.
type Deps struct {
	Store     *state.Store
	Box       platform.Box
	Client    *httpclient.Client
	Runner    platform.Runner
	Installer platform.Installer
	// Supervisor starts the Command of a Handler, and Installer awaits them.
	Supervisor platform.Supervisor
	Hooks      platform.Hooks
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

	// The callbacks must not block. They may be called from any goroutine,
	// including one that is in a method of the Service.

	// ResultReady says that Completions has a new entry. Start never calls it.
	ResultReady func()
	// InstallerEnded says that a BarInstallers which was refused may succeed now.
	InstallerEnded func()
	// Reboot requests the reboot that applies an installed image.
	Reboot func()
	// Progressed says that a stage, a percentage or a wait in List may have changed.
	Progressed func()
}

// Service owns the transfer queue. It is safe for concurrent use, and has no
// goroutine or timer while the queue is empty.
type Service struct {
	config        FirmwareConfig
	deps          Deps
	queue         *state.Section[queue]
	logs, configs []Source
	// handlers are by file type, and requesters has the callback of each requester.
	handlers   map[string]Handler
	requesters map[string]func()

	// waits is for List, which does not take the lock, since that is held while the flash is written.
	waits atomic.Pointer[waits]

	mu sync.Mutex
	// ctx is nil before Start and after Close.
	ctx   context.Context
	timer *time.Timer
	// transferTask downloads or uploads one file. upgradeTask waits for an
	// installer or runs confirm_firmware. applyTask runs or waits for a Handler.
	transferTask, upgradeTask, applyTask *task
	volatile                             map[string]*volatile
	due                                  callbacks

	// holds and bars count those that are not yet released.
	holds, bars int
	busy        bool
	// heldForViewer gathers the next waits.forViewer during a pass over the queue.
	heldForViewer []string
	// serverAnswered says that the running image has had an answer from a server.
	serverAnswered bool
	// confirmRuns says that confirm_firmware is running.
	confirmRuns bool
	// versionUnreported keeps the ACS's next upgrade back until the last one has had a
	// session, in which SoftwareVersion must still be its own (TR-069 A.3.2.8).
	versionUnreported bool
}

// callbacks says which of those in Deps to call once the lock is released.
type callbacks struct {
	installerEnded, reboot bool
	// resultsFor lists the requesters that have a new result.
	resultsFor []string
}

// New returns a Service that does nothing until Start.
func New(config Config, deps Deps) *Service {
	s := &Service{
		config:     config.Firmware,
		deps:       deps,
		queue:      state.SectionOf[queue](deps.Store, sectionName),
		logs:       withFiles(deps.Logs, config.Upload.LogFiles),
		configs:    withFiles(deps.Configs, config.Upload.ConfigFiles),
		volatile:   map[string]*volatile{},
		handlers:   map[string]Handler{},
		requesters: map[string]func(){"": deps.ResultReady},
	}
	s.waits.Store(new(waits))
	for _, download := range config.Downloads {
		s.AddHandler(download.FileType, download.handler())
	}
	return s
}

// Start takes up the stored queue, and checks an upgrade that the box has
// rebooted for. afterBoot keeps the stored transfers waiting until a Hold is
// released, so that after a power cut they are spread as the sessions are.
func (s *Service) Start(ctx context.Context, afterBoot bool) {
	s.change(func() {
		s.ctx = ctx
		clear(s.volatile)
		s.restoreUpgrades()
		s.resumeKeptImage()
		for _, j := range s.jobs() {
			s.resume(j, afterBoot)
		}
		s.removeUnusedFiles()
		s.advance()
		s.due.resultsFor = nil
	})
}

// Close stops all work but an installer or a hook. The next Start, of this Service or
// another, carries on from there.
func (s *Service) Close() {
	var tasks []*task
	s.change(func() {
		if s.ctx == nil {
			return
		}
		for _, j := range s.jobs() {
			if j.Stage != Done && (j.Age.Origin.IsZero() || j.Age.Behind) {
				s.record(j.ID, func(j *job) { j.Age = j.Age.Checkpoint(s.deps.Box) })
			}
		}
		s.ctx = nil
		tasks = []*task{s.transferTask, s.upgradeTask, s.applyTask}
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

// SetBusy says whether a viewer would notice a "When Idle" transfer, an installer or a reboot.
func (s *Service) SetBusy(busy bool) { s.change(func() { s.busy = busy }) }

// Recheck looks again at the time, as after a clock step or a suspend, and at the room on the flash.
func (s *Service) Recheck() { s.change(func() {}) }

// change applies a change under the lock, acts on it, and then makes the
// callbacks that have become due.
func (s *Service) change(apply func()) {
	s.mu.Lock()
	apply()
	s.advance()
	due := s.due
	s.due = callbacks{}
	s.mu.Unlock()

	s.deps.Progressed()
	// The reboot comes first, so that a reboot which waited for the installer merges with it.
	if due.reboot {
		s.deps.Reboot()
	}
	if due.installerEnded {
		s.deps.InstallerEnded()
	}
	for _, requester := range due.resultsFor {
		// Another build may have left a job whose requester this one lacks.
		if resultReady := s.requesters[requester]; resultReady != nil {
			resultReady()
		}
	}
}
