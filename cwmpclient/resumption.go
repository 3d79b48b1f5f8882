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
	// breaksServer is set once a ticket may have made a handshake or an Inform fail.
	breaksServer bool
}

// configure returns config with resumption, if that may be used. r may be nil.
func (r *Resumption) configure(config *tls.Config) *tls.Config {
	if r == nil {
		return config
	}
	r.offered = false
	// With renegotiation, a resumed session is open to the triple handshake attack (RFC 7627).
	if r.breaksServer || config.Renegotiation != tls.RenegotiateNever {
		return config
	}
	config = config.Clone()
	config.ClientSessionCache = (*sessionCache)(r)
	return config
}

// informRefused gives up resuming if the ACS may have missed the client certificate,
// which a resumed handshake does not show again. r may be nil.
func (r *Resumption) informRefused(status int) {
	missesCertificate := status >= http.StatusBadRequest && status <= http.StatusForbidden
	if r != nil && r.offered && missesCertificate {
		*r = Resumption{breaksServer: true}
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
