package cwmpclient

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"time"

	"github.com/stbagent/stbagent/internal/httpurl"
	"github.com/stbagent/stbagent/internal/proxy"
	"github.com/stbagent/stbagent/internal/trust"
)

// slowestUplink, in bytes a second, extends the time for sending a long reply.
const slowestUplink = 8 << 10

// connection is one HTTP/1.1 connection to the ACS.
type connection struct {
	socket       net.Conn
	conn         net.Conn     // socket, or TLS over it
	forwarder    *proxy.Proxy // nil for a direct connection or a tunnel
	timeout      time.Duration
	secrets      *secrets
	http         *stream
	stopWatching func() bool // keeps the context's end from closing the socket
	used         bool
	finished     bool // can carry no more requests
}

// dial tries again without a TLS ticket if one may be why the handshake failed. A
// server that wants client certificates, but was not set up for resumption, does that.
func dial(ctx context.Context, options *Options, target *url.URL, secrets *secrets) (*connection, *Error) {
	c, err := dialOnce(ctx, options, target, secrets, options.Resumption)
	if err == nil || err.Kind != KindTLS || options.Resumption == nil || !options.Resumption.offered {
		return c, err
	}
	c, err = dialOnce(ctx, options, target, secrets, nil)
	*options.Resumption = Resumption{breaksServer: err == nil}
	return c, err
}

func dialOnce(ctx context.Context, options *Options, target *url.URL, secrets *secrets, resumption *Resumption) (*connection, *Error) {
	address := httpurl.Address(target)
	dialing, cancel := context.WithTimeout(ctx, options.Timeout)
	defer cancel()
	firstHop, name := address, address
	if options.Proxy != nil {
		firstHop, name = options.Proxy.Address, options.Proxy.String()
	}
	socket, err := options.Dial(dialing, "tcp", firstHop)
	if err != nil {
		return nil, ioFailure(KindConnect, "connecting to "+name, err)
	}
	c := &connection{socket: socket, conn: socket, timeout: options.Timeout, secrets: secrets}
	if target.Scheme == "http" && !options.Tunnel {
		c.forwarder = options.Proxy
	} else if options.Proxy != nil {
		if err := options.Proxy.Tunnel(dialing, socket, address); err != nil {
			return nil, proxyFailure(err)
		}
	}
	if target.Scheme == "https" {
		secured := tls.Client(socket, resumption.configure(options.TLS(target.Hostname())))
		if err := secured.HandshakeContext(dialing); err != nil {
			socket.Close()
			return nil, ioFailure(KindTLS, "TLS handshake with "+address, err)
		}
		c.conn = secured
	}
	c.stopWatching = context.AfterFunc(ctx, func() { socket.Close() })
	c.http = newStream(c.conn)
	return c, nil
}

func (c *connection) peer() netip.Addr {
	address, _ := netip.ParseAddrPort(c.socket.RemoteAddr().String())
	return address.Addr().Unmap()
}

func (c *connection) close() {
	if !c.finished {
		c.conn.Close() // This sends TLS's close_notify.
	}
	c.socket.Close()
	c.stopWatching()
}

// usable finds out whether the ACS has closed the connection since its last
// response. That must be known before the next request, which is sent only once.
func (c *connection) usable() bool {
	if !c.used || c.finished {
		return !c.finished
	}
	deadline := time.Unix(1, 0) // look only at what is buffered
	if hasInput(c.socket) {
		deadline = time.Now().Add(50 * time.Millisecond) // it may be a TLS record that holds no data
	}
	_ = c.socket.SetReadDeadline(deadline) // It fails only if the read will too.
	_, err := c.http.peek()
	c.finished = !errors.Is(err, os.ErrDeadlineExceeded)
	return !c.finished
}

func (c *connection) extendDeadline(extra time.Duration) {
	_ = c.socket.SetDeadline(time.Now().Add(c.timeout + extra)) // It fails only if the next read or write will too.
}

func (c *connection) roundTrip(request *http.Request) (*response, *Error) {
	c.used = true
	c.finished = true // until the response has been read whole
	c.extendDeadline(time.Duration(request.ContentLength/slowestUplink) * time.Second)
	if c.forwarder != nil {
		c.forwarder.Authorize(request)
	}
	sendErr := c.http.send(request, c.forwarder != nil)
	if sendErr == nil {
		c.extendDeadline(0)
	}
	head, err := c.readHead(request) //nolint:bodyclose // Close would read a body of any length
	refused := err == nil && head.StatusCode >= http.StatusMultipleChoices || err != nil && err.Kind == KindTLS
	if sendErr != nil && !refused {
		return nil, ioFailure(KindConnect, "sending to the ACS", sendErr)
	}
	if err != nil {
		return nil, err
	}

	c.extendDeadline(0)
	limit := bodyLimit(head.StatusCode)
	c.http.setReadLimit(2 * int64(limit)) // room for chunk headers
	body, bodyErr := readBody(head, limit)
	if bodyErr != nil && head.StatusCode < http.StatusMultipleChoices {
		return nil, c.readFailure("reading the body of the ACS's response", bodyErr)
	}
	c.finished = head.Close || sendErr != nil || bodyErr != nil || c.forwarder != nil && !proxyKeepsOpen(head.Header)
	return &response{status: head.StatusCode, header: head.Header, body: body}, nil
}

func (c *connection) readHead(request *http.Request) (*http.Response, *Error) {
	const tlsAlert = 0x15
	if first, _ := c.http.peek(); first == tlsAlert {
		return nil, failure(KindHTTP, "the ACS speaks TLS on this port: its URL must begin with https://")
	}
	head, err := c.http.readHead(request)
	if err != nil {
		return nil, c.readFailure("waiting for the ACS's response", err)
	}
	return head, nil
}

func (c *connection) readFailure(doing string, err error) *Error {
	if c.forwarder != nil {
		doing += " through " + c.forwarder.String()
	}
	cause := c.http.readError()
	if cause == nil || errors.Is(cause, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return c.malformed(doing, err)
	}
	if errors.Is(cause, io.EOF) {
		return failure(KindConnect, "%s: the connection was closed", doing)
	}
	if op, ok := errors.AsType[*net.OpError](cause); ok && (op.Op == "remote error" || op.Op == "local error") {
		return ioFailure(KindTLS, doing, trust.ExplainRenegotiation(cause)) // TLS 1.3 refuses a client certificate this late
	}
	return ioFailure(KindConnect, doing, cause)
}

// malformed explains a response that could not be read although it arrived.
// net/http's errors quote the line that they refuse, so they count as the ACS's text.
func (c *connection) malformed(doing string, err error) *Error {
	if _, ok := errors.AsType[tooLarge](err); ok {
		return ioFailure(KindLimit, doing, err)
	}
	return failure(KindHTTP, "%s: %s", doing, c.secrets.excerpt(err.Error()))
}
