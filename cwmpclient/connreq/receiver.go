// Package connreq receives the ACS's requests for a session, over HTTP
// (TR-069 3.2.2) and over UDP (Annex G).
package connreq

import (
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/digest"
)

var errTooMany = errors.New("too many connection requests")

// Options set up a Receiver. Only Algorithm and PerMinute may be left out.
type Options struct {
	// Credentials and Path are asked for each request. With an empty password
	// every request is refused.
	Credentials func() digest.Credentials
	Path        func() string
	Algorithm   digest.Algorithm
	// PerMinute limits accepted requests. Zero is no limit.
	PerMinute int
	Uptime    func() time.Duration
	// Requested is called for each accepted request. It must not block.
	Requested func()
	Log       *slog.Logger
}

// Receiver authenticates and rations connection requests. It is safe for
// concurrent use.
type Receiver struct {
	options Options
	digest  *digest.Server

	mu           sync.Mutex
	paidUntil    time.Duration // the uptime at which the allowance is whole again
	lastDatagram datagram
}

// NewReceiver returns a Receiver that has seen no request.
func NewReceiver(options Options) *Receiver {
	return &Receiver{options: options, digest: digest.NewServer(digest.ServerConfig{
		Realm: "stbagent", Algorithm: options.Algorithm, Uptime: options.Uptime,
	})}
}

// admit spends one request of the allowance. Only authenticated requests get
// here, so a stranger cannot lock the ACS out.
func (r *Receiver) admit() bool {
	if r.options.PerMinute <= 0 {
		return true
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.options.Uptime()
	paidUntil := max(r.paidUntil, now) + time.Minute/time.Duration(r.options.PerMinute)
	if paidUntil > now+time.Minute {
		return false
	}
	r.paidUntil = paidUntil
	return true
}
