// Package mtp carries USP records over MQTT 5 and WebSocket, two of TR-369's
// message transfer protocols. It does not look inside a record.
package mtp

import (
	"context"
	"errors"
	"net"
	"net/netip"

	"github.com/stbagent/stbagent/internal/mqtt"
)

var (
	// ErrTooLarge says that the broker does not take a record of this size. The connection still works.
	ErrTooLarge = mqtt.ErrTooLarge

	errUnreadable = errors.New("the peer sent something that is no USP record")
)

// Record is an encoded USP record.
type Record struct {
	Data []byte
	// Topic is where Send publishes the record. In one that was received it is the
	// sender's Response Topic, if there is one. WebSocket has no topics.
	Topic string
}

// transport is what differs between MQTT and WebSocket. send and probe end in bounded time.
type transport interface {
	send(ctx context.Context, record Record) error
	probe(ctx context.Context) error
	// reject reports whether the protocol ends a connection for an unreadable record, and does so.
	reject() bool
	close(ctx context.Context)
}

// Conn is one connection. It is safe for concurrent use, with one receiver at a time.
type Conn struct {
	// MQTT is what the broker has agreed to. It is zero for WebSocket.
	MQTT Session

	transport transport
	// socket is below TLS, whose own Close can wait for a dead peer.
	socket net.Conn
	inbox  *inbox
	// sending has one place, so that a short record's time does not run out behind a long one.
	sending chan struct{}

	alive context.Context
	end   context.CancelCauseFunc
}

func newConn(limits Limits) *Conn {
	alive, end := context.WithCancelCause(context.Background())
	return &Conn{inbox: newInbox(limits, alive.Done()), sending: make(chan struct{}, 1), alive: alive, end: end}
}

// Receive waits for the next record. Once the connection has ended and all its
// records are taken, it returns the cause. The end of ctx leaves the connection open.
func (c *Conn) Receive(ctx context.Context) (Record, error) {
	for ctx.Err() == nil {
		ended := c.Err()
		if record, ok := c.inbox.take(); ok {
			return record, nil
		}
		if ended != nil {
			return Record{}, ended
		}
		select {
		case <-c.inbox.filled:
		case <-c.Done():
		case <-ctx.Done():
		}
	}
	return Record{}, context.Cause(ctx)
}

// Dropped counts the records that came while the backlog was full and nobody took any.
func (c *Conn) Dropped() uint64 { return c.inbox.dropped.Load() }

// Send sends one record. ctx bounds only the wait for other senders, since half a
// record would spoil the connection. A peer that stalls ends it.
func (c *Conn) Send(ctx context.Context, record Record) error {
	return c.inTurn(ctx, func() error { return c.transport.send(c.alive, record) })
}

// Probe makes a round trip, and ends the connection if there is no answer.
func (c *Conn) Probe(ctx context.Context) error {
	return c.inTurn(ctx, func() error {
		err := c.transport.probe(c.alive)
		if err != nil {
			c.Abort(err)
		}
		return err
	})
}

func (c *Conn) inTurn(ctx context.Context, write func() error) error {
	select {
	case c.sending <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	defer func() { <-c.sending }()
	if err := c.Err(); err != nil {
		return err
	}
	return write()
}

// Reject says that a record could not be decoded. That ends a WebSocket (R-WS.16),
// but not a connection to a broker, where anyone may have published it.
func (c *Conn) Reject() {
	if c.transport.reject() {
		c.Abort(errUnreadable)
	}
}

// Done is closed when the connection has ended.
func (c *Conn) Done() <-chan struct{} { return c.alive.Done() }

// Err says why the connection has ended, and is nil until then.
func (c *Conn) Err() error { return context.Cause(c.alive) }

// Peer is the other end's address. It is invalid if that is no IP address.
func (c *Conn) Peer() netip.Addr {
	peer, _ := netip.ParseAddrPort(c.socket.RemoteAddr().String())
	return peer.Addr().Unmap()
}

// Close sends the last records, which no other can follow, and ends the connection
// in good order. When ctx ends, it does so at once.
func (c *Conn) Close(ctx context.Context, last ...Record) {
	stop := context.AfterFunc(ctx, func() { c.Abort(net.ErrClosed) })
	defer stop()
	_ = c.inTurn(c.alive, func() error { // It fails only on a connection that has ended.
		for _, record := range last {
			_ = c.transport.send(c.alive, record) // Nothing can be done about it.
		}
		c.transport.close(ctx)
		c.Abort(net.ErrClosed)
		return nil
	})
}

// Abort drops the connection at once.
func (c *Conn) Abort(cause error) {
	c.end(cause)
	c.socket.Close()
}
