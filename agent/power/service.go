// Package power reboots and resets the box, and knows whether it is in standby.
// It acts only while no session is open and no installer runs.
package power

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/internal/schedule"
	"github.com/stbagent/stbagent/platform"
)

const (
	// longestSessionWait bounds how long a reboot or reset waits for a session to
	// end well (TR-069 3.7.1.4).
	longestSessionWait = time.Minute

	// shutdownTime is how long a box may take to go down once it has been told to.
	shutdownTime = time.Minute

	// hookTimeout bounds a hook, and the wait for the reboot that it requested.
	hookTimeout = 5 * time.Minute
)

// NoHookError refuses an action whose hook, which it names, is not configured.
type NoHookError string

func (e NoHookError) Error() string { return "this box has no " + string(e) }

// State says whether the box is on the network.
type State uint8

// The states.
const (
	Online State = iota
	Standby
	Rebooting
)

// Deps is what a Service works with.
type Deps struct {
	Store  *state.Store
	Clock  platform.Clock
	BootID string
	Runner platform.Runner
	Hooks  platform.Hooks
	Log    *slog.Logger

	// BarInstallers keeps firmware installers from starting. It is refused while one runs.
	BarInstallers func() (release func(), ok bool)
	// Announce is called with each new state. The box waits for it to return.
	Announce func(State)
	// ResetAgent makes the agent forget its settings and start afresh.
	ResetAgent func(context.Context) error
	// Idle says that a Hold which was refused may succeed now. It must not block.
	Idle func()
	// Changed says that ShutdownIsPending may have changed. It must not block.
	Changed func()
}

// Service is safe for concurrent use. It has a goroutine only while it acts.
type Service struct {
	deps  Deps
	saved *state.Section[saved]
	// worker waits for the goroutine.
	worker sync.WaitGroup

	mu sync.Mutex
	// ctx is nil before Start and after Close.
	ctx   context.Context
	timer *time.Timer
	holds int
	// releaseBar is nil unless installers are barred for a reboot that has begun.
	releaseBar func()
	// working says that the goroutine runs, and recheck that it must look once more.
	working, recheck bool
	requests
	// upgradeReboot outlasts a Start, since an upgrade may ask for its reboot before that.
	upgradeReboot bool
	inStandby     bool
	// standbySince is the uptime at which the latest standby began.
	standbySince time.Duration
}

// requests is what a start of the agent forgets. Its instants are uptimes.
type requests struct {
	// sessionWaitEnd is when an action stops waiting for a session to end well.
	sessionWaitEnd time.Duration
	// resetRequested is false for a reset that an earlier run of the agent left.
	resetRequested bool
	// resetRetryAt is when a reset that the flash did not take is tried again.
	resetRetryAt time.Duration
	shutdownEnd  time.Duration
}

// New returns a Service that does nothing until Start.
func New(deps Deps) *Service { return &Service{deps: deps, saved: sectionIn(deps.Store)} }

// Start drops what the last boot has completed, and carries on with the rest.
// It is called again after a reset.
func (s *Service) Start(ctx context.Context) {
	for _, name := range []action{reboot, postResetGrace} {
		if pending, ok := s.saved.Get().Pending[name]; ok && pending.Boot != s.deps.BootID {
			s.drop(name)
		}
	}
	s.change(func() {
		s.ctx = ctx
		s.requests = requests{}
	})
	s.replaceBar(nil)
	s.deps.Changed()
}

// Close waits for the goroutine, which ends with Start's context. A hook runs on.
func (s *Service) Close() {
	s.change(func() {
		s.ctx = nil
		if s.timer != nil {
			s.timer.Stop()
		}
	})
	s.worker.Wait()
}

// Hold keeps reboots and resets back while a session is open. It is refused while
// one is being started and, unless the session is urgent, until ShutdownEnd.
// release is told whether the session ended well.
func (s *Service) Hold(urgent bool) (release func(completed bool), ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.working || !urgent && s.deps.Clock.Uptime() < s.shutdownEnd {
		return nil, false
	}
	s.holds++
	return s.release, true
}

func (s *Service) release(completed bool) {
	s.change(func() {
		s.holds--
		if completed {
			s.sessionWaitEnd = 0
		}
	})
}

// ShutdownEnd is the uptime by which a reboot that has begun should have stopped
// the agent. A session that the shutdown cuts would take its events with it.
func (s *Service) ShutdownEnd() time.Duration { return s.snapshot().shutdownEnd }

// Recheck looks again at what is due, such as when an installer has ended.
func (s *Service) Recheck() { s.change(func() {}) }

func (s *Service) snapshot() requests {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

// change applies a change under the lock, and starts the goroutine if there may be work.
func (s *Service) change(apply func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	apply()
	s.recheck = true
	if s.working || s.ctx == nil || s.holds > 0 || len(s.saved.Get().Pending) == 0 && !s.upgradeReboot {
		return
	}
	s.working = true
	s.worker.Go(s.work)
}

func (s *Service) work() {
	defer s.deps.Idle()
	next := schedule.Never
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.recheck && s.ctx != nil && s.ctx.Err() == nil {
		s.recheck = false
		ctx := s.ctx
		s.mu.Unlock()
		next = s.runDueAction(ctx)
		s.mu.Lock()
	}
	s.working = false
	if s.timer != nil {
		s.timer.Stop()
	}
	if next != schedule.Never && s.ctx != nil {
		s.timer = time.AfterFunc(next-s.deps.Clock.Uptime(), s.Recheck)
	}
}

// runDueAction returns the uptime at which time alone calls for the next look.
// Whatever it does, it does through change, and so is called once more.
func (s *Service) runDueAction(ctx context.Context) time.Duration {
	asked := s.snapshot()
	pendingReboot, rebootRequested := s.saved.Get().Pending[reboot]
	if pendingReboot.Begun != nil {
		return s.awaitReboot(*pendingReboot.Begun)
	}
	resetDue, resetRetryAt := s.resetIsDue(asked)
	switch {
	case !resetDue && !rebootRequested && !s.upgradeAwaitsReboot():
		return min(s.awaitEndOfGrace(), resetRetryAt)
	case s.deps.Clock.Uptime() < asked.sessionWaitEnd:
		return asked.sessionWaitEnd
	}
	switch release, ok := s.deps.BarInstallers(); {
	case !ok:
		// The installer's end calls Recheck.
	case resetDue:
		s.runFactoryReset(ctx)
		release()
	default:
		s.replaceBar(release)
		s.runReboot(ctx)
	}
	return schedule.Never
}

// runHook outlives ctx, because the hook may be what is shutting the agent down.
func (s *Service) runHook(ctx context.Context, hook platform.Command) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), hookTimeout)
	defer cancel()
	_, err := s.deps.Runner.Run(ctx, hook, nil)
	return err
}
