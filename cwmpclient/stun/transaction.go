package stun

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"
)

// RFC 3489 9.3: nine sends, at intervals that double from 100 ms to 1.6 s.
const (
	allSends      = 9
	firstInterval = 100 * time.Millisecond
	lastInterval  = 1600 * time.Millisecond
)

// outageSends applies after a request has failed. With allSends, half of a fleet
// would be retransmitting at the moment when the network comes back.
const outageSends = 2

var errNoResponse = errors.New("no response")

// transaction is a request that awaits its response.
type transaction struct {
	id       transactionID
	key      []byte // nil if the request is not signed
	response chan message
}

// Deliver takes a STUN message that arrived on Conn. It does not block or keep packet.
func (c *Client) Deliver(packet []byte) { c.deliver(packet, true) }

func (c *Client) deliver(packet []byte, onPrimary bool) {
	waiting := c.waiting.Load()
	if waiting == nil {
		return
	}
	m, err := parse(bytes.Clone(packet))
	if err != nil || m.id != waiting.id {
		return
	}
	succeeded := m.kind == bindingResponse && onPrimary && m.address(attrMappedAddress).IsValid() &&
		(waiting.key == nil || m.signedWith(waiting.key))
	if succeeded || m.kind == bindingError {
		select {
		case waiting.response <- m:
		default:
		}
	}
}

// request returns the MAPPED-ADDRESS for a Binding Request from conn. It signs
// only in answer to a 401 (TR-069 G.2.1.1).
func (c *Client) request(ctx context.Context, conn net.PacketConn, sends int, attributes ...attribute) (netip.AddrPort, error) {
	named := attributes
	if c.Username != "" {
		named = append(named, usernameAttribute(c.Username))
	}
	if conn == c.Conn {
		attributes = named
	}
	response, err := c.exchange(ctx, conn, sends, attributes, nil)
	if err == nil && response.errorCode() == unauthorized && c.Username != "" {
		response, err = c.exchange(ctx, conn, sends, named, append([]byte{}, c.Password...))
	}
	if err == nil && response.kind == bindingError {
		err = fmt.Errorf("the server answered with error %d", response.errorCode())
	}
	return response.address(attrMappedAddress), err
}

func (c *Client) exchange(ctx context.Context, conn net.PacketConn, sends int, attributes []attribute, key []byte) (message, error) {
	waiting := &transaction{key: key, response: make(chan message, 1)}
	rand.Read(waiting.id[:])
	c.waiting.Store(waiting)
	defer c.waiting.Store(nil)
	packet := message{kind: bindingRequest, id: waiting.id, attributes: attributes}.encode(key)
	for round := range allSends {
		if round < sends {
			if _, err := conn.WriteTo(packet, net.UDPAddrFromAddrPort(c.server)); err != nil {
				return message{}, err
			}
		}
		select {
		case response := <-waiting.response:
			return response, nil
		case <-ctx.Done():
			return message{}, ctx.Err()
		case <-time.After(min(firstInterval<<round, lastInterval)):
		}
	}
	return message{}, errNoResponse
}
