package fleet

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/agent/usp"
	"github.com/stbagent/stbagent/internal/redact"
	"github.com/stbagent/stbagent/internal/usp/mtp"
)

// protocolUSP marks the result of a fleet that has a controller. Its boxes keep their
// connections, so a session is an attempt to connect, which ends with the Connect record.
const protocolUSP = "usp"

func (c *Config) speaksUSP() bool { return c.USP.HasControllers() }

// validateServer checks whom the boxes call.
func (c *Config) validateServer() error {
	switch {
	case !c.speaksUSP():
		return c.Agent.ACS.Validate()
	case c.Agent.ACS.URL != "" || len(c.USP.Controllers) > 1:
		return errors.New("a fleet calls either an ACS or one USP controller")
	case c.Scenario != PowerCut:
		return fmt.Errorf("over USP the only scenario is %s", PowerCut)
	}
	return errors.Join(c.USP.Validate(), c.USP.Controllers[0].Validate())
}

// serverURL has no secret in it.
func (c *Config) serverURL() string {
	if !c.speaksUSP() {
		return redact.URL(c.Agent.ACS.URL)
	}
	server := c.USP.Controllers[0].Server
	return mtp.Server{Broker: server.MQTT, WebSocket: server.WebSocket}.String()
}

// shareTrustOverUSP spares each box its own copy of the roots, which can take a megabyte.
func (f *fleet) shareTrustOverUSP() {
	f.USP.Controllers = slices.Clone(f.USP.Controllers) // They are the caller's.
	for i := range f.USP.Controllers {
		f.USP.Controllers[i].Trust = f.trust
	}
}

// withUSP gives the boxes their controller, if they have one.
func (c *Config) withUSP(deps agent.Deps) agent.Deps {
	if c.speaksUSP() {
		deps.Features = append(deps.Features, usp.New(&c.USP))
	}
	return deps
}

// attemptEnded counts an attempt to connect as a session.
func (p *probe) attemptEnded(err error) {
	p.mu.Lock()
	length := time.Since(p.dialedAt)
	p.mu.Unlock()
	session := agent.SessionReport{Err: err, Duration: length}
	session.Informed = err == nil
	session.InformLatency = length
	p.sessionEnded(session)
}

func isOverloadStatus(err error) bool {
	return errors.Is(err, mtp.StatusError(http.StatusServiceUnavailable)) || errors.Is(err, mtp.StatusError(http.StatusTooManyRequests))
}

// causeOfUSP is causeOf for what only a connection for USP meets.
func causeOfUSP(err error) string {
	if status, refused := errors.AsType[mtp.StatusError](err); refused {
		return fmt.Sprintf("refused (HTTP %d)", int(status))
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "timeout"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "certificate"
	}
	return "handshake"
}

// server is what a report calls the other end.
func (r *Result) server() string {
	if r.Protocol == protocolUSP {
		return "the server"
	}
	return "the ACS"
}
