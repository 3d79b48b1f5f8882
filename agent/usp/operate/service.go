// Package operate answers USP's Operate by running commands of the data model, and
// keeps a row of Device.LocalAgent.Request for each asynchronous one until it has ended.
package operate

import (
	"context"
	"log/slog"
	"slices"
	"sync"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/agent/usp/role"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// Queue holds the work of commands that are Queued. It knows each by the number of
// its Request, and reports its end through Service.Complete.
type Queue interface {
	// Holds is true until the result has been reported.
	Holds(number uint32) bool
	// Cancel drops the work, or says why it is too late.
	Cancel(number uint32) error
}

// Deps is what a Service works with.
type Deps struct {
	Model  *datamodel.Model
	Store  *state.Store
	Log    *slog.Logger
	Queues []Queue
	// Completed tells the subscribers that a command has ended.
	Completed func(*wire.OperationComplete)
}

// Service is safe for concurrent use. It has a goroutine for each asynchronous
// command that is running and is not Queued.
type Service struct {
	deps  Deps
	saved *state.Section[saved]
	// goroutines waits for the commands.
	goroutines sync.WaitGroup

	mu sync.Mutex
	// stops has the way to cancel each running command, by the number of its Request.
	stops map[uint32]context.CancelFunc
	// statuses has those that are not active. A Request is in it from the moment at which its end is settled.
	statuses map[uint32]status
}

// New returns a Service, which starts nothing by itself.
func New(deps Deps) *Service {
	return &Service{
		deps: deps, saved: state.SectionOf[saved](deps.Store, "usp_requests"),
		stops: map[uint32]context.CancelFunc{}, statuses: map[uint32]status{},
	}
}

// FailInterrupted ends the requests whose work was lost when the agent last stopped.
// Call it once after a start, before the first Operate.
func (s *Service) FailInterrupted() {
	for _, number := range s.numbers() {
		if s.queueOf(number) == nil {
			s.Complete(number, nil, wire.Errorf(wire.CommandFailure, "the agent was restarted before the command had ended"))
		}
	}
}

// DropOrdersOfOthers cancels the queued work of controllers that have left the configuration,
// since nobody else may. Work that is past canceling goes on to its end.
func (s *Service) DropOrdersOfOthers(known []role.Controller) {
	for number, request := range s.saved.Get().Requests {
		if slices.ContainsFunc(known, func(c role.Controller) bool { return c.ID == request.Originator }) {
			continue
		}
		if queue := s.queueOf(number); queue != nil && queue.Cancel(number) == nil {
			s.deps.Log.Info("command dropped, since its controller is gone", "command", request.Command, "controller", request.Originator)
			s.remove(number)
		}
	}
}

// Stop ends the running commands without a report, and waits for them. Their rows stay for FailInterrupted.
func (s *Service) Stop() {
	s.mu.Lock()
	for _, stop := range s.stops {
		stop()
	}
	s.mu.Unlock()
	s.goroutines.Wait()
}

func (s *Service) queueOf(number uint32) Queue {
	for _, queue := range s.deps.Queues {
		if queue.Holds(number) {
			return queue
		}
	}
	return nil
}
