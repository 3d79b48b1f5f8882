package usp

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/usp/connection"
	"github.com/stbagent/stbagent/agent/usp/operate"
	"github.com/stbagent/stbagent/agent/usp/request"
	"github.com/stbagent/stbagent/internal/usp/mtp"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// maxWriteWait is how long a write waits for its turn. A CWMP session is never cut
// off for it, since a long one could then never complete.
const maxWriteWait = 2 * time.Minute

// exchange is a request that awaits its answer.
type exchange struct {
	endpoint *endpoint
	from     *peer
	via      connection.Received
	id       string
	// release is nil for a request that was not queued.
	release func()
}

func (e *endpoint) receiveMsg(ctx context.Context, x *exchange, body wire.Body, size int) {
	e.commands.Heard(x.from.Controller)
	if body.Type() == wire.TypeNotifyResp {
		e.notify.Answered(x.from.ID, x.id)
	}
	if !body.Type().IsRequest() {
		return
	}
	served := e.notify.Serving(x.from.ID)
	err := x.from.queue.add(laneOf(body), &job{msgID: x.id, size: size, serve: func(release func()) {
		defer served()
		x.release = release
		x.serve(ctx, body)
	}})
	if err == nil {
		return
	}
	served()
	if errors.Is(err, errRepeated) { // R-MSG.4
		e.badRecords.warn("USP record ignored", x.from.ID, err)
	} else {
		x.answer(ctx, wire.Errorf(wire.ResourcesExceeded, "%v", err))
	}
}

func laneOf(body wire.Body) lane {
	switch body.(type) {
	case *wire.Set, *wire.Add, *wire.Delete, *wire.Operate:
		return changes
	}
	return reads
}

func (x *exchange) serve(ctx context.Context, body wire.Body) {
	if laneOf(body) == changes {
		// On a full flash, an image that waits gives way to the state, as it does at each CWMP session.
		x.endpoint.host.Transfers.Recheck()
	}
	switch message := body.(type) {
	case *wire.Set, *wire.Add, *wire.Delete:
		x.write(ctx, body)
	case *wire.Operate:
		x.operate(ctx, message)
	default:
		x.answer(ctx, call(ctx, x.from.model, body))
	}
}

// call returns the answer to any request but an Operate.
func call(ctx context.Context, model *datamodel.Model, body wire.Body) wire.Body {
	switch message := body.(type) {
	case *wire.Get:
		return either(request.Get(ctx, model, message))
	case *wire.GetInstances:
		return either(request.GetInstances(ctx, model, message))
	case *wire.GetSupportedDM:
		return either(request.GetSupportedDM(ctx, model, message))
	case *wire.Set:
		return either(request.Set(ctx, model, message))
	case *wire.Add:
		return either(request.Add(ctx, model, message))
	case *wire.Delete:
		return either(request.Delete(ctx, model, message))
	case *wire.GetSupportedProtocol:
		return &wire.GetSupportedProtocolResp{AgentVersions: wire.SupportedVersions}
	}
	return wire.Errorf(wire.MessageNotSupported, "the agent does not take this kind of request")
}

// either returns a handler's response, or its error if it has one.
func either(response wire.Body, refusal *wire.Error) wire.Body {
	if refusal != nil {
		return refusal
	}
	return response
}

func (x *exchange) write(ctx context.Context, body wire.Body) {
	var result wire.Body
	x.inTurn(ctx, func(ctx context.Context) { result = call(ctx, x.from.model, body) }, func() { x.answer(ctx, result) })
}

// inTurn makes a change that takes its turn with the other writers, and takes effect after its answer.
func (x *exchange) inTurn(ctx context.Context, change func(context.Context), answer func()) {
	patience, cancel := context.WithTimeout(ctx, maxWriteWait)
	defer cancel()
	if x.endpoint.host.Write(patience, change, answer) != nil {
		x.answer(ctx, wire.Errorf(wire.ResourcesExceeded, "the agent is busy with a CWMP session or another change, and has changed nothing"))
	}
}

// operate lets a command such as Reboot() act only once its answer is out.
func (x *exchange) operate(ctx context.Context, message *wire.Operate) {
	var response *wire.OperateResp
	var answered func()
	var refusal *wire.Error
	run := func(ctx context.Context) {
		response, answered, refusal = x.endpoint.commands.Operate(ctx, x.from.model, x.from.Controller, message)
	}
	answer := func() {
		if refusal == nil {
			x.logFailures(response)
		}
		if message.SendResp {
			x.answer(ctx, either(response, refusal))
		} else { // R-OPR.4
			x.end(either(response, refusal))
		}
	}
	if operate.Writes(ctx, x.from.model, message) {
		x.inTurn(ctx, run, answer)
	} else {
		run(ctx)
		answer()
	}
	if answered != nil {
		answered()
	}
}

func (x *exchange) logFailures(response *wire.OperateResp) {
	for _, result := range response.Results {
		if result.Failure != nil {
			x.from.refusals.warn("command refused", x.from.ID, fmt.Errorf("%s: %s", result.ExecutedCommand, result.Failure.Message))
		}
	}
}

// end gives up the request's place in the queue, and logs a refusal.
func (x *exchange) end(answer wire.Body) {
	if x.release != nil {
		x.release()
	}
	if refusal, ok := answer.(*wire.Error); ok {
		x.from.refusals.warn("USP request refused", x.from.ID, refusal)
	}
}

// answer sends a response or an Error the way that the request came.
func (x *exchange) answer(ctx context.Context, body wire.Body) {
	x.end(body)
	err := x.send(ctx, body)
	if errors.Is(err, mtp.ErrTooLarge) {
		_ = x.send(ctx, wire.Errorf(wire.ResourcesExceeded, "the request was served, but its answer is larger than the broker allows"))
	}
	if err != nil {
		x.from.refusals.warn("cannot answer a USP request", x.from.ID, err)
	}
}

func (x *exchange) send(ctx context.Context, body wire.Body) error {
	return x.via.Reply(ctx, x.from.ID, x.endpoint.encode(x.from.ID, &wire.Msg{ID: x.id, Body: body}))
}
