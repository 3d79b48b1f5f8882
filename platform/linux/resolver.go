package linux

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
)

// NameServer is the address of a DNS server, on port 53 unless it names one.
type NameServer struct{ netip.AddrPort }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *NameServer) UnmarshalText(text []byte) (err error) {
	if address, err := netip.ParseAddr(string(text)); err == nil {
		s.AddrPort = netip.AddrPortFrom(address, 53)
		return nil
	}
	s.AddrPort, err = netip.ParseAddrPort(string(text))
	if err != nil {
		return errors.New("expected an IP address, such as 192.0.2.53 or [2001:db8::53]:5353")
	}
	return nil
}

// Resolver asks the configured name servers, or else those of /etc/resolv.conf.
func (b *Box) Resolver() *net.Resolver {
	if len(b.config.Platform.NameServers) == 0 {
		return net.DefaultResolver
	}
	return &net.Resolver{PreferGo: true, Dial: b.dialNameServer}
}

// ConfiguredNameServer returns the one of platform.name_servers that is in use.
func (b *Box) ConfiguredNameServer() (server netip.AddrPort, configured bool) {
	if len(b.config.Platform.NameServers) == 0 {
		return server, false
	}
	return b.nameServerAfter(b.serverFailures.Load()), true
}

func (b *Box) nameServerAfter(failures uint32) netip.AddrPort {
	servers := b.config.Platform.NameServers
	return servers[failures%uint32(len(servers))].AddrPort
}

// LookupNetIP is a platform.LookupFunc, whose error names the servers that were asked.
func (b *Box) LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error) {
	var asked askedServers
	found, err := asked.recordIn(b.Resolver()).LookupNetIP(ctx, network, host)
	return found, asked.nameIn(err)
}

// askedServers records the name servers of one look-up. Package net names none
// after a time-out, and one from /etc/resolv.conf even if another was dialled.
type askedServers struct {
	mu        sync.Mutex
	addresses []string
}

// recordIn returns a resolver that asks the same servers as plain.
func (a *askedServers) recordIn(plain *net.Resolver) *net.Resolver {
	dial := plain.Dial
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	return &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Addr != nil {
			a.add(failure.Addr.String())
		} else if err == nil {
			a.add(conn.RemoteAddr().String())
		}
		return conn, err
	}}
}

func (a *askedServers) add(address string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !slices.Contains(a.addresses, address) {
		a.addresses = append(a.addresses, address)
	}
}

// nameIn corrects err if it is a DNS error, and returns it.
func (a *askedServers) nameIn(err error) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if failure, ok := errors.AsType[*net.DNSError](err); ok {
		failure.Server = strings.Join(a.addresses, " and ")
	}
	return err
}

// dialNameServer keeps to one server until it fails. Taking turns would send
// every A query to one server and every AAAA query to another.
func (b *Box) dialNameServer(ctx context.Context, network, _ string) (net.Conn, error) {
	failures := b.serverFailures.Load()
	useNextServer := func() { b.serverFailures.CompareAndSwap(failures, failures+1) }
	conn, err := new(net.Dialer).DialContext(ctx, network, b.nameServerAfter(failures).String())
	if err != nil {
		useNextServer()
		return nil, err
	}
	if datagrams, ok := conn.(*net.UDPConn); ok {
		return nameServerConn{datagrams, useNextServer}, nil
	}
	return conn, nil
}

// nameServerConn stays a net.PacketConn, by which the resolver knows UDP.
type nameServerConn struct {
	*net.UDPConn
	failed func()
}

func (c nameServerConn) Read(p []byte) (int, error) {
	n, err := c.UDPConn.Read(p)
	if err != nil || declinesToResolve(p[:n]) {
		c.failed()
	}
	return n, err
}

// declinesToResolve reports whether a reply says nothing about the name, as when
// the server is broken or serves only another network (RFC 1035 4.1.1).
func declinesToResolve(reply []byte) bool {
	const (
		headerSize         = 12
		authoritative      = 0x0400
		recursionAvailable = 0x0080
		codeMask           = 0x000F
		noError, nameError = 0, 3
	)
	if len(reply) < headerSize {
		return false
	}
	flags := binary.BigEndian.Uint16(reply[2:])
	answers := binary.BigEndian.Uint16(reply[6:])
	if code := flags & codeMask; code != noError {
		return code != nameError
	}
	return answers == 0 && flags&(authoritative|recursionAvailable) == 0
}
