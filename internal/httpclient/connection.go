package httpclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/stbagent/stbagent/internal/trust"
)

// closeTimeout bounds the wait for a refusal once sending has failed, and for
// sending TLS's close_notify.
const closeTimeout = time.Second

// connection is a TCP or TLS connection that fails once no data has moved for a while.
type connection struct {
	net.Conn
	socket  net.Conn
	stall   time.Duration
	readErr atomic.Pointer[error]
}

func (c *Client) newConnection(socket net.Conn) *connection {
	return &connection{Conn: socket, socket: socket, stall: c.stall()}
}

func (c *Client) dial(ctx context.Context, address string, useTLS bool) (net.Conn, error) {
	socket, err := c.DialServer(ctx, address)
	if err != nil {
		return nil, err
	}
	conn := c.newConnection(socket)
	if useTLS {
		host, _, _ := net.SplitHostPort(address) // The guard has checked it.
		if conn.Conn, err = c.handshake(ctx, socket, host); err != nil {
			socket.Close()
			return nil, fmt.Errorf("%w: %w", ErrTLS, err)
		}
	}
	return conn, nil
}

// TLSConfig returns the settings that check a server against host.
func (c *Client) TLSConfig(host string) *tls.Config {
	config := &tls.Config{}
	if c.TLS != nil {
		config = cmp.Or(c.TLS(host).Clone(), config)
	}
	config.ServerName = cmp.Or(config.ServerName, host)
	config.NextProtos = nil
	return config
}

func (c *Client) handshake(ctx context.Context, socket net.Conn, host string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, c.stall())
	defer cancel()
	secured := tls.Client(socket, c.TLSConfig(host))
	return secured, secured.HandshakeContext(ctx)
}

func (c *connection) Read(p []byte) (int, error) {
	_ = c.SetReadDeadline(time.Now().Add(c.stall)) // It fails only if Read will too.
	n, err := c.Conn.Read(p)
	if err != nil && !errors.Is(err, net.ErrClosed) {
		c.readErr.CompareAndSwap(nil, new(c.nameStall(trust.ExplainRenegotiation(err))))
	}
	return n, err
}

// readError returns why reading failed, unless this side closed the connection.
// net/http hides that behind a failed write, or calls a line that was cut malformed.
func (c *connection) readError() error { return *cmp.Or(c.readErr.Load(), new(error)) }

// Write sends in pieces, so that a slow line is not taken for a dead one. Each
// piece also extends the deadline of the Read that waits for the response.
func (c *connection) Write(p []byte) (written int, err error) {
	_ = c.SetDeadline(time.Now().Add(c.stall)) // It fails only if Write will too.
	for piece := range slices.Chunk(p, 32<<10) {
		n, err := c.Conn.Write(piece)
		written += n
		if err != nil {
			return written, c.nameStall(err)
		}
		_ = c.SetDeadline(time.Now().Add(c.stall))
	}
	return written, nil
}

func (c *connection) nameStall(err error) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return fmt.Errorf("%w for %s", ErrStalled, c.stall)
	}
	return err
}

func (c *connection) Close() error {
	timer := time.AfterFunc(closeTimeout, func() { c.socket.Close() })
	defer timer.Stop()
	return c.Conn.Close()
}
