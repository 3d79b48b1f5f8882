package httpclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/stbagent/stbagent/internal/http1"
	"github.com/stbagent/stbagent/internal/httpurl"
)

const (
	defaultStall = time.Minute
	// lastWord bounds a refusal once sending has failed, and TLS's close_notify.
	lastWord = time.Second
	// A longer body of a 401 or a redirect costs its connection instead.
	maxDiscarded = 64 << 10
)

// errHungUp is a connection that ended before any of a response.
var errHungUp = errors.New("the server closed the connection")

// errMalformed stands in for net/http's errors, which quote the server. What it
// sent may be an echo of the request, with its token or password.
var errMalformed = errors.New("the response is malformed")

// transport serves one call of Do, with one connection at a time.
type transport struct {
	client *Client
	ctx    context.Context

	open    atomic.Bool
	server  string // scheme, host and port
	socket  net.Conn
	conn    net.Conn // socket, watched, and TLS over that
	stream  *http1.Stream
	unwatch func() bool
	body    io.Reader // of the latest response
}

func (t *transport) stall() time.Duration { return cmp.Or(t.client.Stall, defaultStall) }

// connect keeps the connection if it leads to the target's server.
func (t *transport) connect(target *url.URL) (kept bool, err error) {
	address := httpurl.Address(target)
	server := target.Scheme + "://" + address
	if t.open.Load() && server == t.server {
		return true, nil
	}
	t.Close()
	socket, err := t.client.Guard.DialContext(t.ctx, "tcp", address)
	if err != nil {
		return false, err
	}
	var conn net.Conn = watchedConn{socket, t.stall()}
	if target.Scheme == "https" {
		if conn, err = t.secure(conn, target.Hostname()); err != nil {
			socket.Close()
			return false, fmt.Errorf("%w: %w", ErrTLS, err)
		}
	}
	t.server, t.socket, t.conn, t.stream = server, socket, conn, http1.NewStream(bulkConn{conn})
	t.unwatch = context.AfterFunc(t.ctx, func() { socket.Close() })
	t.open.Store(true)
	return false, nil
}

func (t *transport) secure(conn net.Conn, host string) (net.Conn, error) {
	config := &tls.Config{}
	if t.client.TLS != nil {
		config = cmp.Or(t.client.TLS(host).Clone(), config)
	}
	config.ServerName = cmp.Or(config.ServerName, host)
	config.NextProtos = nil
	ctx, cancel := context.WithTimeout(t.ctx, t.stall())
	defer cancel()
	secured := tls.Client(conn, config)
	return secured, secured.HandshakeContext(ctx)
}

// roundTrip returns a response whose body is the transport itself.
func (t *transport) roundTrip(request *http.Request) (*http.Response, error) {
	trace := cmp.Or(httptrace.ContextClientTrace(t.ctx), &httptrace.ClientTrace{})
	if trace.GotConn != nil {
		trace.GotConn(httptrace.GotConnInfo{Conn: t.socket})
	}
	// The stall time-out alone would let a server drip its headers for days.
	patience := 2 * t.stall()
	sendErr := t.stream.Send(request.WithContext(t.ctx))
	if sendErr != nil {
		patience = lastWord
	}
	timer := t.cutAfter(patience)
	response, err := t.readHead(request, trace)
	switch {
	case !timer.Stop():
		err = cmp.Or(sendErr, fmt.Errorf("%w: no response within %s", ErrStalled, patience))
	case sendErr != nil && err != nil: // The server may have said why in a TLS alert.
		err = fmt.Errorf("%w: %w", err, sendErr)
	case sendErr != nil && response.StatusCode < http.StatusMultipleChoices:
		err = sendErr
	}
	if err != nil {
		return nil, cmp.Or(t.ctx.Err(), err)
	}
	t.stream.Allow(math.MaxInt64)
	t.body, response.Body = response.Body, t
	response.Close = response.Close || sendErr != nil
	return response, nil
}

func (t *transport) readHead(request *http.Request, trace *httptrace.ClientTrace) (*http.Response, error) {
	if _, err := t.stream.Await(); errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
		return nil, errHungUp
	} else if err == nil && trace.GotFirstResponseByte != nil {
		trace.GotFirstResponseByte()
	}
	response, err := t.stream.ReadHead(request)
	if err != nil {
		return nil, fmt.Errorf("reading the response's headers: %w", cmp.Or(t.stream.Cause(), errMalformed))
	}
	return response, nil
}

// discard reads a body to its end, since some servers accept the answer to a
// challenge only on the same connection.
func (t *transport) discard(response *http.Response) {
	if !response.Close {
		if _, err := io.CopyN(io.Discard, t, maxDiscarded); errors.Is(err, io.EOF) && !t.stream.Overrun() {
			return
		}
	}
	t.Close()
}

func (t *transport) Read(p []byte) (int, error) {
	n, err := t.body.Read(p)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		err = t.bodyError()
	}
	if err != nil && !t.open.Load() { // The server's answer to close_notify is not the body's end.
		err = net.ErrClosed
	}
	if err != nil && !errors.Is(err, io.EOF) {
		err = cmp.Or(t.ctx.Err(), err)
	}
	return n, err
}

// bodyError says why a body could not be read, without quoting the server.
func (t *transport) bodyError() error {
	cause := t.stream.Cause()
	if cause == nil || errors.Is(cause, io.EOF) {
		return errMalformed
	}
	return cause
}

// Close ends the connection, if there is one. Like any response body's, it may
// be called from another goroutine to end a Read.
func (t *transport) Close() error {
	if t.open.Swap(false) {
		defer t.unwatch()
		defer t.cutAfter(lastWord).Stop()
		t.conn.Close()
	}
	return nil
}

func (t *transport) cutAfter(patience time.Duration) *time.Timer {
	socket := t.socket
	return time.AfterFunc(patience, func() { socket.Close() })
}

// bulkConn takes a request's body in writes of 32 kB, where bufio's are of 4.
type bulkConn struct{ net.Conn }

func (c bulkConn) ReadFrom(body io.Reader) (int64, error) { return io.Copy(c.Conn, body) }

// watchedConn fails once nothing has moved for a while.
type watchedConn struct {
	net.Conn
	stall time.Duration
}

func (c watchedConn) Read(p []byte) (int, error) { return c.watch(c.Conn.Read, p) }

// Write goes in pieces, so that a slow line is not taken for a dead one.
func (c watchedConn) Write(p []byte) (written int, err error) {
	for piece := range slices.Chunk(p, 32<<10) {
		n, err := c.watch(c.Conn.Write, piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

func (c watchedConn) watch(move func([]byte) (int, error), p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.stall)) // It fails only if move will too.
	n, err := move(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("%w for %s", ErrStalled, c.stall)
	}
	return n, err
}
