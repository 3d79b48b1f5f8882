package feature

import (
	"errors"

	"github.com/stbagent/stbagent/agent/status"
)

// ErrWrongCredentials refuses a connection request. Any other refusal means "not now".
var ErrWrongCredentials = errors.New("wrong user name or password")

// ConnectionRequests lets a feature carry the ACS's requests for a session, as the
// agent's own HTTP and UDP ports do.
type ConnectionRequests interface {
	// AddMethod is for a Constructor to call.
	AddMethod(RequestMethod)
	// Enabled is false while CWMP is off. It changes only before ApplySettings.
	Enabled() bool
	// Receive checks a request's credentials and the rate limit, and passes the
	// outcome to respond. If that is nil, it then asks for a session.
	Receive(username, password string, respond func(refusal error))
	// AddressChanged says that the parameter at a method's AddressPath has a new value.
	AddressChanged()
}

// RequestMethod is one more way for connection requests to arrive.
type RequestMethod struct {
	// Name is added to SupportedConnReqMethods.
	Name string
	// AddressPath is the parameter that tells the ACS where to send them. It is in
	// each Inform while it has a value.
	AddressPath string
	// Informing is called when a session has reached the ACS. It must return at once.
	Informing func()
	// Status is nil while the ACS has not turned the method on. It must return at once.
	Status func() *status.RequestMethod
}
