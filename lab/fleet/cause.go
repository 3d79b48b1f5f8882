package fleet

import (
	"errors"
	"fmt"
	"net"
	"syscall"

	"github.com/stbagent/stbagent/cwmpclient"
)

const causeNoSockets = "generator out of sockets"

// These say why a box has not yet had a successful session.
const (
	reasonBootDelay = "waiting out the boot delay"
	reasonNotDue    = "waiting for a periodic Inform"
	reasonInSession = "in session"
	reasonRetrying  = "waiting to retry after: "
)

// firstWait is why a box has made no attempt yet.
func (c *Config) firstWait() string {
	if c.Scenario == PowerCut {
		return reasonBootDelay
	}
	return reasonNotDue
}

var errSimulatedOutage = errors.New("staged outage")

func isRefusal(err error) bool {
	failure, ok := errors.AsType[*cwmpclient.Error](err)
	return ok && failure.Kind == cwmpclient.KindOverloaded || isOverloadStatus(err)
}

func isOutOfSockets(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) || errors.Is(err, syscall.EADDRNOTAVAIL)
}

// causeOf names a failure from a bounded set, without any text of the ACS's.
func causeOf(err error) string {
	failure, _ := errors.AsType[*cwmpclient.Error](err)
	switch {
	case errors.Is(err, errSimulatedOutage):
		return errSimulatedOutage.Error()
	case isOutOfSockets(err):
		return causeNoSockets
	case errors.Is(err, syscall.ECONNREFUSED):
		return "connection refused"
	case errors.As(err, new(*net.DNSError)):
		return "dns"
	case failure == nil:
		return causeOfUSP(err)
	case failure.Status != 0:
		return fmt.Sprintf("%v (HTTP %d)", failure.Kind, failure.Status)
	}
	return failure.Kind.String()
}
