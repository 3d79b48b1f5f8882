package cwmp

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/agent/cwmp/management"
	"github.com/stbagent/stbagent/agent/cwmp/rpc"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// Serve answers one of the ACS's requests.
func (e *exchange) Serve(ctx context.Context, request soap.Message) soap.Message {
	c := e.client
	if e.methods == nil {
		e.methods = slices.Concat(
			rpc.Parameters{Model: c.model.As(datamodel.ACS), Addressing: c.server.Addressing, Lightweight: c.server.HasLightweight()}.Methods(),
			rpc.Power(c.deps.Power),
			[]rpc.Method{rpc.ScheduleInform(c.events, c.deps.Box)},
			rpc.Transfers(c.transfers),
			rpc.Modules(c.modules),
		)
	}
	if slices.Contains(e.events, event.Event{Code: event.ConnectionRequest}) {
		c.requests.Served()
	}
	if set, ok := request.(*soap.SetParameterValues); ok && slices.ContainsFunc(set.ParameterList, e.changesAccess) {
		// The way back is on flash before the change is.
		c.fallback.recordWorking(accessOf(c.settings), true)
	}
	// A session that has stored something is retried if a power cut ends it.
	var reply soap.Message
	c.events.ExpectRetryIfStored(func() { reply = e.methods.Serve(ctx, request) })
	return reply
}

// logRefusal gives a refused request one line of bounded length.
func (c *Client) logRefusal(method string, fault *soap.Fault) {
	const maxNamed = 16
	attributes := []any{"method", fmt.Sprintf("%.64s", method), "fault", int(fault.Code), "error", fmt.Sprintf("%.512s", fault.String)}
	var named []string
	for _, p := range fault.Parameters[:min(len(fault.Parameters), maxNamed)] {
		named = append(named, fmt.Sprintf("%.256s: %d %.128s", p.Name, p.Code, p.String))
	}
	if named != nil {
		attributes = append(attributes, "parameters", strings.Join(named, "; "))
	}
	if more := len(fault.Parameters) - maxNamed; more > 0 {
		attributes = append(attributes, "more", more)
	}
	c.log.Warn("request refused", attributes...)
}

// changesAccess reports whether a value would change how the box reaches its ACS.
func (e *exchange) changesAccess(p soap.ParameterValue) bool {
	used := &e.client.settings
	switch p.Name {
	case management.URLPath:
		return p.Value != used.URL && e.client.server.CheckURL(p.Value) == nil
	case management.UsernamePath:
		return p.Value != used.Username
	case management.PasswordPath:
		return p.Value != used.Password
	}
	return false
}

// followACSWrite puts a write by the ACS into effect. It runs on the session's
// goroutine, which is the only one that writes as the ACS.
func (e *exchange) followACSWrite(update datamodel.Update) {
	if update.By != datamodel.ACS {
		return
	}
	c := e.client
	// What follows from the ACS's own write is no news to it either.
	written := []string{management.ParameterKeyPath}
	switch update.Kind {
	case datamodel.RowAdded, datamodel.RowDeleted:
		for _, row := range update.Paths() {
			table, _ := datamodel.Path(row).Split()
			written = append(written, strings.TrimSuffix(table, ".")+datamodel.CountSuffix)
		}
	case datamodel.ValuesSet:
		written = append(written, update.Paths()...)
	}
	if slices.Contains(written, management.HTTPConnectionRequestPath) {
		written = append(written, management.ConnectionRequestURLPath)
	}
	c.syncPorts(e.ctx)
	c.watcher.Accept(e.ctx, written)
	c.lightweight.watcher.Accept(e.ctx, c.model, written)
	if update.Kind != datamodel.ValuesSet {
		c.watcher.DropUnwatched()
		c.scan(e.ctx) // What is watched from now on needs a first reading.
	}
}
