package httpclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"syscall"
	"time"
)

const maxHeaderBytes = 32 << 10

// These stand in for net/http's errors, which quote the server. What it sent may
// be an echo of the request, with its token or password.
var (
	errHungUp     = errors.New("the server closed the connection")
	errBadHeaders = fmt.Errorf("the response's headers are malformed, incomplete or longer than %d bytes", maxHeaderBytes)
	errBadBody    = errors.New("the response's body is malformed")
)

// newTransport returns the transport for one call of Do. It writes what a server
// sends outside a response to package log's standard logger, and has no option
// against that. A program that keeps secrets out of its log must silence that logger.
func (c *Client) newTransport(ctx context.Context) *http.Transport {
	// The context that net/http gives a dialer does not end with the request's.
	return &http.Transport{
		DialContext:            func(_ context.Context, _, address string) (net.Conn, error) { return c.dial(ctx, address, false) },
		DialTLSContext:         func(_ context.Context, _, address string) (net.Conn, error) { return c.dial(ctx, address, true) },
		DisableCompression:     true,
		MaxResponseHeaderBytes: maxHeaderBytes,
		// The stall time-out alone would let a server send its headers slowly for days.
		ResponseHeaderTimeout: 2 * c.stall(),
	}
}

// roundTrip sends a request once. Its errors, and those of the response's body,
// never quote the server. mayRepeat reports that a connection which had been kept
// gave no usable response. The server may have closed it without saying so, or
// have added a line break to the last response without counting it.
func roundTrip(transport *http.Transport, request *http.Request) (response *http.Response, mayRepeat bool, err error) {
	ctx := request.Context()
	var conn *connection
	var reused bool
	var answered atomic.Bool
	var writeErr atomic.Pointer[error]

	// net/http reads while it writes. It gives up an upload that is answered early,
	// and misses a refusal if the upload fails first. These hooks put the two in order.
	writing, endWriting := context.WithCancel(ctx)
	defer endWriting()
	waiting, endWaiting := context.WithCancel(ctx)
	defer endWaiting()
	trace := &httptrace.ClientTrace{
		GetConn: func(string) { conn = nil },
		GotConn: func(info httptrace.GotConnInfo) {
			conn = info.Conn.(*connection)
			reused = info.Reused
		},
		WroteRequest: func(info httptrace.WroteRequestInfo) {
			writeErr.Store(&info.Err)
			endWriting()
			if info.Err != nil {
				select {
				case <-waiting.Done():
				case <-time.After(closeTimeout):
				}
			}
		},
		GotFirstResponseByte: func() {
			answered.Store(true)
			<-writing.Done()
		},
	}
	response, err = transport.RoundTrip(request.WithContext(httptrace.WithClientTrace(ctx, trace)))
	sendErr := *cmp.Or(writeErr.Load(), new(error))
	if err == nil {
		if sendErr != nil && response.StatusCode < http.StatusMultipleChoices {
			response.Body.Close()
			return nil, false, sendErr
		}
		response.Body = &responseBody{ReadCloser: response.Body, ctx: ctx, conn: conn}
		return response, false, nil
	}
	switch {
	case ctx.Err() != nil:
		return nil, false, ctx.Err()
	case conn == nil: // The error is the dialer's.
		return nil, false, err
	case errors.Is(err, context.DeadlineExceeded):
		return nil, false, fmt.Errorf("%w: no response within %s", ErrStalled, transport.ResponseHeaderTimeout)
	}
	err = explain(conn.readError(), sendErr, answered.Load())
	return nil, reused && !errors.Is(err, ErrStalled), err
}

// explain says why a connection gave no usable response.
func explain(readErr, sendErr error, answered bool) error {
	hungUp := errors.Is(readErr, io.EOF) || errors.Is(readErr, syscall.ECONNRESET)
	switch {
	case answered && (readErr == nil || hungUp):
		readErr = errBadHeaders
	case hungUp:
		readErr = errHungUp
	}
	if readErr != nil && sendErr != nil { // The server may have said why in a TLS alert.
		return fmt.Errorf("%w: %w", readErr, sendErr)
	}
	return cmp.Or(readErr, sendErr, errHungUp)
}

// responseBody replaces the errors of net/http's body. It too may be closed
// from another goroutine to end a Read.
type responseBody struct {
	io.ReadCloser
	ctx    context.Context
	conn   *connection
	closed atomic.Bool
}

func (b *responseBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	switch {
	case err == nil:
	// These two come before EOF, which may be only the server's answer to close_notify.
	case b.ctx.Err() != nil:
		err = b.ctx.Err()
	case b.closed.Load():
		err = net.ErrClosed
	case !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF):
		err = b.conn.readError()
		if err == nil || errors.Is(err, io.EOF) {
			err = errBadBody
		}
	}
	return n, err
}

func (b *responseBody) Close() error {
	b.closed.Store(true)
	return b.ReadCloser.Close()
}
