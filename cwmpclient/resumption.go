package cwmpclient

import (
	"crypto/tls"
	"net/http"
)

// Resumption keeps one TLS session from one CWMP session to the next, which spares
// the box a signature check and the ACS a signature. The server is verified as in
// a full handshake. The zero Resumption is ready for use, by one session at a time.
type Resumption struct {
	host    string
	session *tls.ClientSessionState
	// offered says that the last handshake began with a ticket.
	offered bool
	// paused is set from the failure of a session that offered a ticket until a session succeeds.
	paused bool
	// breaksServer is set once a ticket has probably made a handshake or an Inform fail.
	breaksServer bool
}

// configure returns config with resumption, if that may be used. r may be nil.
func (r *Resumption) configure(config *tls.Config) *tls.Config {
	if r == nil {
		return config
	}
	r.offered = false
	// With renegotiation, a resumed session is open to the triple handshake attack (RFC 7627).
	if r.paused || r.breaksServer || config.Renegotiation != tls.RenegotiateNever {
		return config
	}
	config = config.Clone()
	config.ClientSessionCache = (*sessionCache)(r)
	return config
}

// sessionEnded sees that a ticket cannot fail two sessions in a row. A resumed handshake does
// not show the client certificate again, and an ACS that misses it may fail in any way. r may be nil.
func (r *Resumption) sessionEnded(err *Error, informed bool) {
	switch {
	case r == nil:
	case err == nil:
		r.paused = false
		r.offered = false
	case !r.offered:
	case !informed && err.Status >= http.StatusBadRequest && err.Status <= http.StatusForbidden:
		*r = Resumption{breaksServer: true}
	default:
		*r = Resumption{paused: true}
	}
}

// sessionCache is a Resumption as crypto/tls sees it.
type sessionCache Resumption

func (c *sessionCache) Get(host string) (*tls.ClientSessionState, bool) {
	if c.session == nil || c.host != host {
		return nil, false
	}
	c.offered = true
	return c.session, true
}

func (c *sessionCache) Put(host string, session *tls.ClientSessionState) {
	c.host = host
	c.session = session
}
