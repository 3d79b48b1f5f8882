package feature

import (
	"net/netip"

	"github.com/stbagent/stbagent/agent/status"
	"github.com/stbagent/stbagent/agent/trial"
)

// Manager is a Feature through which controllers manage the box, beside the ACS or
// in its place. Its methods must return at once.
type Manager interface {
	// Controllers describes the connection to each.
	Controllers() []status.Controller
	// MayWrite reports whether the role of any controller lets it change a parameter.
	MayWrite(path string) bool
	// Address is where the controllers are, if the configuration alone shows that. Otherwise it is invalid.
	Address() netip.Addr

	// Reconnect makes every connection afresh, which tests a network change.
	Reconnect()
	// RetryNow cuts short the waits of the connections that are down.
	RetryNow()
	// Attempts says how the attempts to connect went. Host.WorkEnded follows each of them.
	Attempts() trial.Attempts
}
