package operate

import (
	"cmp"
	"maps"
	"slices"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

const (
	requestTable = "Device.LocalAgent.Request."
	// maxRequests is for each controller, so that none can shut another out.
	maxRequests = 16
)

// Request is an asynchronous command that has not ended. Its fields are the table's key.
type Request struct {
	// Originator is the controller's endpoint ID.
	Originator string `json:"originator"`
	Command    string `json:"command"`
	CommandKey string `json:"command_key"`
}

// saved is this package's section of the state.
type saved struct {
	// Last is the highest number ever given, so that none is reused (R-ARC.8).
	Last     uint32             `json:"last,omitempty"`
	Requests map[uint32]Request `json:"requests,omitempty"`
}

// status is a value of a Request's Status.
type status string

const (
	active    status = "Active"
	canceling status = "Canceling"
	canceled  status = "Canceled"
	succeeded status = "Success"
	failed    status = "Error"
)

// Request returns a row of the table.
func (s *Service) Request(number uint32) (request Request, ok bool) {
	request, ok = s.saved.Get().Requests[number]
	return request, ok
}

func (s *Service) numbers() []uint32 { return slices.Sorted(maps.Keys(s.saved.Get().Requests)) }

// add makes a row durable, so that a restart can report the command as failed.
func (s *Service) add(request Request) (number uint32, err error) {
	err = s.saved.Commit(func(saved *saved) error {
		own := 0
		for _, other := range saved.Requests {
			if other == request {
				return wire.Errorf(wire.ResourcesExceeded, "this command is still running with the same command key")
			}
			if other.Originator == request.Originator {
				own++
			}
		}
		if own >= maxRequests {
			return wire.Errorf(wire.ResourcesExceeded, "%d of this controller's commands are still running", maxRequests)
		}
		if saved.Requests == nil {
			saved.Requests = map[uint32]Request{}
		}
		saved.Last++
		number = saved.Last
		saved.Requests[number] = request
		return nil
	})
	return number, err
}

func (s *Service) remove(number uint32) {
	if err := s.saved.SaveBestEffort(func(saved *saved) { delete(saved.Requests, number) }); err != nil {
		s.deps.Log.Warn("the end of a command cannot be saved", "error", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.statuses, number)
}

// announce tells the model's subscribers that a row has come, changed or gone.
func (s *Service) announce(number uint32) {
	s.deps.Model.Announce([]string{"Device.LocalAgent.Request" + datamodel.CountSuffix, datamodel.RowPath(requestTable, number) + "Status"})
}

// settle gives an active request the status that it ends with, and otherwise reports that it is too late.
func (s *Service) settle(number uint32, next status) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, exists := s.Request(number); !exists || s.statuses[number] != "" {
		return false
	}
	s.statuses[number] = next
	return true
}

// Complete reports how a command has ended, and removes its row. An error that is no
// *wire.Error is a 7022. It does nothing for a request that is canceled or gone.
func (s *Service) Complete(number uint32, outputs datamodel.Arguments, err error) {
	result := &wire.OperationComplete{OutputArgs: Params(outputs)}
	next := succeeded
	if err != nil {
		result.Failure = failureOf(err)
		next = failed
	}
	if s.settle(number, next) {
		s.report(number, result)
	}
}

func (s *Service) report(number uint32, result *wire.OperationComplete) {
	request, _ := s.Request(number)
	result.ObjectPath, result.CommandName = datamodel.Path(request.Command).Split()
	result.CommandKey = request.CommandKey
	if result.Failure != nil {
		s.deps.Log.Warn("command failed", "command", request.Command, "command_key", request.CommandKey, "error", result.Failure.Message)
	}
	s.announce(number)
	s.deps.Completed(result)
	s.remove(number)
	s.announce(number)
}

// cancel is Request.{i}.Cancel().
func (s *Service) cancel(order *Order, number uint32) error {
	tooLate := wire.Errorf(wire.CommandFailure, "the command has already ended")
	if request, exists := s.Request(number); exists && request.Originator != order.ID {
		return wire.Errorf(wire.PermissionDenied, "this request belongs to another controller")
	}
	if queue := s.queueOf(number); queue != nil {
		if err := queue.Cancel(number); err != nil {
			return err
		}
	}
	if !s.settle(number, canceling) {
		return tooLate
	}
	s.mu.Lock()
	if stop := s.stops[number]; stop != nil {
		stop()
	}
	s.mu.Unlock()
	order.AfterAnswer(func() {
		s.mu.Lock()
		s.statuses[number] = canceled
		s.mu.Unlock()
		s.report(number, &wire.OperationComplete{Failure: &wire.Failure{Code: wire.CommandCanceled, Message: "the command was canceled"}})
	})
	return nil
}

func (s *Service) statusOf(number uint32) status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.statuses[number], active)
}

// Declare is a datamodel.Part.
func (s *Service) Declare(device *datamodel.Object) {
	device.Object("LocalAgent", func(agent *datamodel.Object) {
		requests := s.saved.Get().Requests
		list := func() ([]uint32, error) { return slices.Sorted(maps.Keys(requests)), nil }
		datamodel.Rows(agent, "Request", list, func(table datamodel.Table, _ int, number uint32) {
			table.Row(number, func(row *datamodel.Object) {
				row.FunctionalKey("Originator", "Command", "CommandKey")
				row.Alias()
				row.String("Originator", requests[number].Originator)
				row.String("Command", requests[number].Command)
				row.String("CommandKey", requests[number].CommandKey)
				row.String("Status", string(s.statusOf(number)))
				row.Command("Cancel", datamodel.Command{Run: RunFor(func(order *Order, _ datamodel.Arguments) error { return s.cancel(order, number) })})
			})
		})
	})
}
