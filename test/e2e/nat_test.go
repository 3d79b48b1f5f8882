package e2e

import (
	"crypto/hmac"
	"crypto/sha1"
	"fmt"
	"net"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/netns"
	"github.com/stbagent/stbagent/internal/testkit/reference"
	"github.com/stbagent/stbagent/lab/acstest"
)

func TestBoxBehindNATIsWokenOverUDP(t *testing.T) {
	const (
		natTimeout = 3 * time.Second
		// The NAT lets in only what comes from the STUN server's port, as the ACS's
		// requests must (TR-069 G.2.2.3). That server will not share it, so a rule
		// puts its number on the packets from acsPort.
		acsPort, otherPort = 4000, 4001
	)
	stund := reference.Program(t, "stund")
	home := netns.NewHome(t)
	home.Translate()
	home.Router.Shell(fmt.Sprintf("for timer in /proc/sys/net/netfilter/nf_conntrack_udp_timeout*; do echo %.0f >$timer; done", natTimeout.Seconds()))
	home.Operator.Shell(fmt.Sprintf("nft 'table ip acs { chain out { type filter hook output priority raw; udp sport %d udp sport set 3478; }; }'", acsPort))
	home.Operator.Start(exec.Command(stund, "-h", "192.0.2.1", "-a", "192.0.2.2"))

	acs := new(acstest.ACS)
	url := acs.Start(t, home.Operator.Listen, "192.0.2.1:7547")
	acs.Queue(
		&soap.SetParameterAttributes{ParameterList: []soap.AttributeChange{
			{Name: server + "UDPConnectionRequestAddress", NotificationChange: true, Notification: 2},
			{Name: server + "NATDetected", NotificationChange: true, Notification: 1},
		}},
		setValues(server+"ConnectionRequestUsername", "acs", server+"ConnectionRequestPassword", "secret", server+"STUNEnable", "true",
			server+"STUNMinimumKeepAlivePeriod", "1", server+"STUNMaximumKeepAlivePeriod", "1"),
	)
	b := newBox(t, url, "connection_request: {listen: ':7547'}")
	b.command = append(home.Box.Prefix(), b.command...)
	b.start()
	expectEvents(t, acs.Next(t), "0 BOOTSTRAP", "1 BOOT")

	// The box may report its private address first.
	var public, translated string
	for !strings.HasPrefix(public, "192.0.2.254:") {
		session := acs.Next(t)
		expectEvents(t, session, "4 VALUE CHANGE")
		public, _ = session.Value(server + "UDPConnectionRequestAddress")
		translated, _ = session.Value(server + "NATDetected")
	}
	if translated != "true" {
		t.Errorf("NATDetected is %q", translated)
	}

	wake := func(fromPort int, password string) {
		var conn *net.UDPConn
		target, err := net.ResolveUDPAddr("udp", public)
		must(t, err)
		home.Operator.Do(func() {
			conn, err = net.DialUDP("udp", &net.UDPAddr{IP: net.IPv4(192, 0, 2, 1), Port: fromPort}, target)
		})
		must(t, err)
		defer conn.Close()
		now := time.Now().Unix()
		mac := hmac.New(sha1.New, []byte(password))
		fmt.Fprintf(mac, "%d%dacsnonce", now, fromPort)
		_, err = fmt.Fprintf(conn, "GET http://%s?ts=%d&id=%d&un=acs&cn=nonce&sig=%x HTTP/1.1\r\n\r\n", public, now, fromPort, mac.Sum(nil))
		must(t, err)
	}
	sessions := len(acs.Sessions())
	wake(otherPort, "secret")
	wake(acsPort, "wrong")
	time.Sleep(natTimeout + time.Second) // Only keep-alives hold the binding this long.
	if len(acs.Sessions()) != sessions {
		t.Fatal("a session began although the NAT or the password should have stopped the request")
	}
	wake(acsPort, "secret")
	expectEvents(t, acs.Next(t), "6 CONNECTION REQUEST")

	// The ACS cannot know that the binding has outlasted a reboot.
	b.awaitLog("6 CONNECTION REQUEST", 1)
	b.reboot()
	session := acs.Next(t)
	expectEvents(t, session, "1 BOOT", "4 VALUE CHANGE")
	if public, _ = session.Value(server + "UDPConnectionRequestAddress"); !strings.HasPrefix(public, "192.0.2.254:") {
		t.Errorf("after a reboot the ACS was told %q", public)
	}
	b.stop()
}

// curl stands for an ACS that shares no code with the agent.
func TestConnectionRequestAndDiagnosticAcrossARouter(t *testing.T) {
	needFeatures(t, "diagnostics")
	const trace = "Device.IP.Diagnostics.TraceRoute."
	reference.Program(t, "curl")
	home, acs := netns.NewHome(t), new(acstest.ACS)
	b := newBox(t, acs.Start(t, home.Operator.Listen, "192.0.2.1:7547"), "connection_request: {username: acs, password: secret}")
	b.command = append(home.Box.Prefix(), b.command...)
	b.start()
	url, _ := acs.Next(t).Value(server + "ConnectionRequestURL")

	acs.Queue(setValues(trace+"Host", "192.0.2.2", trace+"NumberOfTries", "1", trace+"DiagnosticsState", "Requested"))
	home.Operator.Shell("curl --silent --show-error --fail --noproxy '*' --digest --user acs:secret " + url)
	expectEvents(t, acs.Next(t), "6 CONNECTION REQUEST")
	expectEvents(t, acs.Next(t), "8 DIAGNOSTICS COMPLETE")
	results := b.mustCLI("get", trace)
	for _, want := range []string{"DiagnosticsState=Complete", "RouteHops.1.Host=10.0.0.1", "RouteHops.2.Host=192.0.2.2"} {
		if !strings.Contains(results, want) {
			t.Errorf("no %s in:\n%s", want, results)
		}
	}
}
