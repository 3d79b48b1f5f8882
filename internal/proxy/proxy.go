// Package proxy is the client's side of an HTTP proxy. An http request is
// forwarded by the proxy (RFC 9112 3.2.2), and an https connection goes through
// a tunnel (RFC 9110 9.3.6). In both cases the proxy looks up the server's name.
package proxy

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/stbagent/stbagent/internal/digest"
	"github.com/stbagent/stbagent/internal/httpurl"
	"github.com/stbagent/stbagent/platform"
)

const maxHeaderBytes = 32 << 10

// Proxy is one proxy and its login. It never changes, so clients can share it.
type Proxy struct {
	// Host is without brackets, and Address is the host and port to dial.
	Host, Address string
	// Login is sent unasked, as Basic authentication, unless it is zero.
	Login digest.Credentials
}

// Parse reads http://[user:password@]host[:port], and returns nil for an empty
// text. Its error never quotes the text.
func Parse(text string) (*Proxy, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return nil, nil
	}
	parsed, err := httpurl.Resolve(nil, text)
	if err != nil || parsed.Scheme != "http" || len(parsed.Path) > len("/") || strings.ContainsAny(text, "?#") {
		return nil, errors.New("expected http://host:port, with any login before the host; " +
			"in a login, write / as %2F, ? as %3F, # as %23, % as %25 and a space as %20")
	}
	if port, err := strconv.ParseUint(httpurl.Port(parsed), 10, 16); err != nil || port == 0 {
		return nil, errors.New("expected a port from 1 to 65535")
	}
	password, _ := parsed.User.Password()
	login := digest.Credentials{Username: parsed.User.Username(), Password: password}
	return &Proxy{Host: parsed.Hostname(), Address: httpurl.Address(parsed), Login: login}, nil
}

// String names the proxy in a message.
func (p *Proxy) String() string { return "the proxy " + p.Address }

// Authorize adds the login to a request that the proxy itself will read.
func (p *Proxy) Authorize(request *http.Request) {
	if p.Login != (digest.Credentials{}) {
		request.Header.Set("Proxy-Authorization", digest.Basic(p.Login).Header("", ""))
	}
}

// Refusal is an answer by which the proxy itself turns a request down.
type Refusal struct {
	// OfLogin says that the login is missing or wrong.
	OfLogin bool
	text    string
}

func (r *Refusal) Error() string { return r.text }

// CheckLogin returns a *Refusal if the answer to a forwarded request is the
// proxy's own demand for a login.
func (p *Proxy) CheckLogin(status int, header http.Header) error {
	// Tinyproxy 1.11.1 answers a wrong password with 401, as if it were the server.
	fromTinyproxy := status == http.StatusUnauthorized && slices.Contains(header.Values("WWW-Authenticate"), `Basic realm="Tinyproxy"`)
	if status != http.StatusProxyAuthRequired && !fromTinyproxy {
		return nil
	}
	offered := strings.ToLower(strings.Join(header.Values("Proxy-Authenticate"), ","))
	problem := "refused the login in acs.proxy"
	switch {
	case offered != "" && !strings.Contains(offered, "basic"):
		problem = "does not offer Basic authentication, the only kind that the agent has for a proxy"
	case p.Login == digest.Credentials{}:
		problem = "asks for a login, and acs.proxy has none"
	}
	return &Refusal{OfLogin: true, text: fmt.Sprintf("%v %s (HTTP %d)", p, problem, status)}
}

// Tunnel has the proxy join conn, a new connection to it, to the server at
// address. It closes conn if it fails. No error quotes the proxy, which may echo the login.
func (p *Proxy) Tunnel(ctx context.Context, conn net.Conn, address string) error {
	stopWatching := context.AfterFunc(ctx, func() { conn.Close() })
	err := p.connect(conn, address)
	if !stopWatching() {
		err = fmt.Errorf("waiting for %v to connect to %s: %w", p, address, ctx.Err())
	}
	if err != nil {
		conn.Close()
	}
	return err
}

// Through returns a dial that makes each connection a tunnel. With a nil Proxy it returns dial itself.
func (p *Proxy) Through(dial platform.DialFunc) platform.DialFunc {
	if p == nil {
		return dial
	}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, p.Address)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", p, err)
		}
		if err := p.Tunnel(ctx, conn, address); err != nil {
			return nil, err
		}
		return conn, nil
	}
}

func (p *Proxy) connect(conn net.Conn, address string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Host: address}, Header: http.Header{"User-Agent": {"stbagent"}}}
	p.Authorize(request)
	if err := request.Write(conn); err != nil {
		return fmt.Errorf("sending to %v: %w", p, err)
	}
	// The buffer takes nothing of the server's, because in HTTP and TLS the client speaks first.
	reader := bufio.NewReader(io.LimitReader(conn, maxHeaderBytes))
	response, err := http.ReadResponse(reader, request) //nolint:bodyclose // what follows the head is the tunnel
	if err != nil {
		return fmt.Errorf("%v gave no HTTP response to CONNECT %s", p, address)
	}
	status := response.StatusCode
	if status/100 == 2 {
		return nil
	}
	if err := p.CheckLogin(status, response.Header); err != nil {
		return err
	}
	return &Refusal{text: fmt.Sprintf("%v did not connect to %s: HTTP %d %s", p, address, status, http.StatusText(status))}
}
