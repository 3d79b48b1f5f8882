package cwmpclient

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"testing"
	"time"

	"github.com/stbagent/stbagent/platform"
)

// years is a validity period.
type years struct{ from, to int }

var always = years{1990, 2200}

func year(n int) time.Time { return time.Date(n, 1, 1, 0, 0, 0, 0, time.UTC) }

// clock is trusted unless it shows 1970.
type clock struct {
	platform.Clock
	year int
}

func (c clock) Now() time.Time     { return year(c.year) }
func (c clock) ClockTrusted() bool { return c.year != 1970 }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// holder has a certificate, the intermediates above it, and its key.
type holder struct{ tls.Certificate }

func issue(t *testing.T, issuer *holder, valid years, template x509.Certificate, key crypto.Signer) *holder {
	t.Helper()
	if key == nil {
		key = must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	}
	template.NotBefore, template.NotAfter, template.BasicConstraintsValid = year(valid.from), year(valid.to), true
	if issuer == nil {
		issuer = &holder{tls.Certificate{Leaf: &template, PrivateKey: key}}
	}
	der := must(x509.CreateCertificate(rand.Reader, &template, issuer.Leaf, key.Public(), issuer.PrivateKey))
	chain := append([][]byte{der}, issuer.Certificate.Certificate...)
	return &holder{tls.Certificate{Certificate: chain, Leaf: must(x509.ParseCertificate(der)), PrivateKey: key}}
}

func newAuthority(t *testing.T, issuer *holder, valid years) *holder {
	return issue(t, issuer, valid, x509.Certificate{IsCA: true, Subject: pkix.Name{CommonName: rand.Text()}}, nil)
}

func (h *holder) pem() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: h.Leaf.Raw})
}

func (h *holder) config() *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{h.Certificate}}
}

var local = x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}

func (h *holder) server(t *testing.T, valid years) *tls.Config {
	return issue(t, h, valid, local, nil).config()
}

func mustTrust(t *testing.T, options TrustOptions) *Trust {
	t.Helper()
	if options.Clock == nil {
		options.Clock = clock{year: 2030}
	}
	return must(NewTrust(options))
}

// overTLS runs a session with a server on loopback that is taken to be host.
func overTLS(t *testing.T, trust *Trust, host string, server *tls.Config) outcome {
	listener, options := loopback(t), user
	options.URL = "https://" + listener.Addr().String()
	options.TLS = func(string) *tls.Config { return trust.Config(host) }
	return playOn(t.Context(), options, &cpe{}, []step{accept, end}, tls.NewListener(listener, server))
}

