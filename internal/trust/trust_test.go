package trust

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
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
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

func (h *holder) keyPEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(h.PrivateKey))})
}

func (h *holder) config() *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{h.Certificate}}
}

var local = x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}

func (h *holder) server(t *testing.T, valid years) *tls.Config {
	return issue(t, h, valid, local, nil).config()
}

func mustTrust(t *testing.T, options Options) *Trust {
	t.Helper()
	if options.Clock == nil {
		options.Clock = clock{year: 2030}
	}
	return must(New(options))
}

// wantRefusal checks that err holds the text, or is nil if the text is empty.
func wantRefusal(t *testing.T, err error, text string) {
	t.Helper()
	if (err == nil) != (text == "") || err != nil && !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %q", err, text)
	}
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
			trust := mustTrust(t, Options{CA: root.pem(), Legacy: c.legacy, Clock: clock{year: c.year}})
			_, err := handshake(t, trust.Config(c.host), c.server)
			wantRefusal(t, err, c.refusal)
		})
	}
}

// plausibleClock is trusted for its date alone, unless it was set.
type plausibleClock struct {
	clock
	set bool
}

func (c plausibleClock) ClockSet() bool { return c.set }

// handshake returns the client's verdict, and the certificates that the server was shown.
func handshake(t *testing.T, client, server *tls.Config) ([]*x509.Certificate, error) {
	t.Helper()
	listener := tls.NewListener(must(net.Listen("tcp", "127.0.0.1:0")), server)
	defer listener.Close()
	shown := make(chan []*x509.Certificate, 1)
	go func() {
		conn := must(listener.Accept()).(*tls.Conn)
		defer conn.Close()
		_ = conn.Handshake()
		shown <- conn.ConnectionState().PeerCertificates
	}()
	conn, err := tls.Dial("tcp", listener.Addr().String(), client)
	if err == nil {
		defer conn.Close()
	}
	return <-shown, err
}

// inOwnProcess runs the calling test again in a new process, where it returns
// true. Go reads the system's roots once, so a test can choose them only there.
func inOwnProcess(t *testing.T) bool {
	const variable = "STBAGENT_TEST_OWN_PROCESS"
	if os.Getenv(variable) != "" {
		return true
	}
	test := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	folder := t.TempDir()
	test.Env = append(os.Environ(), variable+"=1", "SSL_CERT_FILE="+folder+"/roots.pem", "SSL_CERT_DIR="+folder+"/none")
	if output, err := test.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
	return false
}

