package trial

import (
	"context"
	"time"

	"github.com/stbagent/stbagent/internal/schedule"
)

// lastAttemptLimit is how long after the deadline the attempts to reach the controllers may take.
const lastAttemptLimit = 2 * time.Minute

// Attempts says how the box has fared with its controllers. Its instants are the
// uptimes at which attempts to connect began, and zero if there was none.
type Attempts struct {
	// Reached is the latest that succeeded.
	Reached time.Duration
	// Failed is the latest instant at or after which an attempt has failed for every controller.
	Failed time.Duration
}

// judgeControllers keeps a change if a controller is in reach. It undoes one once
// the ACS and all the controllers have failed their last attempts.
func (s *Service) judgeControllers(ctx context.Context) {
	current := s.saved.Get().Trial
	if current == nil {
		return
	}
	attempts, hasControllers := s.deps.Controllers()
	switch {
	case !hasControllers:
	case current.Phase == undoing && s.undoErr != nil && attempts.Reached >= s.firstUndoFailure:
		s.giveUpUndo(ctx, current)
	case current.Phase != trying || !s.isApplied:
	case attempts.Reached >= s.settledAt:
		s.enter(keeping, "")
	case s.acsFailure == nil:
	case attempts.Failed >= s.deadline || s.deps.Clock.Uptime() >= s.verdictDue():
		s.enter(undoing, "no controller was in reach, nor an ACS: "+s.acsFailure.Error())
	}
}

// verdictDue is the uptime at which the controllers are no longer waited for, or Never.
func (s *Service) verdictDue() time.Duration {
	if s.acsFailure == nil {
		return schedule.Never
	}
	return s.deadline + lastAttemptLimit
}