func TestServerVerification(t *testing.T) {
	const ip = "127.0.0.1"
	root, stranger := newAuthority(t, nil, years{2020, 2040}), newAuthority(t, nil, always)
	good, disjoint := root.server(t, years{2025, 2035}), newAuthority(t, root, years{2050, 2051}).server(t, years{2001, 2002})
	named := func(template x509.Certificate) *tls.Config { return issue(t, root, always, template, nil).config() }
	commonName := pkix.Name{CommonName: "acs.test"}
	oldSuite := issue(t, root, always, local, must(rsa.GenerateKey(rand.Reader, 2048))).config()
	oldSuite.MaxVersion, oldSuite.CipherSuites = tls.VersionTLS12, []uint16{tls.TLS_RSA_WITH_AES_128_CBC_SHA}
	oldVersion := good.Clone()
	oldVersion.MinVersion, oldVersion.MaxVersion = tls.VersionTLS10, tls.VersionTLS11
	for name, c := range map[string]struct {
		server  *tls.Config
		host    string
		year    int
		legacy  bool
		refusal string
	}{
		"good":                     {good, ip, 2030, false, ""},
		"expired":                  {good, ip, 2036, false, "expired"},
		"not yet valid":            {good, ip, 2024, false, "not yet valid"},
		"other name":               {good, "acs.test", 2030, false, "acs.test"},
		"no name":                  {good, "", 2030, true, "certificate"},
		"other root":               {stranger.server(t, always), ip, 2030, false, "unknown authority"},
		"wildcard":                 {named(x509.Certificate{DNSNames: []string{"*.acs.test"}}), "a.acs.test", 2030, false, ""},
		"no clock":                 {good, ip, 1970, false, ""},
		"no clock, no overlap":     {disjoint, ip, 1970, false, ""},
		"no clock, other name":     {good, "127.0.0.2", 1970, false, "127.0.0.2"},
		"no clock, other root":     {stranger.server(t, always), ip, 1970, false, "unknown authority"},
		"no clock, issuer no CA":   {issue(t, root, always, x509.Certificate{Subject: commonName}, nil).server(t, always), ip, 1970, false, "unknown authority"},
		"no clock, client usage":   {named(x509.Certificate{IPAddresses: local.IPAddresses, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}), ip, 1970, false, "usage"},
		"common name":              {named(x509.Certificate{Subject: commonName}), "acs.test", 2030, false, "Common Name"},
		"legacy common name":       {named(x509.Certificate{Subject: commonName}), "acs.test", 2030, true, ""},
		"legacy, outranked by SAN": {named(x509.Certificate{Subject: commonName, DNSNames: []string{"b.test"}}), "acs.test", 2030, true, "b.test"},
		"old suite":                {oldSuite, ip, 2030, false, "handshake failure"},
		"legacy old suite":         {oldSuite, ip, 2030, true, ""},
		"TLS 1.1":                  {oldVersion, ip, 2030, true, "protocol version"},
	} {
		t.Run(name, func(t *testing.T) {
			o := overTLS(t, mustTrust(t, TrustOptions{CA: root.pem(), Legacy: c.legacy, Clock: clock{year: c.year}}), c.host, c.server)
			if c.refusal != "" {
				o.want(t, "", KindTLS, c.refusal)
			} else if o.want(t, "Inform -", 0, ""); o.schemes() != "1Basic 1Basic" {
				t.Errorf("sent %s", o.schemes())
			}
		})
	}
}

func TestRootsThatKeepTheirDatesWithNoClock(t *testing.T) {
	root := newAuthority(t, nil, years{2020, 2040})
	server := newAuthority(t, root, years{2021, 2022}).server(t, years{2050, 2051})
	trust := mustTrust(t, TrustOptions{Clock: clock{year: 1970}})
	overTLS(t, trust, "127.0.0.1", server).want(t, "", KindTLS, "verify")
	trust.roots = x509.NewCertPool() // stands in for the system's
	trust.roots.AddCert(root.Leaf)
	overTLS(t, trust, "127.0.0.1", server).want(t, "Inform -", 0, "")
}

func TestClientCertificate(t *testing.T) {
	root := newAuthority(t, nil, always)
	box, server := issue(t, root, always, x509.Certificate{}, nil), root.server(t, always)
	server.ClientAuth, server.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
	server.ClientCAs.AddCert(root.Leaf)
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(box.PrivateKey))})
	overTLS(t, mustTrust(t, TrustOptions{CA: root.pem(), Certificate: box.pem(), Key: key}), "127.0.0.1", server).want(t, "Inform -", 0, "")
	overTLS(t, mustTrust(t, TrustOptions{CA: root.pem()}), "127.0.0.1", server).want(t, "", KindTLS, "certificate required")

	for _, options := range []TrustOptions{{CA: []byte("junk")}, {CA: key}, {Key: key}, {Certificate: root.pem(), Key: key}} {
		if _, err := NewTrust(options); err == nil {
			t.Errorf("accepted %+v", options)
		}
	}
}

func TestRedirectsBetweenSchemes(t *testing.T) {
	root := newAuthority(t, nil, always)
	run := func(from, to string, allow bool, then ...step) outcome {
		listeners := map[string]net.Listener{"http": loopback(t), "https": tls.NewListener(loopback(t), root.server(t, always))}
		url := func(scheme string) string { return scheme + "://" + listeners[scheme].Addr().String() }
		options := user
		options.URL, options.AllowDowngrade, options.TLS = url(from), allow, mustTrust(t, TrustOptions{CA: root.pem()}).Config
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
