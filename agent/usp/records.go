package usp

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/stbagent/stbagent/agent/usp/connection"
	"github.com/stbagent/stbagent/agent/usp/role"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// maxRecord is the size of the largest record that the box takes.
const maxRecord = 256 << 10

var errStranger = errors.New("the sender is no controller of this connection")

// Receive is for the connections. It leaves the requests to their controller's queue,
// so that one controller does not hold up another that shares its broker.
func (e *endpoint) Receive(ctx context.Context, received connection.Received) {
	record, err := wire.Decode(received.Data)
	size := len(received.Data) + len(received.Topic)
	received.Data = nil // The way back is kept until the answer, and the bytes need not be.
	if fault, ok := errors.AsType[*wire.Fault](err); ok {
		e.receiveFault(ctx, received, fault)
		return
	}
	from := e.sender(received, record.ToID, record.FromID)
	if from == nil {
		return
	}
	switch body := record.Body.(type) {
	case *wire.Msg:
		e.receiveMsg(ctx, &exchange{endpoint: e, from: from, via: received, id: body.ID}, body.Body, size)
	case *wire.SessionContext: // R-E2E.6a
		refusal := &wire.Disconnect{Code: wire.SessionContextNotAllowed, Reason: "the agent has no session contexts"}
		e.badRecords.warn("USP record refused", from.ID, errors.New(refusal.Reason))
		_ = received.Reply(ctx, from.ID, e.encode(from.ID, refusal)) // The connection logs its own end.
	case *wire.Disconnect:
		e.badRecords.warn("a USP controller is disconnecting", from.ID, fmt.Errorf("%s (code %d)", body.Reason, body.Code))
	}
}

// receiveFault answers only what R-MTP.5 allows an answer to.
func (e *endpoint) receiveFault(ctx context.Context, received connection.Received, fault *wire.Fault) {
	if fault.Code == wire.RecordNotParsed || fault.ToID == "" || fault.FromID == "" {
		e.badRecords.warn("USP record ignored", received.Target.Server.String(), fault)
		if fault.Code == wire.RecordNotParsed {
			received.Reject()
		}
		return
	}
	switch from := e.sender(received, fault.ToID, fault.FromID); {
	case from == nil:
	case fault.RequestID == "":
		e.badRecords.warn("USP record ignored", from.ID, fault)
	default:
		x := exchange{endpoint: e, from: from, via: received, id: fault.RequestID}
		x.answer(ctx, &wire.Error{Code: fault.Code, Message: fault.Message})
	}
}

// sender returns nil for a record that is to be dropped. One for another agent, or one
// of the box's own, is no mistake where a topic is shared (R-E2E.1, R-ARC.2).
func (e *endpoint) sender(received connection.Received, toID, fromID string) *peer {
	isHeard := slices.ContainsFunc(received.Target.Controllers, func(c connection.Controller) bool { return c.ID == fromID })
	switch {
	case toID != e.local.EndpointID && !received.Target.Server.IsMQTT():
		e.badRecords.warn("USP record ignored", fromID, fmt.Errorf("it is for %q, and the box is %s", toID, e.local.EndpointID))
	case toID != e.local.EndpointID || fromID == e.local.EndpointID:
	case !isHeard:
		e.badRecords.warn("USP record ignored", fromID, errStranger)
	default:
		return e.peers[fromID]
	}
	return nil
}

func (e *endpoint) encode(toID string, body wire.RecordBody) []byte {
	return wire.Encode(&wire.Record{Version: wire.Version, ToID: toID, FromID: e.local.EndpointID, Body: body})
}

// Send is for the messages that the box begins. It fails at once if the controller is out of reach.
func (e *endpoint) Send(ctx context.Context, to role.Controller, msg *wire.Msg) error {
	return e.connections.Send(ctx, to.ID, e.encode(to.ID, msg))
}
