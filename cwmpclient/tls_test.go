package cwmpclient

import (
	"crypto/tls"
	"encoding/pem"
	"net"
	"net/http/httptest"
	"testing"

	"github.com/stbagent/stbagent/internal/trust"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// newTLSConfigs returns the settings of a server on loopback, and of a client that trusts it.
func newTLSConfigs(t *testing.T) (server *tls.Config, client func(host string) *tls.Config) {
	t.Helper()
	issuer := httptest.NewTLSServer(nil)
	issuer.Close()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw})
	return &tls.Config{Certificates: issuer.TLS.Certificates}, must(trust.New(trust.Options{CA: ca})).Config
}

func TestSessionOverTLS(t *testing.T) {
	server, client := newTLSConfigs(t)
	run := func(host string, server *tls.Config) outcome {
		listener, options := loopback(t), user
		options.URL = "https://" + listener.Addr().String()
		options.TLS = func(string) *tls.Config { return client(host) }
		return playOn(t.Context(), options, &cpe{}, []step{accept, end}, tls.NewListener(listener, server))
	}
	o := run("127.0.0.1", server)
	o.want(t, "Inform -", 0, "")
	if o.schemes() != "1Basic 1Basic" {
		t.Errorf("sent %s", o.schemes())
	}
	run("acs.test", server).want(t, "", KindTLS, "acs.test")

	mutual := server.Clone()
	mutual.ClientAuth = tls.RequireAnyClientCert
	run("127.0.0.1", mutual).want(t, "", KindTLS, "certificate required")
}

func TestRedirectsBetweenSchemes(t *testing.T) {
	server, client := newTLSConfigs(t)
	run := func(from, to string, allow bool, then ...step) outcome {
		listeners := map[string]net.Listener{"http": loopback(t), "https": tls.NewListener(loopback(t), server)}
		url := func(scheme string) string { return scheme + "://" + listeners[scheme].Addr().String() }
		options := user
		options.URL, options.AllowDowngrade, options.TLS = url(from), allow, client
		return playOn(t.Context(), options, &cpe{}, append([]step{status(307, "Location: "+url(to))}, then...), listeners["http"], listeners["https"])
	}
	basic := status(401, basicChallenge)
	run("http", "https", false, basic, accept, end).want(t, "Inform Inform Inform -", 0, "")
	run("https", "http", false, accept).want(t, "Inform", KindHTTP, "not allowed")
	run("https", "http", true, accept, end).want(t, "Inform Inform -", 0, "")
	o := run("https", "http", true, basic)
	if o.want(t, "", KindAuth, "clear text"); o.schemes() != "1Basic 1" {
		t.Errorf("sent %s", o.schemes())
	}
}
