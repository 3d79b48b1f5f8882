// Package cwmpclient runs one CWMP session over HTTP, as the CPE. It schedules
// nothing and touches no disk.
package cwmpclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/proxy"
	"github.com/stbagent/stbagent/platform"
)

// The defaults of Options.
const (
	DefaultTimeout      = 30 * time.Second // the least that TR-069 3.4.2 allows
	DefaultMaxDuration  = 30 * time.Minute
	DefaultMaxExchanges = 10_000
)

// Options describe one session. Only URL is required.
type Options struct {
	URL                string
	Username, Password string

	// Version is the highest that is offered; 1.4 if zero.
	Version soap.Version

	// Dial opens TCP connections; a net.Dialer's if nil.
	Dial platform.DialFunc

	// Proxy, if not nil, carries every request, and Dial is given only its address.
	Proxy *proxy.Proxy
	// Tunnel uses the proxy's CONNECT for http too. Without it, that is done only
	// once the ACS has refused a forwarded Digest; see Result.Tunnel.
	Tunnel bool

	// TLS configures each https connection. If it is nil, the
	// system's roots and clock are used.
	TLS func(host string) *tls.Config
	// Resumption, if not nil, is the one that the last session with this ACS had.
	Resumption *Resumption

	// Timeout applies afresh to connecting, to sending a request, to the head of
	// its response and to the body.
	Timeout time.Duration

	// MaxDuration and MaxExchanges end a session with an ACS that never stops.
	MaxDuration  time.Duration
	MaxExchanges int

	// AllowDowngrade follows redirects from https to http.
	AllowDowngrade bool

	// AllowCleartextBasic answers a Basic challenge that arrives over http from the
	// host of an http URL. Without it such a challenge fails the session.
	AllowCleartextBasic bool

	// Compression applies to every request that is not empty.
	Compression Compression

	// UserAgent is sent as that header, unless it is empty.
	UserAgent string

	// Trace, if not nil, gets each HTTP message with its secrets hidden. The
	// direction is "sent" or "received".
	Trace func(direction, text string)

	// IsSecret names more parameters whose values the trace hides. Those that end
	// in "Password" always are.
	IsSecret func(parameterName string) bool

	// Refused, if not nil, gets each fault that answers a request of the ACS.
	Refused func(method string, fault *soap.Fault)
}

// Handler is the CPE's side of a session. Run calls it from its own goroutine.
type Handler interface {
	// Inform is called once, when the first connection is up. peer is the ACS's
	// address, or the proxy's. Events that Options.Version lacks are not sent.
	Inform(peer netip.Addr) (*soap.Inform, error)

	// Informed reports that the ACS has accepted the Inform.
	Informed(agreed soap.Version)

	// NextRequest returns nil when the CPE has no more requests, and is not called
	// again after that. It must not return a request that was answered with a fault.
	NextRequest() soap.Message

	// Answered gets the response that matches request, or a *soap.Fault whose
	// text is free of secrets.
	Answered(request, reply soap.Message)

	// Serve returns the response to a request of the ACS, or a *soap.Fault. It
	// does not see unknown methods, those that the agreed version lacks, or
	// arguments that break the schema: Run answers these itself.
	Serve(ctx context.Context, request soap.Message) soap.Message
}

// Result says how far a session got, whether it succeeded or not.
type Result struct {
	Version  soap.Version // agreed; zero unless Informed
	Informed bool
	RPCs     int // requests that the ACS made

	// InformLatency runs from the first dial to the InformResponse.
	InformLatency time.Duration

	// RetryAfter is what a 503 or 429 asked for, up to a day.
	RetryAfter time.Duration

	// TryVersion10 means that the failure suggests an ACS that knows only CWMP 1.0.
	TryVersion10 bool

	// Compressed means that a compressed request was sent. If the session failed,
	// that may be why, whatever the error says: not every ACS answers 415.
	Compressed bool

	// Tunnel is Options.Tunnel for the next session with this ACS.
	Tunnel bool

	// Warning is the last violation of the protocol that was tolerated.
	Warning string
}

// Run holds one session. Its error is always an *Error. It returns at once when
// ctx ends, and leaves no connection or goroutine behind.
func Run(ctx context.Context, options Options, handler Handler) (Result, error) {
	options.setDefaults()
	ctx, cancel := context.WithTimeoutCause(ctx, options.MaxDuration, sessionTooLong(options.MaxDuration))
	defer cancel()

	s := session{options: &options, handler: handler}
	err := s.run(ctx)
	options.Resumption.sessionEnded(err, s.result.Informed)
	s.result.Compressed = s.transport != nil && s.transport.sentCompressed
	s.result.Tunnel = options.Tunnel && s.result.Informed
	if err == nil {
		return s.result, nil
	}
	if cause := context.Cause(ctx); cause != nil {
		err = interrupted(cause)
	}
	s.result.RetryAfter = err.retryAfter
	s.result.TryVersion10 = err.suggestsOldACS && !s.result.Informed && !s.result.Compressed && options.Version > soap.V10
	return s.result, err
}

func (o *Options) setDefaults() {
	o.Version = cmp.Or(o.Version, soap.V14)
	o.Timeout = cmp.Or(o.Timeout, DefaultTimeout)
	o.MaxDuration = cmp.Or(o.MaxDuration, DefaultMaxDuration)
	o.MaxExchanges = cmp.Or(o.MaxExchanges, DefaultMaxExchanges)
	if o.Dial == nil {
		o.Dial = new(net.Dialer).DialContext
	}
	if o.TLS == nil {
		o.TLS = func(host string) *tls.Config { return &tls.Config{ServerName: host} }
	}
}

// DefaultUsername is the name that TR-069 3.4.4 recommends.
func DefaultUsername(oui, productClass, serial string) string {
	if productClass == "" {
		return oui + "-" + percentEncode(serial)
	}
	return oui + "-" + percentEncode(productClass) + "-" + percentEncode(serial)
}

func percentEncode(text string) string {
	var encoded strings.Builder
	for _, b := range []byte(text) {
		if b == '_' || '0' <= b && b <= '9' || 'A' <= b && b <= 'Z' || 'a' <= b && b <= 'z' {
			encoded.WriteByte(b)
		} else {
			fmt.Fprintf(&encoded, "%%%02X", b)
		}
	}
	return encoded.String()
}
