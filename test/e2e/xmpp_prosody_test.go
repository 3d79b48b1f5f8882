package e2e

import (
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/internal/testkit/reference"
	"github.com/stbagent/stbagent/internal/testkit/xmpptest"
)

func (s *xmppSite) logIn(username string) *xmpptest.Sender {
	s.t.Helper()
	var socket net.Conn
	var err error
	s.Operator.Do(func() { socket, err = net.Dial("tcp", "192.0.2.2:5222") })
	must(s.t, err)
	return xmpptest.LogIn(s.t, socket, s.certificate, xmppDomain, username, xmppPassword)
}

func TestBoxBehindNATIsWokenThroughProsody(t *testing.T) {
	t.Parallel()
	site := newXMPPSite(t)
	prosody := site.newProsody()
	process := prosody.Start(site.Operator.Start)
	b := site.newBox("log: {level: debug, trace: true}")
	address := site.provision(b.start, xmppRow+"ServerRetryInitialInterval", "1", xmppRow+"ServerRetryMaxInterval", "1")
	ask := func(from, password string) xmpptest.Stanza {
		return site.logIn(from).Exchange(xmpptest.ConnectionRequest("", address, "acs", password))
	}
	logins := 0
	wake := func() {
		t.Helper()
		logins++
		b.awaitLog("XMPP connected", logins)
		if answer := ask("acs", "wake-s3cret"); answer.Type != "result" {
			t.Fatalf("the box answered %+v", answer)
		}
		expectEvents(t, site.acs.Next(t), "6 CONNECTION REQUEST")
	}
	for from, password := range map[string]string{"acs": "wrong", "stranger": "wake-s3cret"} {
		if answer := ask(from, password); !strings.Contains(answer.Inner, "not-authorized") {
			t.Errorf("%s got %+v", from, answer)
		}
	}
	// Prosody passes on a message that is far past the box's limits.
	site.logIn("stranger").Exchange("<message to='" + address + "'><body>" + strings.Repeat("a", 50_000) + "</body></message>" +
		"<iq type='get' id='p' to='" + address + "'><ping xmlns='urn:xmpp:ping'/></iq>")
	wake()

	stopProsody(t, process)
	b.awaitLog("cannot connect to the XMPP server", 1)
	prosody.Start(site.Operator.Start)
	wake()

	site.Box.Shell("ip address flush dev eth0 scope global; ip address add 10.0.0.3/24 dev eth0; ip route add default via 10.0.0.1")
	expectEvents(t, site.acs.Next(t), "4 VALUE CHANGE") // It has the new ConnectionRequestURL.
	wake()

	b.awaitLog(`msg=session events="6 CONNECTION REQUEST"`, logins)
	b.reboot()
	session := site.acs.Next(t)
	expectEvents(t, session, "1 BOOT")
	reported, _ := session.Value(jabberID)
	expectEqual(t, "the address after a power cut", reported, address)
	wake()

	shown := b.mustCLI("get", "Device.XMPP.")
	b.stop()
	if strings.Contains(shown+b.log.String(), "s3cret") || !strings.Contains(shown, "Status=Enabled") {
		t.Errorf("a password shows, or the status is wrong:\n%s", shown)
	}
}

func TestEachSASLMechanismWorksWithProsody(t *testing.T) {
	t.Parallel()
	for _, mechanism := range []string{"SCRAM-SHA-256", "SCRAM-SHA-1", "PLAIN"} {
		t.Run(mechanism, func(t *testing.T) {
			site := newXMPPSite(t)
			others := slices.DeleteFunc([]string{"SCRAM-SHA-256", "SCRAM-SHA-1", "PLAIN"}, func(name string) bool { return name == mechanism })
			site.newProsody(fmt.Sprintf("disable_sasl_mechanisms = {%q, %q}", others[0], others[1])).Start(site.Operator.Start)
			b := site.newBox()
			expectEqual(t, "the address", site.provision(b.start, xmppRow+"Resource", "stb"), "box@localhost/stb")
			b.mustCLI("set", xmppRow+"Password=wrong")
			b.awaitLog("authentication failed: not-authorized", 1)
			if shown := b.mustCLI("status"); !strings.Contains(shown, "not connected: 192.0.2.2:5222: authentication failed") {
				t.Errorf("the status does not give the cause:\n%s", shown)
			}
		})
	}
}

func TestWithXMPPTheAgentSleepsBetweenKeepAlives(t *testing.T) {
	t.Parallel()
	site := newXMPPSite(t)
	site.newProsody().Start(site.Operator.Start)
	b := site.newBox()
	b.useIdleMemoryBuild()
	b.command = append(site.Box.Prefix(), b.command...)
	site.provision(b.start)
	b.awaitIdleMemory("the login")
	b.awaitSleep()
	expectEqual(t, "the status", b.mustCLI("get", xmppRow+"Status"), xmppRow+"Status=Enabled\n")
}

func TestABoxReachesProsodyThroughItsProxy(t *testing.T) {
	t.Parallel()
	site := newXMPPSite(t)
	site.newProsody().Start(site.Operator.Start)
	site.Router.Shell(`nft "insert rule ip home through tcp dport != 3128 ip saddr 10.0.0.0/24 drop"`)
	settings := filepath.Join(t.TempDir(), "tinyproxy.conf")
	writeFile(t, settings, "Listen 192.0.2.1\nPort 3128\nLogLevel Info\nConnectPort 5222\n")
	var log output
	proxy := exec.Command(reference.Program(t, "tinyproxy"), "-d", "-c", settings)
	proxy.Stdout = &log
	site.Operator.Start(proxy)
	eventually(t, "tinyproxy", func() bool { return strings.Contains(log.String(), "Accepting connections") })

	b := site.newBox()
	b.command = append([]string{"env", "STBAGENT_ACS_PROXY=http://192.0.2.1:3128"}, b.command...)
	address := site.provision(b.start)
	if answer := site.logIn("acs").Exchange(xmpptest.ConnectionRequest("", address, "acs", "wake-s3cret")); answer.Type != "result" {
		t.Fatalf("the box answered %+v", answer)
	}
	expectEvents(t, site.acs.Next(t), "6 CONNECTION REQUEST")
}
