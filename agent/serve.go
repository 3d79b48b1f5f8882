package agent

import (
	"context"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/cwmp/management"
	"github.com/stbagent/stbagent/agent/cwmp/rpc"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// Serve answers one of the ACS's requests.
func (e *exchange) Serve(ctx context.Context, request soap.Message) soap.Message {
	a := e.agent
	if e.methods == nil {
		e.methods = slices.Concat(
			rpc.Parameters{Model: a.model, Changed: e.changed}.Methods(),
			rpc.Promises{Events: a.events, Clock: a.deps.Box, Hooks: &a.config.Hooks}.Methods(),
			rpc.Transfers(a.transfers),
		)
	}
	if set, ok := request.(*soap.SetParameterValues); ok {
		return e.setValues(ctx, set)
	}
	reply := e.answer(ctx, request)
	switch reply.(type) {
	case *soap.RebootResponse, *soap.FactoryResetResponse:
		a.promisesDue = a.now() + longestPromiseWait
	case *soap.AddObjectResponse, *soap.DeleteObjectResponse:
		a.unsaved(a.events.ExpectRetry())
	}
	return reply
}

func (e *exchange) answer(ctx context.Context, request soap.Message) soap.Message {
	reply := e.methods.Serve(ctx, request)
	if fault, refused := reply.(*soap.Fault); refused {
		e.agent.log.Debug("request refused", "method", request.Method(), "error", fault)
	}
	return reply
}

// setValues serves a SetParameterValues, and prepares for a power cut in the rest
// of the session. One that repeats the stored values writes nothing.
func (e *exchange) setValues(ctx context.Context, request *soap.SetParameterValues) soap.Message {
	a := e.agent
	if slices.ContainsFunc(request.ParameterList, e.changesAccess) {
		// The way back is on flash before the change is.
		a.recordWorking(accessOf(a.settings), true)
	}
	storedValues := func() (values []string) {
		for _, parameter := range request.ParameterList {
			value, _ := a.model.Stored(parameter.Name)
			values = append(values, value)
		}
		return values
	}
	before := storedValues()
	reply := e.answer(ctx, request)
	if !slices.Equal(before, storedValues()) {
		a.unsaved(a.events.ExpectRetry())
	}
	return reply
}

// changesAccess reports whether a value would change how the box reaches its ACS.
func (e *exchange) changesAccess(p soap.ParameterValue) bool {
	used := &e.agent.settings
	switch p.Name {
	case management.URLPath:
		return p.Value != used.URL && e.agent.server.CheckURL(p.Value) == nil
	case management.UsernamePath:
		return p.Value != used.Username
	case management.PasswordPath:
		return p.Value != used.Password
	}
	return false
}

// changed follows a write by the ACS.
func (e *exchange) changed(ctx context.Context, changes []datamodel.Change) {
	a := e.agent
	// What follows from the ACS's own write is no news to it either.
	written, reshaped := []string{management.ParameterKeyPath}, changes == nil
	for _, change := range changes {
		written = append(written, change.Path)
		if row, isRow := strings.CutSuffix(change.Path, "."); isRow {
			written, reshaped = append(written, row[:strings.LastIndexByte(row, '.')]+"NumberOfEntries"), true
		} else if change.Path == management.HTTPConnectionRequestPath {
			written = append(written, management.ConnectionRequestURLPath)
		}
	}
	a.syncPorts(ctx)
	a.watcher.Accept(ctx, written)
	if reshaped {
		a.watcher.DropUnwatched()
		a.scan(ctx) // What is watched from now on needs a first reading.
	}
	a.tellWatchers(changes)
}
