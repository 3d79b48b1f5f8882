package xmpp

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"

	"github.com/stbagent/stbagent/agent/xmpp/internal/client"
	"github.com/stbagent/stbagent/internal/httpclient"
)

// maxAddresses is how many addresses of one server are tried.
const maxAddresses = 4

// connection is a session, and the two ends of its route.
type connection struct {
	*client.Session
	server string
	// peer is the address of the server or the proxy. local is invalid if the box could not tell.
	peer, local netip.Addr
}

// connect tries each address of each server once. Its error is that of the last
// server that answered, if any did.
func (l *link) connect(ctx context.Context) (*connection, error) {
	servers, failure := findServers(ctx, &l.target, l.host.Resolver, l.random)
	note := func(err error) {
		if failure == nil || isUnreachable(failure) || !isUnreachable(err) {
			failure = err
		}
	}
	for _, each := range servers {
		addresses, err := l.resolve(ctx, each.host)
		if err != nil {
			note(err)
		}
		for _, address := range addresses {
			made, err := l.logIn(ctx, net.JoinHostPort(address, strconv.Itoa(int(each.port))))
			if err == nil || ctx.Err() != nil {
				return made, err
			}
			note(err)
		}
	}
	return nil, failure
}

// resolve leaves the name to a proxy, since a box behind one may have no DNS.
func (l *link) resolve(ctx context.Context, host string) (addresses []string, err error) {
	if l.host.HTTP.Proxy != nil {
		return []string{host}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, client.Timeout)
	defer cancel()
	found, err := l.host.HTTP.Guard.Resolve(ctx, "ip", host)
	for _, address := range found[:min(len(found), maxAddresses)] {
		addresses = append(addresses, address.String())
	}
	return addresses, err
}

func (l *link) logIn(ctx context.Context, server string) (*connection, error) {
	socket, err := l.host.HTTP.DialServer(ctx, server)
	if err != nil {
		return nil, err
	}
	if tcp, isTCP := socket.(*net.TCPConn); isTCP {
		// Go would have the kernel send its own every 15 s, whatever the ACS has set.
		_ = tcp.SetKeepAlive(false) // If it fails, they do no harm.
	}
	account := l.target.account
	if account.Resource == "" {
		// With the one that the server chose before, the ACS need not hear of a new address.
		account.Resource = client.JID(l.saved.Get().JabberID).Resource()
	}
	session, err := client.Open(ctx, socket, l.tlsConfig(), account, l.stats)
	if err != nil {
		return nil, fmt.Errorf("%v: %w", server, err)
	}
	peer, _ := netip.ParseAddrPort(socket.RemoteAddr().String()) // A TCP socket has one.
	local, _ := l.host.Box.Address(peer.Addr())
	return &connection{Session: session, server: server, peer: peer.Addr(), local: local}, nil
}

// tlsConfig checks the certificate against the domain, and never against a
// server's name, which anyone who can forge DNS could choose (RFC 6120 13.7.2.1).
func (l *link) tlsConfig() *tls.Config {
	return l.host.HTTP.TLSConfig(withoutBrackets(l.target.account.Domain))
}

// isUnreachable reports whether an attempt failed before any server answered.
func isUnreachable(err error) bool {
	return errors.Is(err, httpclient.ErrUnreachable) || errors.Is(err, httpclient.ErrRefused)
}

func statusAfter(failure error) rowStatus {
	switch {
	case errors.Is(failure, client.ErrAuthentication):
		return authenticationFailed
	case errors.Is(failure, httpclient.ErrRefused):
		return misconfigured
	case errors.Is(failure, httpclient.ErrUnreachable):
		return serverNotPresent
	}
	return failed
}
