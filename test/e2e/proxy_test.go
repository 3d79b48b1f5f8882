package e2e

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/digest"
	"github.com/stbagent/stbagent/internal/testkit/ports"
	"github.com/stbagent/stbagent/internal/testkit/reference"
	"github.com/stbagent/stbagent/lab/acstest"
)

const proxyPassword = "halibut"

// tinyproxy is the real program, on loopback, with the login box:proxyPassword.
type tinyproxy struct {
	address string
	log     output
	stop    func()
}

// startTinyproxy adds lines to its configuration file.
func startTinyproxy(t *testing.T, lines ...string) *tinyproxy {
	t.Helper()
	binary, file := reference.Program(t, "tinyproxy"), filepath.Join(t.TempDir(), "tinyproxy.conf")
	p := &tinyproxy{address: ports.ForTest(t).String()}
	host, port, _ := net.SplitHostPort(p.address)
	writeFile(t, file, fmt.Sprintf("Listen %s\nPort %s\nTimeout 60\nLogLevel Info\nBasicAuth box %s\n%s\n", host, port, proxyPassword, strings.Join(lines, "\n")))
	process := exec.Command(binary, "-d", "-c", file)
	process.Stdout, process.Stderr = &p.log, &p.log
	must(t, process.Start())
	p.stop = func() {
		_ = process.Process.Kill() // The test may have stopped it already.
		_ = process.Wait()
	}
	t.Cleanup(p.stop)
	eventually(t, "tinyproxy", func() bool { return strings.Contains(p.log.String(), "Accepting connections") })
	return p
}

func (p *tinyproxy) url() string { return "http://box:" + proxyPassword + "@" + p.address }

// proxiedSite is an ACS at /cwmp, beside a server that takes uploads anywhere else.
type proxiedSite struct {
	*httptest.Server
	acs      *acstest.ACS
	uploaded output
}

type connectionDigest struct{}

// startProxiedSite asks for Digest, if told to, with nonces that hold only on their own connection.
func startProxiedSite(t *testing.T, secure, withDigest bool) *proxiedSite {
	s := &proxiedSite{acs: new(acstest.ACS)}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "" && !r.URL.IsAbs() {
			t.Error("the proxy's login has reached the server")
		}
		verifier := r.Context().Value(connectionDigest{}).(*digest.Server)
		_, err := verifier.Verify(r.Header.Get("Authorization"), r.Method, r.RequestURI, func(string) (string, bool) { return "plaice", true })
		switch {
		case withDigest && err != nil:
			_, _ = io.Copy(io.Discard, r.Body)
			w.Header().Set("WWW-Authenticate", verifier.Challenge(nil))
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/cwmp":
			s.acs.ServeHTTP(w, r)
		default:
			_, _ = io.Copy(&s.uploaded, r.Body)
		}
	}))
	s.Config.ConnContext = func(ctx context.Context, _ net.Conn) context.Context {
		return context.WithValue(ctx, connectionDigest{}, digest.NewServer(digest.ServerConfig{Uptime: func() time.Duration { return 0 }}))
	}
	if secure {
		s.StartTLS()
	} else {
		s.Start()
	}
	t.Cleanup(s.Close)
	return s
}

