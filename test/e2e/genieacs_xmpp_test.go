//go:build interop

package e2e

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stbagent/stbagent/internal/testkit/ports"
	"github.com/stbagent/stbagent/internal/testkit/reference"
	"github.com/stbagent/stbagent/internal/testkit/xmpptest"
)

// startGenie runs GenieACS in the operator's namespace, since it dials XMPP's port and no other.
func (s *xmppSite) startGenie(t *testing.T) *genie {
	source, mongod, node := required(t, "DIR"), acsSetting(t, "MONGOD"), reference.Program(t, "node")
	folder := t.TempDir()
	dial := func(_ context.Context, network, address string) (conn net.Conn, err error) {
		s.Operator.Do(func() { conn, err = net.Dial(network, address) })
		return conn, err
	}
	start := func(command *exec.Cmd, address string) {
		s.Operator.Start(command)
		t.Cleanup(func() { // Its worker process ends only if it is asked to.
			_ = command.Process.Signal(syscall.SIGTERM)
			_, _ = command.Process.Wait()
		})
		eventually(t, command.String(), func() bool {
			conn, err := dial(t.Context(), "tcp", address)
			return err == nil && conn.Close() == nil
		})
	}
	start(exec.Command(mongod, "--dbpath", t.TempDir(), "--bind_ip", "127.0.0.1", "--nounixsocket"), "127.0.0.1:27017")
	writeFile(t, filepath.Join(folder, "ca.pem"), string(s.certificate.Public))
	for service, address := range map[string]string{"cwmp": "192.0.2.1:7547", "nbi": "127.0.0.1:7557"} {
		command := exec.Command(node, filepath.Join(source, "dist/bin/genieacs-"+service))
		command.Env = append(os.Environ(),
			"GENIEACS_MONGODB_CONNECTION_URL=mongodb://127.0.0.1/genieacs", "GENIEACS_"+strings.ToUpper(service)+"_WORKER_PROCESSES=1",
			"GENIEACS_XMPP_JID=acs@"+xmppDomain, "GENIEACS_XMPP_PASSWORD="+xmppPassword, "NODE_EXTRA_CA_CERTS="+filepath.Join(folder, "ca.pem"))
		start(command, address)
	}
	relay := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "127.0.0.1:7557"})
	relay.Transport = &http.Transport{DialContext: dial, DisableKeepAlives: true}
	northbound := httptest.NewServer(relay)
	t.Cleanup(northbound.Close)
	s.url = "http://192.0.2.1:7547/"
	return &genie{t: t, cwmp: s.url, nbi: northbound.URL, serial: boxSerial, deviceID: "00AB12-Box-" + boxSerial}
}

func TestGenieACSWakesABoxBehindNATOverXMPP(t *testing.T) {
	site := newXMPPSite(t)
	g := site.startGenie(t)
	prosody := site.newProsody()
	process := prosody.Start(site.Operator.Start)
	b := site.newBox()
	b.start()
	g.awaitSession(b, "0 BOOTSTRAP, 1 BOOT", 1)
	inform := func() { b.mustCLI("inform") }
	requestSession := func() int {
		status, _ := g.request(http.MethodPost, g.devicePath()+"/tasks?connection_request", nil, nil)
		return status
	}
	g.set(inform, [2]string{server + "ConnectionRequestUsername", "genie"}, [2]string{server + "ConnectionRequestPassword", "ring"})
	if status := requestSession(); status == http.StatusOK {
		t.Fatal("the NAT let a connection request through")
	}

	for _, table := range []string{xmppTable, xmppRow + "Server."} {
		g.do(genieTask{Name: "addObject", ObjectName: new(strings.TrimSuffix(table, "."))}, inform)
	}
	var settings [][2]string
	for pair := range slices.Chunk(xmppSettings("192.0.2.2", xmppRow+"ServerRetryInitialInterval", "2", xmppRow+"KeepAliveInterval", "5"), 2) {
		settings = append(settings, [2]string(pair))
	}
	g.set(inform, settings...)
	g.awaitSession(b, "4 VALUE CHANGE", 1)
	logins := 0
	wake := func() {
		t.Helper()
		logins++
		b.awaitLog("XMPP connected", logins)
		expectEqual(t, "the status that GenieACS reads", g.read(xmppRow+"Status"), "Enabled")
		g.awaitSession(b, "6 CONNECTION REQUEST", logins)
	}
	wake()

	stopProsody(t, process)
	prosody.Start(site.Operator.Start)
	wake()

	// The router drops the packets of the present connection without a word, as a NAT does that has forgotten it.
	site.Box.Shell(`ss -Htn state established dport = :5222 | awk '{ sub(/.*:/, "", $3); print $3 }' >` + b.path("port"))
	site.Router.Shell(fmt.Sprintf(`nft "insert rule ip home through tcp sport $(cat %s) drop"`, b.path("port")))
	eventually(t, "a keep-alive to go unanswered", func() bool {
		var printed []byte
		site.Box.Do(func() { printed, _ = exec.Command("ss", "-Htni", "dport", "=", ":5222").Output() })
		return strings.Contains(string(printed), "backoff:3")
	})
	b.awaitLog("the server has not answered", 1)
	wake()
	expectNoFailedSession(b)
}

// GenieACS tries no HTTP connection request while it has stored an XMPP address.
func TestGenieACSPresetsForgetAnXMPPAddressThatTheBoxHasLost(t *testing.T) {
	released := releasedProgram(t, "stbagent")
	certificate := xmpptest.NewCertificate(t, xmppDomain)
	address := ports.ForTest(t)
	(&xmpptest.Server{Certificate: certificate, Password: xmppPassword}).Start(t, new(net.ListenConfig).Listen, address.String())
	authority := filepath.Join(t.TempDir(), "ca.pem")
	writeFile(t, authority, string(certificate.Public))
	t.Setenv("STBAGENT_ACS_CA_FILE", authority)

	g := newGenieWithOUI(t, presetsOUI)
	loadPresets(g)
	b := startPresetsBox(g)
	for _, table := range []string{xmppTable, xmppRow + "Server."} {
		g.do(genieTask{Name: "addObject", ObjectName: new(strings.TrimSuffix(table, "."))}, nil)
	}
	var settings [][2]string
	for pair := range slices.Chunk(xmppSettings(address.Addr().String(), xmppRow+"Server.1.Port", fmt.Sprint(address.Port()), xmppRow+"Resource", "stb"), 2) {
		settings = append(settings, [2]string(pair))
	}
	g.set(nil, settings...)
	g.awaitSession(b.box, "4 VALUE CHANGE", 1)
	expectEqual(t, "the stored address", g.value(jabberID), "box@localhost/stb")
	if trace := b.inform(); strings.Contains(trace, "etParameter") {
		t.Errorf("a session with nothing to do had requests:\n%s", trace)
	}

	b.command = []string{released}
	b.reboot()
	b.awaitLog(`msg=session events="1 BOOT`, 1)
	g.awaitIdle()
	expectEqual(t, "the stored address after a rollback", g.value(jabberID), "")
	if trace := b.inform(); strings.Contains(trace, "etParameter") {
		t.Errorf("the session after that had requests:\n%s", trace)
	}
	b.expectNoFaults()
}
