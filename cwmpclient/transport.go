package cwmpclient

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/digest"
	"github.com/stbagent/stbagent/internal/httpurl"
)

const (
	maxRedirects = 10 // in a row; TR-069 3.4.2 asks for 5
	maxAnswers   = 3  // to the challenges for one POST; all but the first must say "stale"
)

// transport delivers the POSTs of one session, through redirects and
// challenges (TR-069 3.4). It never repeats one that got no response.
type transport struct {
	options    *Options
	secrets    *secrets
	configured *url.URL
	current    *url.URL
	connection *connection // nil between connections
	authorizer *digest.Authorizer
	cookies    cookieJar

	compressor     *compressor // nil if requests are not compressed
	sentCompressed bool
}

func newTransport(options *Options, secrets *secrets) (*transport, *Error) {
	target, err := httpurl.Resolve(nil, options.URL)
	if err != nil {
		return nil, failure(KindLocal, "the ACS URL %w", err)
	}
	secrets.addLogin(options.URL, options.Username, options.Password)
	if options.Proxy != nil {
		secrets.addLogin("", options.Proxy.Login.Username, options.Proxy.Login.Password)
	}
	t := &transport{options: options, secrets: secrets, configured: target, current: target, compressor: newCompressor(options.Compression)}
	if target.Scheme == "https" && options.Password != "" {
		t.authorizer = digest.Basic(t.credentials()) // saves a round trip (TR-069 3.4.4)
	}
	return t, nil
}

func (t *transport) credentials() digest.Credentials {
	return digest.Credentials{Username: t.options.Username, Password: t.options.Password}
}

// connect opens a connection unless there is one that the ACS has not closed.
func (t *transport) connect(ctx context.Context) (err *Error) {
	if t.connection != nil && t.connection.usable() {
		return nil
	}
	t.disconnect()
	if t.authorizer != nil {
		t.authorizer.NewConnection()
	}
	t.connection, err = dial(ctx, t.options, t.current, t.secrets)
	return err
}

func (t *transport) disconnect() {
	if t.connection != nil {
		t.connection.close()
		t.connection = nil
	}
}

// post returns a response with a 2xx status.
func (t *transport) post(ctx context.Context, body payload) (*response, *Error) {
	encoded := body
	if t.compresses(body) {
		encoded = t.compressor.compress(body)
	}
	for redirects, answers := 0, 0; ; {
		response, err := t.roundTrip(ctx, body, encoded)
		if err != nil {
			return nil, err
		}
		switch response.status {
		case http.StatusOK, http.StatusAccepted, http.StatusNoContent:
			return response, nil
		case http.StatusUnauthorized:
			err = t.authenticate(response, answers)
			answers++
			if err != nil && answers > 1 && t.mayNeedTunnel() {
				err = t.switchToTunnel(ctx, err)
				answers = 0
			}
		case http.StatusMovedPermanently, http.StatusFound, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
			err = t.redirect(response, redirects)
			redirects++
			answers = 0
		default:
			err = response.refusal("the ACS", t.secrets)
		}
		if err != nil {
			err.Status = response.status
			return nil, err
		}
	}
}

func (t *transport) compresses(body payload) bool { return t.compressor != nil && body.size > 0 }

// roundTrip sends encoded, and shows body in the trace.
func (t *transport) roundTrip(ctx context.Context, body, encoded payload) (*response, *Error) {
	if ctx.Err() != nil {
		return nil, interrupted(context.Cause(ctx))
	}
	if err := t.connect(ctx); err != nil {
		return nil, err
	}
	request := t.newRequest(encoded)
	if t.compresses(body) {
		request.Header["Content-Encoding"] = []string{t.compressor.contentEncoding}
		t.sentCompressed = true
	}
	t.traceRequest(request, body)
	response, err := t.connection.roundTrip(request)
	if err != nil {
		return nil, err
	}
	t.traceResponse(response)
	if err := t.checkProxy(response); err != nil {
		return nil, err
	}
	return response, t.cookies.update(response.header)
}

func (t *transport) newRequest(body payload) *http.Request {
	request := &http.Request{
		Method: http.MethodPost,
		URL:    t.current,
		Header: http.Header{"User-Agent": {t.options.UserAgent}},
	}
	if body.size > 0 { // an empty POST has neither header (TR-069 3.4.1)
		request.Body = body.open()
		request.ContentLength = body.size
		request.Header["Content-Type"] = []string{soap.ContentType}
		request.Header["SOAPAction"] = []string{""}
	}
	if t.authorizer != nil {
		request.Header["Authorization"] = []string{t.authorizer.Header(request.Method, t.current.RequestURI())}
	}
	if len(t.cookies) > 0 {
		request.Header["Cookie"] = []string{t.cookies.header()}
	}
	return request
}

// authenticate prepares the answer to a challenge. answers counts those already answered for this POST.
func (t *transport) authenticate(response *response, answers int) *Error {
	if t.options.Username == "" {
		return failure(KindAuth, "the ACS asks for a user name and password, and none is set")
	}
	authorizer, err := digest.Choose(response.header.Values("WWW-Authenticate"), t.credentials())
	switch {
	case answers > 0 && (err != nil || !authorizer.Stale()), t.authorizer != nil && errors.Is(err, digest.ErrNoChallenge):
		return failure(KindAuth, "the ACS refused the password of user %q", t.options.Username)
	case err != nil:
		return failure(KindAuth, "the ACS answered 401: %w", err)
	case answers == maxAnswers:
		return failure(KindAuth, "the ACS calls each of its nonces stale")
	}
	if authorizer.IsBasic() && t.current.Scheme == "http" {
		if err := t.checkCleartextBasic(); err != nil {
			return err
		}
	}
	t.authorizer = authorizer
	return nil
}

// checkCleartextBasic lets the password cross the network in clear text only if
// the integrator allows that, and only towards the host of a configured http URL.
func (t *transport) checkCleartextBasic() *Error {
	if t.configured.Scheme != "http" || !strings.EqualFold(t.current.Hostname(), t.configured.Hostname()) {
		return failure(KindAuth, "a redirect led to http://%s, which asks for the password in clear text; "+
			"acs.allow_cleartext_basic covers only the host of an http:// ACS URL", t.current.Host)
	}
	if !t.options.AllowCleartextBasic {
		return failure(KindAuth, "the ACS asks for Basic authentication over http://, which would send the password in clear text; "+
			"use https:// or Digest, or set acs.allow_cleartext_basic")
	}
	return nil
}

func (t *transport) redirect(response *response, redirects int) *Error {
	if redirects == maxRedirects {
		return failure(KindHTTP, "the ACS redirected more than %d times in a row", maxRedirects)
	}
	target, err := httpurl.Resolve(t.current, response.header.Get("Location"))
	if err != nil {
		return failure(KindHTTP, "the Location of the ACS's redirect %w", err)
	}
	if t.current.Scheme == "https" && target.Scheme == "http" && !t.options.AllowDowngrade {
		return failure(KindHTTP, "the ACS redirected from https to http://%s, which is not allowed", target.Host)
	}
	if !httpurl.SameOrigin(target, t.current) {
		t.disconnect()
		t.authorizer = nil // the new server gets credentials only if it asks
	}
	t.secrets.addQuery(target.String())
	t.current = target
	return nil
}
