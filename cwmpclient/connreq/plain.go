package connreq

import (
	"crypto/subtle"
	"errors"

	"github.com/stbagent/stbagent/internal/digest"
)

// ErrWrongPassword refuses a request whose credentials are not the box's.
var ErrWrongPassword = errors.New("wrong user name or password")

// Plain handles a request that carries the credentials themselves over a secure
// channel, as XMPP does (TR-069 K.2.1.3). respond gets nil, or why it is refused.
func (r *Receiver) Plain(given digest.Credentials, respond func(refusal error)) {
	user := r.options.Credentials()
	matches := subtle.ConstantTimeCompare([]byte(given.Password), []byte(user.Password)) == 1
	switch {
	case !matches || !mayLogIn(user, given.Username):
		respond(ErrWrongPassword)
	case !r.withinRateLimit():
		respond(errTooMany)
	default:
		respond(nil)
		r.options.Requested()
	}
}