func writeSystemRoots(t *testing.T, roots []byte) {
	if err := os.WriteFile(os.Getenv("SSL_CERT_FILE"), roots, 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestDatesOfEveryCertificate(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	build := sourceDate().Year()
	valid, future, past := years{build - 5, build + 60}, years{build + 2, build + 4}, years{build - 4, build - 1}
	type chain struct {
		root   *holder
		server *tls.Config
	}
	chains := map[years]map[string]chain{future: {}, past: {}}
	var roots []byte
	for dates := range chains {
		for position, link := range []string{"root", "intermediate", "leaf"} {
			periods := [3]years{valid, valid, valid}
			periods[position] = dates
			if link == "root" {
				periods[2].from = dates.from // A root is valid when it issues a certificate.
			}
			root := newAuthority(t, nil, periods[0])
			chains[dates][link] = chain{root, newAuthority(t, root, periods[1]).server(t, periods[2])}
			roots = append(roots, root.pem()...)
		}
	}
	writeSystemRoots(t, roots)

	for name, c := range map[string]struct {
		clock    platform.Clock
		dates    years
		accepted bool
	}{
		"set, not yet valid":             {plausibleClock{clock{year: build}, true}, future, false},
		"set, expired":                   {plausibleClock{clock{year: build}, true}, past, false},
		"set, far ahead, expired":        {plausibleClock{clock{year: build + 11}, true}, past, false},
		"stale, renewed since":           {plausibleClock{clock{year: build}, false}, future, true},
		"stale, expired":                 {plausibleClock{clock{year: build}, false}, past, false},
		"not set, ten years on, expired": {plausibleClock{clock{year: build + 10}, false}, past, false},
		"not set, far ahead":             {plausibleClock{clock{year: build + 11}, false}, past, true},
		"power-on value, not yet valid":  {clock{year: 1970}, future, true},
		"power-on value, expired":        {clock{year: 1970}, past, true},
	} {
		for link, chain := range chains[c.dates] {
			for roots, ca := range map[string][]byte{"own": chain.root.pem(), "system": nil} {
				_, err := handshake(t, mustTrust(t, Options{CA: ca, Clock: c.clock}).Config("127.0.0.1"), chain.server)
				if (err == nil) != c.accepted || err != nil && !strings.Contains(err.Error(), "expired or is not yet valid") {
					t.Errorf("%s: the %s, with %s roots: %v", name, link, roots, err)
				}
			}
		}
	}
}

func TestSystemRootsAreReadAgainAfterAnError(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	root, file := newAuthority(t, nil, always), os.Getenv("SSL_CERT_FILE")
	client, server := mustTrust(t, Options{}).Config("127.0.0.1"), root.server(t, always)
	if err := os.Mkdir(file, 0o700); err != nil {
		t.Fatal(err)
	}
	if _, err := handshake(t, client, server); !errors.Is(err, syscall.EISDIR) {
		t.Errorf("with unreadable roots: %v", err)
	}
	if err := os.Remove(file); err != nil {
		t.Fatal(err)
	}
	writeSystemRoots(t, root.pem())
	if _, err := handshake(t, client, server); err != nil {
		t.Error(err)
	}
}

func TestSignedDownloadsAlsoTrustTheSystemsRoots(t *testing.T) {
	if !inOwnProcess(t) {
		return
	}
	private, public, stranger := newAuthority(t, nil, always), newAuthority(t, nil, always), newAuthority(t, nil, always)
	box := issue(t, private, always, x509.Certificate{}, nil)
	trust := mustTrust(t, Options{CA: private.pem(), Certificate: box.pem(), Key: box.keyPEM()})
	expect := func(what string, client func(string) *tls.Config, issuer *holder, accepted bool, certificates int) {
		t.Helper()
		for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
			server := issuer.server(t, always)
			server.ClientAuth, server.MaxVersion = tls.RequestClientCert, version
			if shown, err := handshake(t, client("127.0.0.1"), server); (err == nil) != accepted || len(shown) != certificates {
				t.Errorf("%s, %s: showed %d certificates: %v", what, tls.VersionName(version), len(shown), err)
			}
		}
	}
	expect("the operator's server", trust.SignedDownloadConfig, private, true, 1)
	expect("a public server, pinned", trust.Config, public, false, 0)
	// Had they been loaded by now, the system's roots would stay empty.
	writeSystemRoots(t, public.pem())
	expect("a public server", trust.SignedDownloadConfig, public, true, 0)
	expect("an unknown server", trust.SignedDownloadConfig, stranger, false, 0)
	expect("a public server, still pinned", trust.Config, public, false, 0)

	unpinned := mustTrust(t, Options{Certificate: box.pem(), Key: box.keyPEM()})
	expect("a public server, with no CA", unpinned.SignedDownloadConfig, public, true, 1)
}

func TestClientCertificate(t *testing.T) {
	root := newAuthority(t, nil, always)
	box, server := issue(t, root, always, x509.Certificate{}, nil), root.server(t, always)
	server.ClientAuth, server.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
	server.ClientCAs.AddCert(root.Leaf)
	key := box.keyPEM()
	client := mustTrust(t, Options{CA: root.pem(), Certificate: box.pem(), Key: key}).Config("127.0.0.1")
	if shown, err := handshake(t, client, server); err != nil || len(shown) != 1 {
		t.Errorf("showed %d certificates: %v", len(shown), err)
	}

	for _, options := range []Options{{CA: []byte("junk")}, {CA: key}, {Key: key}, {Certificate: root.pem(), Key: key}} {
		if _, err := New(options); err == nil {
			t.Errorf("accepted %+v", options)
		}
	}
}

func TestWithoutAClockTheHostsIsUsed(t *testing.T) {
	root := newAuthority(t, nil, always)
	client := must(New(Options{CA: root.pem()})).Config("127.0.0.1")
	for valid, refusal := range map[years]string{always: "", {1990, 1991}: "expired", {2199, 2200}: "not yet valid"} {
		_, err := handshake(t, client, root.server(t, valid))
		wantRefusal(t, err, refusal)
	}
}

func TestLoadNamesTheSetting(t *testing.T) {
	root, folder := newAuthority(t, nil, always), t.TempDir()
	write := func(name string, content []byte) string {
		path := filepath.Join(folder, name)
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	certificate, key := write("certificate", root.pem()), write("key", root.keyPEM())
	for refusal, files := range map[string]Files{
		"":                                 {CA: certificate, Certificate: certificate, Key: key},
		"acs.ca_file: /dev/null is empty":  {CA: os.DevNull},
		"acs.cert_file: open":              {Certificate: filepath.Join(folder, "missing"), Key: key},
		"acs.key_file: read":               {Certificate: certificate, Key: folder},
		"acs.key_file: client certificate": {Certificate: key, Key: certificate},
	} {
		files.Section = "acs"
		_, err := Load(files, Options{})
		wantRefusal(t, err, refusal)
	}
}
