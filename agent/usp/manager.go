package usp

import (
	"net/netip"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/status"
	"github.com/stbagent/stbagent/agent/trial"
	"github.com/stbagent/stbagent/internal/httpclient"
)

// This file makes the endpoint a feature.Manager.

func (e *endpoint) Controllers() (all []status.Controller) {
	for _, controller := range e.local.Controllers {
		via := e.local.ConnectionOf(controller)
		now := e.connections.Status(via.Name())
		shown := status.Controller{ID: controller.ID, Server: via.Server.String(), Connected: now.Connected}
		switch {
		case now.Err != nil:
			shown.Reason = now.Err.Error()
		case !now.Connected:
			shown.Reason = "no attempt yet"
		}
		all = append(all, shown)
	}
	return all
}

func (e *endpoint) MayWrite(path string) bool {
	for _, each := range e.peers {
		if each.Permit(datamodel.Write, path) == nil {
			return true
		}
	}
	return false
}

// Address is valid only if every controller is a WebSocket server at that one address.
// A broker on the box may be a bridge, which does not put its controllers there.
func (e *endpoint) Address() netip.Addr {
	first := httpclient.KnownAddress(e.local.Connections[0].Server.WebSocket.Host)
	for _, other := range e.local.Connections[1:] {
		if httpclient.KnownAddress(other.Server.WebSocket.Host) != first {
			return netip.Addr{}
		}
	}
	return first
}

func (e *endpoint) Reconnect() { e.connections.Reconnect() }

func (e *endpoint) RetryNow() { e.connections.RetryNow() }

func (e *endpoint) Attempts() trial.Attempts { return e.connections.Attempts() }
