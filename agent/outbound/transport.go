package outbound

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"sync/atomic"
	"time"
)

const (
	maxHeaderBytes = 32 << 10
	defaultStall   = time.Minute
)

// newTransport serves one call of Do, so that no connection outlives it.
func (c *Client) newTransport() *http.Transport {
	return &http.Transport{
		DialContext:            c.dial,
		DialTLSContext:         c.dialTLS,
		DisableCompression:     true,
		MaxResponseHeaderBytes: maxHeaderBytes,
		// The stall time-out alone would let a server drip its headers for days.
		ResponseHeaderTimeout: 2 * c.stall(),
	}
}

func (c *Client) stall() time.Duration { return cmp.Or(c.Stall, defaultStall) }

func (c *Client) dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := c.Guard.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &watchedConn{Conn: conn, stall: c.stall()}, nil
}

func (c *Client) dialTLS(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := c.dial(ctx, network, address)
	if err != nil {
		return nil, err
	}
	host, _, _ := net.SplitHostPort(address) // The dial has checked it.
	config := &tls.Config{}
	if c.TLS != nil {
		config = cmp.Or(c.TLS(host).Clone(), config)
	}
	config.ServerName = cmp.Or(config.ServerName, host)
	config.NextProtos = nil
	ctx, cancel := context.WithTimeout(ctx, c.stall())
	defer cancel()
	secured := tls.Client(conn, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, fmt.Errorf("%w: %w", ErrTLS, err)
	}
	return secured, nil
}

// watchedConn fails once nothing has moved for a while. Either direction renews
// both deadlines, because a read is pending all through an upload.
type watchedConn struct {
	net.Conn
	stall   time.Duration
	stalled atomic.Bool // so that the other direction fails for the same reason
}

func (c *watchedConn) Read(p []byte) (int, error) { return c.watch(c.Conn.Read, p) }

// Write goes in pieces, so that a slow line is not taken for a dead one.
func (c *watchedConn) Write(p []byte) (written int, err error) {
	for piece := range slices.Chunk(p, 32<<10) {
		n, err := c.watch(c.Conn.Write, piece)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

func (c *watchedConn) watch(move func([]byte) (int, error), p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.stall)) // It fails only if move will too.
	n, err := move(p)
	if errors.Is(err, os.ErrDeadlineExceeded) || err != nil && c.stalled.Load() {
		c.stalled.Store(true)
		err = fmt.Errorf("%w for %s", ErrStalled, c.stall)
	}
	return n, err
}

// finalBody ends the connections of a call along with its response.
type finalBody struct {
	io.ReadCloser
	transport *http.Transport
}

func (b finalBody) Close() error {
	defer b.transport.CloseIdleConnections()
	return b.ReadCloser.Close()
}
