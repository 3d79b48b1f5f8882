package httpclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/stbagent/stbagent/internal/digest"
	"github.com/stbagent/stbagent/internal/httpurl"
	"github.com/stbagent/stbagent/internal/proxy"
)

const (
	maxRedirects = 5
	// A challenge is answered once, and once more if the server calls its nonce stale.
	maxAnswers = 2
	// A longer body of a 401 or a redirect costs its connection instead.
	maxDiscarded = 64 << 10
	defaultStall = time.Minute
)

// Client makes HTTP and HTTPS requests through a Guard. It sends
// no cookies and never decompresses. It holds nothing between calls, and is safe
// for concurrent use.
type Client struct {
	Guard Guard
	// Proxy, if not nil, carries every request.
	Proxy *proxy.Proxy
	// TLS returns the settings for a host name or address. If it is nil or
	// returns nil, the system's roots apply.
	TLS func(host string) *tls.Config
	// Stall is how long a connection may move no data; a minute if zero.
	Stall time.Duration
}

func (c *Client) stall() time.Duration { return cmp.Or(c.Stall, defaultStall) }

// Request is one thing to fetch or send.
type Request struct {
	// Method is GET if empty.
	Method string
	URL    string
	Header http.Header
	// Credentials answer a Basic or Digest challenge from URL's own server.
	Credentials digest.Credentials
	// Body opens the content from its start, again for each challenge and
	// redirect. It is nil if there is none.
	Body func() (io.ReadCloser, error)
	// Length is that of Body. If it is negative the body is sent in chunks.
	Length int64
}

// ParseURL checks a URL as Do does, so that it can be refused at once. Its error
// is an ErrScheme or ErrBadURL, and never quotes the URL, which may hold a token.
func ParseURL(text string) (*url.URL, error) {
	target, err := httpurl.Parse(text)
	switch {
	case errors.Is(err, httpurl.ErrScheme):
		return nil, ErrScheme
	case err != nil:
		return nil, fmt.Errorf("%w: it %w", ErrBadURL, err)
	}
	return target, nil
}

// CheckOptionalURL checks a parameter that holds a URL, or is empty while it is not set.
func CheckOptionalURL(text string) (err error) {
	if text != "" {
		_, err = ParseURL(text)
	}
	return err
}

// Do returns the response that ends any challenges and redirects, whatever its
// status; only a 401 becomes an error, ErrAuth. A redirect keeps the method and
// body, so a 303 is followed only for GET. The caller must close the body.
func (c *Client) Do(ctx context.Context, request Request) (*http.Response, error) {
	response, err := request.follow(ctx, c.newRoute(ctx, false))
	if _, ok := errors.AsType[needsTunnel](err); ok {
		return c.retryInTunnel(ctx, request, err)
	}
	return response, err
}

// follow does the work of http.Client, which would turn a redirected PUT into a
// GET, send credentials to other ports, and quote URLs in Referer and in errors.
func (r Request) follow(ctx context.Context, transport route) (*http.Response, error) {
	// This also has the transport close the response's connection when its body ends.
	defer transport.CloseIdleConnections()
	target, err := ParseURL(r.URL)
	if err != nil {
		return nil, err
	}
	r.Method = cmp.Or(r.Method, http.MethodGet)
	r.Header = r.Header.Clone()
	for range maxRedirects + 1 {
		response, err := r.authenticate(ctx, transport, target)
		if err != nil || !r.isRedirected(response) {
			return response, err
		}
		discard(response)
		next, err := redirectTarget(target, response.Header.Get("Location"))
		if err != nil {
			return nil, err
		}
		if !sameServer(target, next) {
			r.Credentials = digest.Credentials{}
			r.Header.Del("Authorization")
			r.Header.Del("Cookie")
		}
		if !httpurl.SameOrigin(target, next) {
			transport.CloseIdleConnections()
		}
		target = next
	}
	return nil, fmt.Errorf("%w: there were more than %d", ErrRedirect, maxRedirects)
}

func (r Request) isRedirected(response *http.Response) bool {
	switch response.StatusCode {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return true
	}
	return response.StatusCode == http.StatusSeeOther && r.Method == http.MethodGet
}

func redirectTarget(from *url.URL, location string) (*url.URL, error) {
	next, err := httpurl.Resolve(from, location)
	if err == nil && next.User != nil {
		err = httpurl.ErrUser
	}
	if err != nil {
		return nil, fmt.Errorf("%w: its Location %w", ErrRedirect, err)
	}
	if from.Scheme == "https" && next.Scheme == "http" {
		return nil, fmt.Errorf("%w: it leads from https to http", ErrRedirect)
	}
	return next, nil
}

// sameServer allows another port only for a move from http to https.
func sameServer(from, to *url.URL) bool {
	return strings.EqualFold(from.Hostname(), to.Hostname()) && (from.Scheme != to.Scheme || httpurl.Port(from) == httpurl.Port(to))
}

func (r Request) authenticate(ctx context.Context, transport route, target *url.URL) (*http.Response, error) {
	var authorizer *digest.Authorizer
	for answers := 0; ; answers++ {
		response, err := r.send(ctx, transport, target, authorizer)
		if err != nil || response.StatusCode != http.StatusUnauthorized {
			return response, err
		}
		discard(response)
		if r.Credentials == (digest.Credentials{}) {
			return nil, fmt.Errorf("%w: there are no credentials for %s", ErrAuth, target.Host)
		}
		forwardedDigest := authorizer != nil && !authorizer.IsBasic() && transport.forwards(target)
		authorizer, err = digest.Choose(response.Header.Values("WWW-Authenticate"), r.Credentials)
		if answers > 0 && (err != nil || !authorizer.Stale() || answers == maxAnswers) {
			refusal := fmt.Errorf("%w: %s refused the credentials", ErrAuth, target.Host)
			if forwardedDigest {
				return nil, needsTunnel{refusal}
			}
			return nil, refusal
		}
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrAuth, err)
		}
	}
}

func (r Request) send(ctx context.Context, transport route, target *url.URL, authorizer *digest.Authorizer) (*http.Response, error) {
	request := &http.Request{Method: r.Method, URL: target, Header: http.Header{
		"User-Agent":      {"stbagent"},
		"Accept-Encoding": {"identity"}, // Without it a server may use any coding (RFC 9110 12.5.3).
	}}
	for name, values := range r.Header {
		request.Header[http.CanonicalHeaderKey(name)] = values
	}
	if authorizer != nil {
		request.Header.Set("Authorization", authorizer.Header(r.Method, target.RequestURI()))
	}
	if transport.forwards(target) {
		transport.forwarder.Authorize(request)
	}
	if r.Body != nil && r.Length != 0 {
		body, err := r.Body()
		if err != nil {
			return nil, err
		}
		request.Body = body
		request.ContentLength = r.Length
	}
	response, mayRepeat, err := roundTrip(transport.Transport, request.WithContext(ctx))
	if mayRepeat {
		return r.send(ctx, transport, target, authorizer)
	}
	if err == nil && transport.forwards(target) {
		if refusal := transport.forwarder.CheckLogin(response.StatusCode, response.Header); refusal != nil {
			response.Body.Close()
			return nil, fmt.Errorf("%w: %w", ErrUnreachable, refusal)
		}
	}
	return response, err
}

// discard reads a body to its end, since some servers accept the answer to a
// challenge only on the same connection.
func discard(response *http.Response) {
	if !response.Close {
		_, _ = io.CopyN(io.Discard, response.Body, maxDiscarded) // A failure only costs the connection.
	}
	response.Body.Close()
}
