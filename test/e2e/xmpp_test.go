package e2e

import (
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/netns"
	"github.com/stbagent/stbagent/internal/testkit/xmpptest"
	"github.com/stbagent/stbagent/lab/acstest"
)

const (
	xmppTable    = "Device.XMPP.Connection."
	xmppRow      = xmppTable + "1."
	xmppPassword = "xmpp-s3cret"
	jabberID     = server + "ConnReqJabberID"
	// The domain is one that GenieACS can resolve. The box is given the server's address.
	xmppDomain = "localhost"
	xmppLogin  = "connection_request: {username: acs, password: wake-s3cret}"
)

// xmppSettings are names and values in turn, for a connection and a server that have been added.
func xmppSettings(address string, more ...string) []string {
	return append([]string{
		xmppRow + "Enable", "true", xmppRow + "Username", "box", xmppRow + "Password", xmppPassword, xmppRow + "Domain", xmppDomain,
		xmppRow + "ServerConnectAlgorithm", "ServerTable", xmppRow + "Server.1.Enable", "true", xmppRow + "Server.1.ServerAddress", address,
		server + "ConnReqXMPPConnection", xmppTable + "1", server + "ConnReqAllowedJabberIDs", "acs@" + xmppDomain,
	}, more...)
}

// xmppSite is an operator's network with a scripted ACS, and one box at home behind a NAT.
type xmppSite struct {
	netns.Home
	t           testing.TB
	certificate xmpptest.Certificate
	acs         *acstest.ACS
	url         string
}

func newXMPPSite(t testing.TB) *xmppSite {
	needFeatures(t, "xmpp")
	s := &xmppSite{Home: netns.NewHome(t), t: t, certificate: xmpptest.NewCertificate(t, xmppDomain), acs: new(acstest.ACS)}
	s.Translate()
	s.url = s.acs.Start(t, s.Operator.Listen, "192.0.2.1:80")
	return s
}

func (s *xmppSite) newProsody(settings ...string) *xmpptest.Prosody {
	prosody := xmpptest.NewProsody(s.t, xmppDomain, s.certificate, []string{"192.0.2.2", "127.0.0.1", "::1"}, 5222, settings...)
	for _, name := range []string{"box", "acs", "stranger"} {
		prosody.Register(name, xmppPassword)
	}
	return prosody
}

// newBox does not start the box.
func (s *xmppSite) newBox(sections ...string) *box {
	b := newBox(s.t, s.url, append(sections, xmppLogin, fmt.Sprintf("acs: {url: %q, ca_file: $DIR/ca.pem}", s.url))...)
	writeFile(s.t, b.path("ca.pem"), string(s.certificate.Public))
	b.command = append(s.Box.Prefix(), b.command...)
	return b
}

// provision has the ACS set up XMPP in the next session, and returns the address that the box then reports.
func (s *xmppSite) provision(open func(), more ...string) string {
	s.t.Helper()
	s.acs.Queue(&soap.AddObject{ObjectName: xmppTable}, &soap.AddObject{ObjectName: xmppRow + "Server."}, setValues(xmppSettings("192.0.2.2", more...)...))
	open()
	must(s.t, s.acs.Next(s.t).Err)
	session := s.acs.Next(s.t)
	expectEvents(s.t, session, "4 VALUE CHANGE")
	address, _ := session.Value(jabberID)
	return address
}

func (s *xmppSite) logIn(username string) *xmpptest.Sender {
	s.t.Helper()
	var socket net.Conn
	var err error
	s.Operator.Do(func() { socket, err = net.Dial("tcp", "192.0.2.2:5222") })
	must(s.t, err)
	return xmpptest.LogIn(s.t, socket, s.certificate, xmppDomain, username, xmppPassword)
}

func stopProsody(t testing.TB, process *os.Process) {
	t.Helper()
	must(t, process.Signal(syscall.SIGTERM))
	_, err := process.Wait()
	must(t, err)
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
		})
	}
}

func TestAnXMPPServerThatFloodsOrStallsCostsNoSessionAndNoMemory(t *testing.T) {
	t.Parallel()
	// maxGrowthKilobytes is the garbage that the agent lets build up, with room to spare.
	const maxGrowthKilobytes = 3000
	site := newXMPPSite(t)
	hostile := &xmpptest.Server{Certificate: site.certificate, Password: xmppPassword}
	hostile.Start(t, site.Operator.Listen, "192.0.2.2:5222")
	b := site.newBox()
	b.useIdleMemoryBuild()
	b.command = append(site.Box.Prefix(), b.command...)
	site.provision(b.start)
	client := <-hostile.Logins
	b.awaitIdleMemory("the login")
	before := b.procTotal("status", "RssAnon:")

	sessions := func(during string) {
		var slowest time.Duration
		var most int64
		for end := time.Now().Add(*xmppFlood); time.Now().Before(end); {
			began := time.Now()
			b.mustCLI("inform")
			must(t, site.acs.Next(t).Err)
			slowest = max(slowest, time.Since(began))
			for range 25 {
				most = max(most, b.procTotal("status", "RssAnon:"))
				time.Sleep(10 * time.Millisecond)
			}
		}
		t.Logf("%s: slowest session %v, RssAnon at most %d kB, from %d kB", during, slowest, most, before)
		if most > before+maxGrowthKilobytes {
			t.Error("the agent has grown")
		}
	}
	sessions("a quiet server")
	go func() {
		junk := strings.Repeat("<message/>", 20) + "<a>" + strings.Repeat("<b/>", 2500) + "</a>" +
			strings.Repeat("<a b=''>", 2000) + strings.Repeat("</a>", 2000) + strings.Repeat(" ", 10_000)
		for open := true; open; {
			open = client.Send(junk)
		}
	}()
	sessions("a flood")
	hostile.Stall.Store(true)
	b.mustCLI("set", xmppRow+"Resource=other")
	expectEvents(t, site.acs.Next(t), "4 VALUE CHANGE")
	sessions("a stall")
	b.stop()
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
