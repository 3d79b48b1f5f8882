package usp

import (
	"context"
	"errors"
	"time"

	"github.com/stbagent/stbagent/agent/usp/connection"
	"github.com/stbagent/stbagent/internal/usp/mtp"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// maxWriteWait is how long a write waits for its turn. Only a hook that hangs makes it wait so long.
const maxWriteWait = 2 * time.Minute

// exchange is a request that awaits its answer.
type exchange struct {
	endpoint *endpoint
	from     *peer
	via      connection.Received
	id       string
}

func (e *endpoint) receiveMsg(ctx context.Context, x *exchange, body wire.Body, size int) {
	if !body.Type().IsRequest() {
		return
	}
	serve, to := x.read, reads
	switch body.(type) {
	case *wire.Set, *wire.Add, *wire.Delete:
		serve, to = x.write, changes
	}
	err := x.from.queue.add(to, &job{msgID: x.id, size: size, serve: func(release func()) {
		serve(ctx, body, func(answer wire.Body) {
			release()
			x.answer(ctx, answer)
		})
	}})
	switch {
	case errors.Is(err, errRepeated): // R-MSG.4
		e.badRecords.warn("USP record ignored", x.from.ID, err)
	case err != nil:
		x.answer(ctx, wire.Errorf(wire.ResourcesExceeded, "%v", err))
	}
}

// read serves a request that changes nothing, and so takes no lock.
func (x *exchange) read(ctx context.Context, body wire.Body, answer func(wire.Body)) {
	switch body.(type) {
	case *wire.GetSupportedProtocol:
		answer(&wire.GetSupportedProtocolResp{AgentVersions: wire.SupportedVersions})
	default:
		answer(wire.Errorf(wire.MessageNotSupported, "the agent does not take this kind of request"))
	}
}

// write serves a Set, an Add or a Delete, which takes effect after its answer.
func (x *exchange) write(ctx context.Context, body wire.Body, answer func(wire.Body)) {
	patience, cancel := context.WithTimeout(ctx, maxWriteWait)
	defer cancel()
	var result wire.Body
	change := func(ctx context.Context) {
		result = wire.Errorf(wire.MessageNotSupported, "the agent does not take this kind of request")
	}
	if x.endpoint.host.Write(patience, change, func() { answer(result) }) != nil {
		answer(wire.Errorf(wire.ResourcesExceeded, "the agent is busy with another change, and has changed nothing"))
	}
}

// answer sends a response or an Error the way that the request came.
func (x *exchange) answer(ctx context.Context, body wire.Body) {
	if refusal, ok := body.(*wire.Error); ok {
		x.from.refusals.warn("USP request refused", x.from.ID, refusal)
	}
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
