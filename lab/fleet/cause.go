package fleet

import (
	"errors"
	"fmt"
	"net"
	"syscall"

	"github.com/stbagent/stbagent/cwmpclient"
)

const causeNoSockets = "generator out of sockets"

var errSimulatedOutage = errors.New("staged outage")

func isRefusal(err error) bool {
	failure, ok := errors.AsType[*cwmpclient.Error](err)
	return ok && failure.Kind == cwmpclient.KindOverloaded
}

// causeOf names a failure from a bounded set, without any text of the ACS's.
func causeOf(err error) string {
	failure, _ := errors.AsType[*cwmpclient.Error](err)
	switch {
	case errors.Is(err, errSimulatedOutage):
		return errSimulatedOutage.Error()
	case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE), errors.Is(err, syscall.EADDRNOTAVAIL):
		return causeNoSockets
	case errors.Is(err, syscall.ECONNREFUSED):
		return "connection refused"
	case errors.As(err, new(*net.DNSError)):
		return "dns"
	case failure.Status != 0:
		return fmt.Sprintf("%v (HTTP %d)", failure.Kind, failure.Status)
	}
	return failure.Kind.String()
}
