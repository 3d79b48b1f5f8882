package cwmpclient

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/stbagent/stbagent/internal/proxy"
)

// proxyFailure classifies an error of package proxy.
func proxyFailure(err error) *Error {
	kind := KindConnect
	if refusal, ok := errors.AsType[*proxy.Refusal](err); ok && refusal.OfLogin {
		kind = KindAuth
	}
	return ioFailure(kind, "connecting to the ACS", err)
}

// proxyKeepsOpen reports whether a proxy has promised to keep a connection.
// Tinyproxy closes each one without saying so, and a request that crossed the
// close would be lost.
func proxyKeepsOpen(header http.Header) bool {
	return strings.EqualFold(cmp.Or(header.Get("Proxy-Connection"), header.Get("Connection")), "keep-alive")
}

// checkProxy returns the failure for a response that is, or may be, a forwarding proxy's own.
func (t *transport) checkProxy(response *response) *Error {
	forwarder := t.connection.forwarder
	if forwarder == nil {
		return nil
	}
	if err := forwarder.CheckLogin(response.status, response.header); err != nil {
		return proxyFailure(err)
	}
	if response.status < http.StatusForbidden {
		return nil
	}
	refusal := response.refusal("the ACS or "+forwarder.String(), t.secrets)
	refusal.Status = response.status
	return refusal
}

// mayNeedTunnel reports whether a Digest that was just refused could succeed in a
// tunnel. GenieACS ties its nonce to the connection, which few proxies keep.
func (t *transport) mayNeedTunnel() bool {
	return t.connection.forwarder != nil && t.authorizer != nil && !t.authorizer.IsBasic()
}

// switchToTunnel starts authentication afresh in a tunnel. If there is none to
// be had, it adds the reason to the ACS's refusal.
func (t *transport) switchToTunnel(ctx context.Context, refusal *Error) *Error {
	t.options.Tunnel = true
	t.authorizer = nil
	t.disconnect()
	if err := t.connect(ctx); err != nil {
		return failure(KindAuth, "%w; if the password is right, its Digest needs a tunnel, which failed: %w", refusal.Err, err.Err)
	}
	return nil
}
