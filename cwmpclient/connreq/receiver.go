// Package connreq receives the ACS's requests for a session, over HTTP
// (TR-069 3.2.2) and over UDP (Annex G), and judges those that XMPP carries (Annex K).
package connreq

import (
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/stbagent/stbagent/internal/digest"
)

// followUpsPerMinute paces the requests that Served lets past the limit.
const followUpsPerMinute = 600

var errTooMany = errors.New("too many connection requests")

// Options set up a Receiver. Only Algorithm, PerMinute and History may be left out.
type Options struct {
	// Credentials and Path are called for each request. With an empty password
	// every request is refused.
	Credentials func() digest.Credentials
	Path        func() string
	Algorithm   digest.Algorithm
	// PerMinute limits accepted requests. Zero is no limit.
	PerMinute int
	Uptime    func() time.Duration
	Now       func() time.Time
	// History is what Save was last given, in an earlier run.
	History History
	// Save stores the History. It is called seldom enough to write to flash.
	Save func(History)
	// Requested is called for each accepted request. It must not block.
	Requested func()
	Log       *slog.Logger
}

// Receiver authenticates and rate-limits connection requests. It is safe for
// concurrent use.
type Receiver struct {
	options Options
	digest  *digest.Server

	mu              sync.Mutex
	requests, saves rateLimit
	history, saved  History
	// served says that the ACS has made use of the last accepted request.
	served    bool
	followUps rateLimit
	// refusingSince is the uptime at which the history first refused a request
	// that the box's clock could not judge. It is nil if none since the last accepted one.
	refusingSince *time.Duration
}

// NewReceiver returns a Receiver that goes on from options.History.
func NewReceiver(options Options) *Receiver {
	return &Receiver{options: options, history: options.History, saved: options.History, digest: digest.NewServer(digest.ServerConfig{
		Realm: "stbagent", Algorithm: options.Algorithm, Uptime: options.Uptime,
		AnyURI: true, // TeamsACS signs every request for /auth.
	})}
}

// Served reports that the ACS has sent an RPC in a session that it asked for. Its
// next connection request then does not count towards Options.PerMinute, since
// Oktopus makes one for each RPC. Call it before the RPC is answered.
func (r *Receiver) Served() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.served = true
}

// mayLogIn reports whether name is user's. Without a password, nobody may.
func mayLogIn(user digest.Credentials, name string) bool {
	return name == user.Username && user.Password != ""
}

// withinRateLimit counts one request. Only authenticated requests get
// here, so a stranger cannot lock the ACS out.
func (r *Receiver) withinRateLimit() bool {
	if r.options.PerMinute <= 0 {
		return true
	}
	wait, accepted := r.count()
	time.Sleep(wait)
	return accepted
}

// count never refuses a request that follows an RPC, but may have it wait its turn.
func (r *Receiver) count() (wait time.Duration, accepted bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.options.Uptime()
	if !r.served {
		return 0, r.requests.take(now, r.options.PerMinute, time.Minute)
	}
	r.served = false
	r.followUps, wait = r.followUps.next(now, max(followUpsPerMinute, r.options.PerMinute), time.Minute)
	return wait, true
}

// rateLimit is a token bucket.
type rateLimit struct {
	// fullAt is the uptime at which the bucket is full again.
	fullAt time.Duration
}

// take removes a token, if there is one. The bucket holds count tokens, and refills over period.
func (l *rateLimit) take(now time.Duration, count int, period time.Duration) bool {
	next, wait := l.next(now, count, period)
	if wait > 0 {
		return false
	}
	*l = next
	return true
}

// next returns the bucket with one token less, and how long it takes until that token is there.
func (l *rateLimit) next(now time.Duration, count int, period time.Duration) (rateLimit, time.Duration) {
	fullAt := max(l.fullAt, now) + period/time.Duration(count)
	return rateLimit{fullAt}, max(0, fullAt-now-period)
}
