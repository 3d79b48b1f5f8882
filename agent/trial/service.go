// Package trial applies the changes that can cut the box off, and undoes them
// unless the box then reaches its operator. It has no goroutine or timer of its
// own: the protocol calls Advance between sessions, and reports each of them.
package trial

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/internal/schedule"
	"github.com/stbagent/stbagent/platform"
)

const (
	// DefaultTimeout is how long the ACS may be out of reach after a change.
	DefaultTimeout = 5 * time.Minute
	// settleTime lets the old link go down before a session counts. It also
	// outlasts the 5 s for which Go's resolver keeps what resolv.conf said.
	settleTime = 6 * time.Second
	// undoInterval is the wait after an undo that failed.
	undoInterval = time.Minute
	// longestReportWait ends the extra attempts to report an undo.
	longestReportWait = time.Minute
	// maxRestarts is how many starts get the whole time-out again. A box that
	// keeps restarting would otherwise never undo the change.
	maxRestarts = 2
)

// Deps is what a Service works with.
type Deps struct {
	Store  *state.Store
	Model  *datamodel.Model
	Clock  platform.Clock
	Log    *slog.Logger
	OUI    string
	BootID string
	// ReportedBoot returns the id of the last boot that the ACS has been told of.
	ReportedBoot func() string
	// Timeout is how long the ACS may be out of reach after a change.
	Timeout time.Duration
	// MustWait holds a change back. A reboot could kill its hook, a factory reset would
	// lose the way to undo it, and a controller may be waiting for its answer.
	MustWait func() bool
	// Call asks for a session and for new connections to the controllers, which tests a change.
	Call func()
	// Controllers says how those connections went, if the box has any.
	Controllers func() (attempts Attempts, hasControllers bool)
	// ReportUndone must tell the ACS durably. After a crash it may be called again.
	ReportUndone func()
	// RetryReport cuts short the wait for the next attempt to tell it.
	RetryReport func()
}

// Service runs one trial at a time. Writes that are made meanwhile wait for the
// next. The caller of every method but Declare holds the agent's write lock.
type Service struct {
	deps  Deps
	saved *state.Section[record]
	hooks map[string]Hook
	progress
}

// progress is how far this run of the agent has come with the stored trial.
// Its instants are uptimes.
type progress struct {
	isApplied bool
	// A session counts if it began at settledAt or later. If one fails that began
	// at deadline or later, the change is undone.
	settledAt, deadline time.Duration
	// nextCall is when to ask for a session, or Never.
	nextCall time.Duration
	// acsFailure is why the last session failed, while the controllers are still being tried.
	acsFailure error

	// nextUndo is zero until an undo has failed, and undoErr says why it did.
	nextUndo         time.Duration
	undoErr          error
	firstUndoFailure time.Duration

	// nextReport is zero unless the ACS has yet to hear of an undo. reportWait
	// is how long the wait for it is.
	nextReport, reportWait time.Duration
}

// New returns a Service without hooks.
func New(deps Deps) *Service {
	return &Service{deps: deps, saved: state.SectionOf[record](deps.Store, "network_trial")}
}

// Advance does what is due, and returns the uptime at which to call it again. No
// session may be open. The error says why a change could not be applied.
func (s *Service) Advance(ctx context.Context) (next time.Duration, err error) {
	s.dropOutdated(ctx)
	s.noteBoot()
	s.judgeControllers(ctx)
	for ctx.Err() == nil {
		current := s.saved.Get().Trial
		switch now := s.deps.Clock.Uptime(); {
		case current == nil && (len(s.deps.Model.Deferred()) == 0 || s.deps.MustWait()):
			return s.hurryReport(now), err
		case current == nil:
			err = s.begin(ctx)
		case current.Phase == keeping:
			s.end(ctx, applied, "")
		case current.Phase == refusing:
			s.end(ctx, undone, current.Reason)
		case current.Phase != trying && now < s.nextUndo:
			return s.nextUndo, err
		case current.Phase != trying:
			s.undo(ctx, current)
		case !s.isApplied:
			s.countRestart()
			err = s.apply(ctx)
		case now < s.nextCall:
			return min(s.nextCall, s.verdictDue()), err
		default:
			s.call(now)
		}
	}
	return schedule.Never, err
}

// call asks for a session once the change has settled, and for a last one at the
// deadline. The protocol's own retries come between the two.
func (s *Service) call(now time.Duration) {
	s.nextCall = s.deadline
	if now >= s.deadline {
		s.nextCall = schedule.Never
	}
	s.deps.Call()
}

// hurryReport retries the report of an undo while the old link is coming back,
// since the failures of the trial have made the protocol's own waits long. It
// returns when to look again.
func (s *Service) hurryReport(now time.Duration) time.Duration {
	if s.nextReport != 0 && now >= s.nextReport {
		s.deps.RetryReport()
		s.reportWait *= 2
		s.nextReport = now + s.reportWait
	}
	if s.nextReport == 0 || s.reportWait > longestReportWait {
		s.nextReport = 0
		return schedule.Never
	}
	return s.nextReport
}

// SessionEnded takes the outcome of a session that began at the given uptime.
// failure is nil if the ACS accepted the box.
func (s *Service) SessionEnded(ctx context.Context, began time.Duration, failure error) {
	current := s.saved.Get().Trial
	switch {
	case current == nil && failure == nil:
		s.nextReport = 0
	case current == nil:
	case current.Phase == undoing && s.undoErr != nil && failure == nil:
		s.giveUpUndo(ctx, current)
	case current.Phase != trying || !s.isApplied || began < s.settledAt:
	case failure == nil:
		s.enter(keeping, "")
	case began >= s.deadline:
		s.acsFailure = failure
		if _, hasControllers := s.deps.Controllers(); !hasControllers {
			s.enter(undoing, "the ACS was out of reach: "+failure.Error())
		}
	}
}

// giveUpUndo ends a trial whose undo keeps failing. The operator can reach the box, and must be free to repair it.
func (s *Service) giveUpUndo(ctx context.Context, current *trial) {
	s.end(ctx, undoFailed, fmt.Sprintf("%s; the undo failed: %v", current.Reason, s.undoErr))
}

// Abandon undoes a change that is on trial. Call it before the state is wiped.
func (s *Service) Abandon(ctx context.Context) {
	if current := s.saved.Get().Trial; current != nil && (current.Phase == trying || current.Phase == undoing) {
		s.enter(undoing, "the agent was reset")
		s.undo(ctx, s.saved.Get().Trial)
	}
	s.progress = progress{}
}

func (s *Service) enter(next phase, reason string) {
	s.record(func(saved *record) {
		saved.Trial.Phase = next
		saved.Trial.Reason = reason
	})
}

func (s *Service) countRestart() { s.record(func(saved *record) { saved.Trial.Restarts++ }) }

// record goes on from memory if the flash fails. The earlier phase is then
// repeated after a restart.
func (s *Service) record(change func(*record)) {
	if err := s.saved.SaveBestEffort(change); err != nil {
		s.deps.Log.Warn("cannot store the progress of a network change", "error", err)
	}
}
