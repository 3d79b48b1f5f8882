package operate

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/usp/errcode"
	"github.com/stbagent/stbagent/agent/usp/role"
	"github.com/stbagent/stbagent/agent/usp/search"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// maxCommandKey bounds what a request puts on flash. TR-369 sets no limit.
const maxCommandKey = 256

// Order is the datamodel.Caller with which a command is run.
type Order struct {
	role.Controller
	CommandKey string
	// Number is that of an asynchronous command's Request.
	Number uint32

	afterAnswer []func()
}

// AfterAnswer has step run once the controller has been answered. It is for a command
// that is synchronous or Queued.
func (o *Order) AfterAnswer(step func()) { o.afterAnswer = append(o.afterAnswer, step) }

// RunFor makes a Command's Run of a function that has no outputs and needs the Order.
func RunFor(run func(order *Order, inputs datamodel.Arguments) error) func(context.Context, datamodel.Caller, datamodel.Arguments) (datamodel.Arguments, error) {
	return func(_ context.Context, by datamodel.Caller, inputs datamodel.Arguments) (datamodel.Arguments, error) {
		order, ok := by.(*Order)
		if !ok {
			return nil, errors.New("only a USP controller can run this command")
		}
		return nil, run(order, inputs)
	}
}

// Operate runs each command that the request's path leads to (R-OPR.1). model is the
// tree as the controller sees it. Unless there is an error, the caller must call answered
// once the response has been sent or lost, or at once if none is wanted. Until then no
// asynchronous command begins, and the box does not reboot for this request.
func (s *Service) Operate(ctx context.Context, model *datamodel.Model, by role.Controller, request *wire.Operate) (response *wire.OperateResp, answered func(), err *wire.Error) {
	paths, err := commandsOf(ctx, model, request)
	if err != nil {
		return nil, nil, err
	}
	inputs := datamodel.Arguments{}
	for _, argument := range request.InputArgs {
		inputs[argument.Name] = argument.Value
	}
	response = &wire.OperateResp{}
	var steps []func()
	for _, path := range paths {
		order := &Order{Controller: by, CommandKey: request.CommandKey}
		result, err := s.run(ctx, model.As(order), order, path, inputs)
		result.ExecutedCommand = path
		if err != nil {
			result.Failure = failureOf(err)
		}
		response.Results = append(response.Results, result)
		steps = append(steps, order.afterAnswer...)
	}
	return response, func() {
		for _, step := range steps {
			step()
		}
	}, nil
}

// Writes reports whether a request names a command that sets parameters.
func Writes(ctx context.Context, model *datamodel.Model, request *wire.Operate) bool {
	paths, _ := commandsOf(ctx, model, request) // Operate reports the error.
	for _, node := range model.Nodes(ctx, paths...) {
		if node.Command != nil && node.Command.Writes {
			return true
		}
	}
	return false
}

func commandsOf(ctx context.Context, model *datamodel.Model, request *wire.Operate) ([]string, *wire.Error) {
	path, err := search.Parse(request.Command)
	switch {
	case err != nil:
		return nil, err
	case !path.IsCommand():
		return nil, wire.Errorf(wire.InvalidPath, "the path names no command")
	case len(request.CommandKey) > maxCommandKey:
		return nil, wire.Errorf(wire.InvalidArguments, "the command key has more than %d bytes", maxCommandKey)
	}
	return search.Resolve(ctx, model, request.Command)
}

func (s *Service) run(ctx context.Context, model *datamodel.Model, order *Order, path string, inputs datamodel.Arguments) (result wire.OperateResult, err error) {
	call, err := model.Prepare(ctx, path, inputs)
	if err != nil {
		return result, err
	}
	s.deps.Log.Info("command ordered", "command", path, "by", order.Controller, "command_key", order.CommandKey)
	if !call.Async() {
		outputs, err := call.Run(ctx)
		result.OutputArgs = Params(outputs)
		return result, err
	}
	order.Number, err = s.add(Request{Originator: order.ID, Command: path, CommandKey: order.CommandKey})
	if err != nil {
		return result, err
	}
	if !call.Queued() {
		s.start(ctx, call, order)
	} else if _, err := call.Run(ctx); err != nil {
		s.remove(order.Number)
		return result, err
	}
	s.announce(order.Number)
	result.RequestPath = datamodel.RowPath(requestTable, order.Number)
	return result, nil
}

// start runs a command after the answer, which so comes before its OperationComplete.
func (s *Service) start(ctx context.Context, call *datamodel.Call, order *Order) {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	answered := make(chan struct{})
	order.AfterAnswer(func() { close(answered) })
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stops[order.Number] = stop
	s.goroutines.Go(func() {
		var outputs datamodel.Arguments
		var err error
		select {
		case <-answered:
			outputs, err = call.Run(ctx)
		case <-ctx.Done():
		}
		s.mu.Lock()
		delete(s.stops, order.Number)
		s.mu.Unlock()
		if ctx.Err() == nil {
			s.Complete(order.Number, outputs, err)
		}
		stop()
	})
}

// failureOf takes a Rejection for one of the command's arguments.
func failureOf(err error) *wire.Failure {
	_, isRejection := errors.AsType[datamodel.Rejection](err)
	_, isRefusal := errors.AsType[*datamodel.Error](err)
	_, hasCode := errors.AsType[*wire.Error](err)
	switch {
	case isRejection:
		return &wire.Failure{Code: wire.InvalidCommandArguments, Message: err.Error()}
	case isRefusal, hasCode:
		return errcode.Failure(err)
	}
	return &wire.Failure{Code: wire.CommandFailure, Message: err.Error()}
}

// Params lists arguments by name.
func Params(arguments datamodel.Arguments) (params wire.Params) {
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		params = append(params, wire.Param{Name: name, Value: arguments[name]})
	}
	return params
}
