// Package memnet is a TCP network in memory, for tests on virtual time.
package memnet

import (
	"bufio"
	"context"
	"net"
	"net/netip"
	"sync"
	"syscall"
)

// Network connects dialers to listeners by their exact "host:port" text. The
// zero value is ready. A write waits until the other side reads, as with net.Pipe.
type Network struct {
	mu        sync.Mutex
	listeners map[string]*listener
}

// Listen has the contract of net.ListenConfig.Listen.
func (n *Network) Listen(_ context.Context, _, address string) (net.Listener, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.listeners[address] != nil {
		return nil, &net.OpError{Op: "listen", Net: "tcp", Err: syscall.EADDRINUSE}
	}
	if n.listeners == nil {
		n.listeners = map[string]*listener{}
	}
	l := &listener{network: n, address: address, incoming: make(chan net.Conn), closed: make(chan struct{})}
	n.listeners[address] = l
	return l, nil
}

// Dial has the contract of net.Dialer.DialContext.
func (n *Network) Dial(ctx context.Context, _, address string) (net.Conn, error) {
	n.mu.Lock()
	l := n.listeners[address]
	n.mu.Unlock()
	refused := &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
	if l == nil {
		return nil, refused
	}
	near, far := net.Pipe()
	caller := tcpAddress("192.0.2.100:49152")
	select {
	case l.incoming <- conn{far, l.Addr(), caller}:
		return dialedConn{conn{near, caller, l.Addr()}, bufio.NewReader(near)}, nil
	case <-l.closed:
		return nil, refused
	case <-ctx.Done():
		return nil, &net.OpError{Op: "dial", Net: "tcp", Err: ctx.Err()}
	}
}

// tcpAddress gives every host name one address from the documentation range.
func tcpAddress(address string) *net.TCPAddr {
	parsed, err := netip.ParseAddrPort(address)
	if err != nil {
		_, port, _ := net.SplitHostPort(address)
		parsed, _ = netip.ParseAddrPort("192.0.2.1:" + port)
	}
	return net.TCPAddrFromAddrPort(parsed)
}

type listener struct {
	network  *Network
	address  string
	incoming chan net.Conn
	closed   chan struct{}
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case c := <-l.incoming:
		return c, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.network.mu.Lock()
	defer l.network.mu.Unlock()
	if l.network.listeners[l.address] == l {
		delete(l.network.listeners, l.address)
		close(l.closed)
	}
	return nil
}

func (l *listener) Addr() net.Addr { return tcpAddress(l.address) }

type conn struct {
	net.Conn
	local, remote net.Addr
}

func (c conn) LocalAddr() net.Addr  { return c.local }
func (c conn) RemoteAddr() net.Addr { return c.remote }

// dialedConn takes in a server's whole TLS handshake at once, as a socket would. Otherwise a
// client that refuses the certificate may write its alert while the server still writes, and both wait.
type dialedConn struct {
	conn
	received *bufio.Reader
}

func (c dialedConn) Read(p []byte) (int, error) { return c.received.Read(p) }
