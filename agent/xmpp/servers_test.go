package xmpp_test

import (
	"strings"
	"testing"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/stbagent/stbagent/agent/internal/featuretest"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/xmpptest"
)

func record(priority, port uint16, target string) dnsmessage.SRVResource {
	return dnsmessage.SRVResource{Priority: priority, Port: port, Target: dnsmessage.MustNewName(target)}
}

func (r *rig) expectDialed(want string) {
	r.t.Helper()
	featuretest.Expect(r.t, "the addresses that were tried", strings.Join(r.takeDialed(), " "), want)
}

func TestSRVRecordsAreTriedInOrder(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.records = []dnsmessage.SRVResource{record(3, 6000, "a.hosting.test."), record(1, 5000, "a.hosting.test."), record(2, 1, "gone.test.")}
		stalled := &xmpptest.Server{Certificate: r.server.Certificate}
		stalled.Stall.Store(true)
		stalled.Start(t, r.network.Listen, "192.0.2.20:6000")
		r.server.Start(t, r.network.Listen, "192.0.2.21:6000")
		r.connect()
		r.expectDialed("192.0.2.20:5000 192.0.2.21:5000 192.0.2.20:6000 192.0.2.21:6000")

		r.change("ServerConnectAlgorithm=DNS")
		r.login()
		r.expectDialed(serverAddress)
	})
}

func TestACertificateForTheSRVTargetIsRefused(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.records = []dnsmessage.SRVResource{record(1, 5000, "a.hosting.test.")}
		r.server = &xmpptest.Server{Certificate: xmpptest.NewCertificate(t, "a.hosting.test"), Password: xmppPassword}
		r.server.Start(t, r.network.Listen, "192.0.2.20:5000")
		r.provision()
		r.quiet(time.Hour)
		r.expect("Status=Error")
		if !strings.Contains(r.logged(), "valid for a.hosting.test, not example.net") {
			t.Error("the log does not name the cause")
		}
	})
}

func TestADomainThatDeclinesIsNotTried(t *testing.T) {
	virtual(t, func(_ *testing.T, r *rig) {
		r.records = []dnsmessage.SRVResource{record(0, 0, ".")}
		r.provision()
		r.expect("Status=ServerNotPresent")
		r.expectDialed("")
	})
}

func TestTheServerTableGoesByPriorityAndWeight(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		add := &soap.AddObject{ObjectName: row + "Server."}
		r.provision(add, add, add, add, set("ServerConnectAlgorithm=ServerTable"))
		r.expect("Status=Error_Misconfigured")
		r.change("ServerRetryMaxInterval=60",
			"Server.1.Enable=true", "Server.1.ServerAddress=[2001:db8::1]", "Server.1.Priority=2",
			"Server.2.Enable=true", "Server.2.ServerAddress=192.0.2.30", "Server.2.Priority=1", "Server.2.Weight=10",
			"Server.3.Enable=true", "Server.3.ServerAddress=192.0.2.31", "Server.3.Priority=1", "Server.3.Weight=30",
			"Server.4.ServerAddress="+domain)
		time.Sleep(10 * time.Hour)
		dialed := strings.Join(r.takeDialed(), " ")
		light := strings.Count(dialed, "192.0.2.30:5222 192.0.2.31:5222 [2001:db8::1]:5222")
		heavy := strings.Count(dialed, "192.0.2.31:5222 192.0.2.30:5222 [2001:db8::1]:5222")
		if 3*(light+heavy) != strings.Count(dialed, ":5222") || heavy < light*5/2 || heavy > light*7/2 {
			t.Errorf("the heavy server came first %d times, and the light one %d times", heavy, light)
		}
		r.change("Server.4.Enable=true", "Server.4.Priority=9")
		r.loginWithin(0)
	})
}

func TestTheGuardAppliesToEveryWayOfNamingAServer(t *testing.T) {
	for name, settings := range map[string][]string{
		"SRV":    {"ServerConnectAlgorithm=DNS-SRV"},
		"domain": {"ServerConnectAlgorithm=DNS", "Domain=inner.test"},
		"table":  {"ServerConnectAlgorithm=ServerTable", "Server.1.Enable=true", "Server.1.ServerAddress=fe80::7"},
	} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(_ *testing.T, r *rig) {
				r.records = []dnsmessage.SRVResource{record(1, 5222, "inner.test.")}
				r.provision(&soap.AddObject{ObjectName: row + "Server."}, set(settings...))
				r.quiet(time.Hour)
				r.expect("Status=Error_Misconfigured")
				r.expectDialed("")
			})
		})
	}
}