// newBox sets up a box that reaches origin through the proxy at proxyURL.
func (s *proxiedSite) newBox(t *testing.T, origin, proxyURL string, sections ...string) *box {
	keys := fmt.Sprintf("url: %s/cwmp, password: plaice, proxy: %q", origin, proxyURL)
	if s.TLS != nil {
		keys += ", ca_file: $DIR/ca.pem"
	}
	b := newBox(t, "", append(sections, "acs: {"+keys+"}", "log: {trace: true}")...)
	if s.TLS != nil {
		writeFile(t, b.path("ca.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})))
	}
	return b
}

func uploadSettings(url string) *soap.Upload {
	return &soap.Upload{FileType: "1 Vendor Configuration File", URL: url, Username: "box", Password: "plaice"}
}

func TestSessionsAndTransfersGoThroughTheProxy(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		secure, withDigest bool
		requests           []string
	}{
		"http":                          {false, false, []string{"POST http://", "PUT http://"}},
		"https":                         {true, true, []string{"CONNECT 127.0.0.1:"}},
		"Digest tied to its connection": {false, true, []string{"POST http://", "PUT http://", "CONNECT 127.0.0.1:"}},
	} {
		t.Run(name, func(t *testing.T) {
			proxy, site := startTinyproxy(t), startProxiedSite(t, c.secure, c.withDigest)
			b := site.newBox(t, site.URL, proxy.url())
			site.acs.Queue(getValues("Device."), uploadSettings(site.URL+"/settings"))
			b.start()
			expectEvents(t, site.acs.Next(t), "0 BOOTSTRAP", "1 BOOT")
			expectEvents(t, site.acs.Next(t), "7 TRANSFER COMPLETE", "M Upload")
			b.awaitLog("msg=session ", 2)
			expectParts(t, "the proxy's log", proxy.log.String(), c.requests...)
			expectParts(t, "the upload", site.uploaded.String(), "acs.proxy: http://[hidden]@"+proxy.address)
			if forwarded := strings.Count(proxy.log.String(), "POST http://"); c.withDigest && forwarded > 2 {
				t.Errorf("%d POSTs were forwarded, so the need for a tunnel was forgotten", forwarded)
			}

			checked, _ := b.cli("check") // It objects to a temporary folder that is in memory.
			all := checked + b.log.String() + site.uploaded.String() + b.mustCLI("status")
			if strings.Contains(all, proxyPassword) || strings.Contains(all, base64.StdEncoding.EncodeToString([]byte("box:"+proxyPassword))) {
				t.Errorf("the proxy's password shows in:\n%s", all)
			}
		})
	}
}

func TestABoxWithoutDNSBehindAProxy(t *testing.T) {
	t.Parallel()
	site := startProxiedSite(t, false, false)
	proxy := startTinyproxy(t, fmt.Sprintf(`Upstream http %s "acs.invalid"`, site.Listener.Addr()))
	silent, err := net.ListenPacket("udp", "127.0.0.1:0")
	must(t, err)
	defer silent.Close()
	b := site.newBox(t, "http://acs.invalid", proxy.url(), fmt.Sprintf("platform: {root: $DIR/root, name_servers: ['%s']}", silent.LocalAddr()))
	// The proxy is on the box and the ACS is not, so the second upload is out of bounds.
	site.acs.Queue(getValues(server+"ConnectionRequestURL"), uploadSettings("http://acs.invalid/settings"), uploadSettings(site.URL+"/inner"))
	b.start()
	expectParts(t, "the box's URL", valuesIn(site.acs.Next(t).Replies[0])[server+"ConnectionRequestURL"], "http://127.0.0.1:")
	b.awaitLog("transfer succeeded", 1)
	b.awaitLog("refused target: 127.0.0.1 is the box itself", 1)
	if checked, _ := b.cli("check"); strings.Contains(checked, "lookup") || strings.Contains(proxy.log.String(), "/inner") {
		t.Errorf("check needed DNS, or the proxy was asked for the box itself:\n%s", checked)
	}
}

func TestProxyFailuresNameTheProxy(t *testing.T) {
	t.Parallel()
	proxy, strict, dead := startTinyproxy(t), startTinyproxy(t, "ConnectPort 443"), startTinyproxy(t)
	dead.stop()
	for _, secure := range []bool{false, true} {
		site := startProxiedSite(t, secure, true)
		for proxyURL, want := range map[string]string{
			dead.url():                          "connecting to the proxy " + dead.address,
			"http://" + proxy.address:           "the proxy " + proxy.address + " asks for a login",
			"http://box:wrong@" + proxy.address: "the proxy " + proxy.address + " refused the login",
			strict.url():                        "the proxy " + strict.address + " did not connect to " + site.Listener.Addr().String() + ": HTTP 403",
		} {
			b := site.newBox(t, site.URL, proxyURL)
			b.start()
			b.awaitLog("session failed", 1)
			expectParts(t, "status", b.mustCLI("status"), want)
			b.stop()
		}
	}
}
