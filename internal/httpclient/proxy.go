package httpclient

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/stbagent/stbagent/internal/proxy"
)

// proxiedLookupTimeout is short, because a box behind a proxy may have no DNS at all.
const proxiedLookupTimeout = 2 * time.Second

// needsTunnel marks the refusal of a forwarded Digest. Some servers tie their
// nonce to the connection, which few proxies keep.
type needsTunnel struct{ error }

func (e needsTunnel) Unwrap() error { return e.error }

// route is how the requests of one call reach their servers.
type route struct {
	*http.Transport
	// forwarder takes the http requests. It is nil without a proxy, or if they too go through tunnels.
	forwarder *proxy.Proxy
}

func (r route) forwards(target *url.URL) bool { return r.forwarder != nil && target.Scheme == "http" }

// newRoute returns the route for one call. tunnel has the proxy's CONNECT used for http too.
func (c *Client) newRoute(ctx context.Context, tunnel bool) route {
	r := route{Transport: c.newTransport(ctx)}
	if c.Proxy == nil || tunnel {
		return r
	}
	r.forwarder = c.Proxy
	r.Proxy = func(request *http.Request) (*url.URL, error) {
		if !r.forwards(request.URL) {
			return nil, nil
		}
		return &url.URL{Scheme: "http", Host: c.Proxy.Address}, c.Guard.checkProxied(ctx, request.URL.Hostname())
	}
	r.DialContext = func(context.Context, string, string) (net.Conn, error) {
		socket, err := c.dialProxy(ctx)
		if err != nil {
			return nil, err
		}
		return c.newConnection(socket), nil
	}
	return r
}

// retryInTunnel repeats a request whose forwarded Digest was refused.
func (c *Client) retryInTunnel(ctx context.Context, request Request, refusal error) (*http.Response, error) {
	response, err := request.follow(ctx, c.newRoute(ctx, true))
	if noTunnel, ok := errors.AsType[*proxy.Refusal](err); ok {
		return nil, fmt.Errorf("%w; if they are right, its Digest needs a tunnel, and %w", refusal, noTunnel)
	}
	return response, err
}

// dialProxy does not ask the guard, since the configuration chooses the proxy.
func (c *Client) dialProxy(ctx context.Context) (net.Conn, error) {
	unguarded := c.Guard
	unguarded.permitsAll = true
	socket, err := unguarded.DialContext(ctx, "tcp", c.Proxy.Address)
	if err != nil {
		return nil, fmt.Errorf("%v: %w", c.Proxy, err)
	}
	return socket, nil
}

// DialServer connects to address, through a tunnel if there is a proxy.
func (c *Client) DialServer(ctx context.Context, address string) (net.Conn, error) {
	if c.Proxy == nil {
		return c.Guard.DialContext(ctx, "tcp", address)
	}
	host, _, _ := net.SplitHostPort(address) // The caller has joined it.
	if err := c.Guard.checkProxied(ctx, host); err != nil {
		return nil, err
	}
	socket, err := c.dialProxy(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.stall())
	defer cancel()
	if err := c.Proxy.Tunnel(ctx, socket, address); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	return socket, nil
}

// KnownAddress returns the address of a host that needs no look-up: a literal
// one, or localhost (RFC 6761 6.3). For any other host the address is invalid.
func KnownAddress(host string) netip.Addr {
	host = strings.TrimRight(host, ".")
	if strings.HasSuffix("."+strings.ToLower(host), ".localhost") {
		return netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	literal, _ := netip.ParseAddr(host)
	return literal.Unmap()
}

// checkProxied judges a host that the proxy will look up. The proxy may pick any
// of its addresses, so all must be permitted. A name that the box cannot resolve is left to the proxy.
func (g Guard) checkProxied(ctx context.Context, host string) error {
	if known := KnownAddress(host); known.IsValid() {
		return g.Check(known)
	}
	// A proxy's C library reads 127.1 and 0x7f000001 as addresses, and may map other scripts to ASCII.
	if regexp.MustCompile(`(?i)(^|\.)(\d+|0x[0-9a-f]*)\.*$|[^\x21-\x7e]|[%:]`).MatchString(host) {
		return fmt.Errorf("%w: %.64q is neither a host name nor a plain IP address", ErrRefused, host)
	}
	ctx, cancel := context.WithTimeout(ctx, proxiedLookupTimeout)
	defer cancel()
	found, _ := g.Lookup(ctx, "ip", host)
	for _, address := range found {
		if err := g.Check(address); err != nil {
			return err
		}
	}
	return nil
}
