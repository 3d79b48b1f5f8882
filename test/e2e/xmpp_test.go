package e2e

import (
	"fmt"
	"os"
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

func stopProsody(t testing.TB, process *os.Process) {
	t.Helper()
	must(t, process.Signal(syscall.SIGTERM))
	_, err := process.Wait()
	must(t, err)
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
