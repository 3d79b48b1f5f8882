package xmpp_test

import (
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/internal/featuretest"
	"github.com/stbagent/stbagent/agent/status"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/xmpptest"
)

func TestAnOutageChangesNothingThatTheACSOrTheFlashSees(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		first := r.connect(set("Resource="))
		writes := r.flashWrites()
		time.Sleep(time.Hour)
		r.takeDialed()
		r.stopServer()
		r.quiet(24 * time.Hour)
		r.expect("Status=ServerNotPresent", "TLSEstablished=false", jabberID+"="+first.JID)
		if attempts := len(r.takeDialed()); attempts < 9 || attempts > 32 {
			t.Errorf("%d attempts in a day", attempts)
		}
		featuretest.Expect(t, "warnings", strings.Count(r.logged(), "WARN"), 2)

		r.startServer()
		second := r.login()
		featuretest.Expect(t, "the address", second.JID, first.JID)
		r.quiet(time.Hour)
		featuretest.Expect(t, "flash writes", r.flashWrites(), writes)
		second.Cut()
		r.wake(r.loginWithin(time.Minute))
	})
}

func TestAConnectionThatKeepsEndingBacksOff(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		client, began := r.connect(), time.Now()
		for range 12 {
			client.Send("<stream:error><conflict xmlns='urn:ietf:params:xml:ns:xmpp-streams'/></stream:error>")
			client = r.login()
		}
		if took := time.Since(began); took < time.Hour {
			t.Errorf("12 logins in %v", took)
		}
	})
}

func TestKeepAlives(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		client := r.connect()
		for _, step := range []struct {
			interval string
			want     int32
		}{{"-1", 15}, {"60", 60}, {"0", 0}, {"9223372036854775807", 0}, {"1", 3600}} {
			r.change("KeepAliveInterval=" + step.interval)
			client.Pings.Store(0)
			r.quiet(time.Hour)
			featuretest.Expect(t, "keep-alives in an hour at "+step.interval, client.Pings.Load(), step.want)
		}
	})
}

func TestAConnectionThatANATHasForgottenIsReplaced(t *testing.T) {
	for interval, limit := range map[string]time.Duration{"-1": 4 * time.Minute, "1": time.Second} {
		virtual(t, func(_ *testing.T, r *rig) {
			r.connect(set("KeepAliveInterval=" + interval)).Mute.Store(true)
			r.wake(r.loginWithin(limit + 30*time.Second + time.Minute))
		})
	}
}

func TestANewAddressTakesANewConnection(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.config.Jitter.AddressMax = new(10 * time.Second)
		old := r.connect()
		changed := time.Now()
		r.box.SetAddress(netip.MustParseAddr("192.0.2.200"))
		if client := r.loginWithin(10 * time.Second); !hasLeft(old) || client.At.Equal(changed) {
			t.Error("the old connection is open, or the new one was not spread")
		}
	})
}

func TestTheReturnOfTheNetworkEndsALongWait(t *testing.T) {
	virtual(t, func(_ *testing.T, r *rig) {
		client := r.connect()
		r.offline.Store(true)
		client.Cut()
		time.Sleep(12 * time.Hour)
		r.offline.Store(false)
		r.box.SetClock(time.Now(), true) // Features are told of the clock and the network alike.
		r.loginWithin(0)
	})
}

func TestOnlyASessionShortensTheWaitForAServerThatIsDown(t *testing.T) {
	virtual(t, func(_ *testing.T, r *rig) {
		r.connect()
		r.stopServer()
		time.Sleep(12 * time.Hour)
		r.startServer()
		r.box.SetClock(time.Now(), true)
		r.quiet(time.Second)
		r.call()
		r.loginWithin(0)
	})
}

func TestStandby(t *testing.T) {
	virtual(t, func(_ *testing.T, r *rig) {
		client := r.connect(set("KeepAliveInterval=0"))
		r.must(r.Standby())
		r.wake(client)

		client.Mute.Store(true)
		r.box.Suspend(8 * time.Hour)
		r.must(r.Wake())
		r.wake(r.loginWithin(30*time.Second + time.Minute))
	})
}

func TestAfterABootTheBoxConnectsNoLaterThanItInforms(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.connect()
		r.config.Jitter.BootMax, r.config.Jitter.BrokerMax = time.Minute, new(24*time.Hour)
		booted := time.Now()
		r.reboot()
		session := r.next("1 BOOT")
		r.expectJabberID(session, boxJID)
		if client := r.loginWithin(0); client.At.Equal(booted) {
			t.Error("the connection was not spread")
		}
		r.quiet(time.Hour)
	})
}

func TestTheACSEditsTheRowInUse(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.config.Jitter.AddressMax = new(10 * time.Second)
		first := r.connect()
		r.change("ServerRetryInitialInterval=5", "UseTLS=true", "Alias=main", management+"ConnReqAllowedJabberIDs="+acsJID)
		r.wake(first)

		r.change("Resource=new")
		second := r.loginWithin(0)
		r.expectJabberID(r.next("4 VALUE CHANGE"), "box@example.net/new")
		featuretest.Expect(t, "the old connection has ended", hasLeft(first), true)
		r.wake(second)

		r.change("Password=wrong-s3cret")
		r.quiet(time.Hour)
		r.expect("Status=Error_AuthenticationFailure")
		r.change("Password=" + xmppPassword)
		r.loginWithin(0)

		const other = table + "2."
		r.call(&soap.AddObject{ObjectName: table},
			set(other+"Enable=true", other+"Username=two", other+"Password="+xmppPassword, other+"Domain="+domain, reference+"="+other))
		last := r.loginWithin(0)
		r.expectJabberID(r.next("4 VALUE CHANGE"), last.JID)
		r.expect("Status=Dormant", "JabberID=", other+"JabberID="+last.JID)

		r.call(&soap.DeleteObject{ObjectName: other})
		r.expectJabberID(r.next("4 VALUE CHANGE"), "")
		r.expect(reference + "=")
		featuretest.Expect(t, "the deleted row's connection has ended", hasLeft(last), true)
	})
}

func TestWithNotificationOffANewAddressWaitsForTheNextInform(t *testing.T) {
	virtual(t, func(_ *testing.T, r *rig) {
		r.provision(&soap.SetParameterAttributes{ParameterList: []soap.AttributeChange{{Name: jabberID, NotificationChange: true}}})
		r.login()
		r.quiet(time.Hour)
		r.expectJabberID(r.call(), boxJID)
	})
}

func TestAFactoryResetEndsTheConnection(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		client := r.connect()
		r.call(&soap.FactoryReset{})
		if _, listed := r.next("0 BOOTSTRAP", "1 BOOT").Value(jabberID); listed || !hasLeft(client) {
			t.Error("the box still has its address or its connection")
		}
		r.locked(func() {
			if text := string(r.flash); strings.Contains(text, domain) || strings.Contains(text, xmppPassword) {
				t.Errorf("the state is %s", text)
			}
		})
		r.call(&soap.AddObject{ObjectName: table})
		r.expect("Status=Disabled", "Stats.ReceivedMessages=0")
		r.quiet(time.Hour)
	})
}

func TestTheConnectionFollowsEnableCWMP(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		client := r.connect()
		r.change(management + "EnableCWMP=false")
		r.quiet(time.Hour)
		featuretest.Expect(t, "the connection has ended", hasLeft(client), true)
		r.must(r.Set(t.Context(), []datamodel.Request{{Change: datamodel.Change{Path: management + "EnableCWMP", Value: "true"}}}))
		r.loginWithin(0)
	})
}

// On virtual time, any wait for the server would show as a later session.
func TestAServerThatStallsDelaysNothing(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.connect()
		r.server.Stall.Store(true)
		began := time.Now()
		r.reboot()
		r.expectJabberID(r.next("1 BOOT"), boxJID)
		r.change("Password=other-s3cret")
		r.expect("Status=Connecting")
		r.change("Password=" + xmppPassword)
		featuretest.Expect(t, "the time that three sessions took", time.Since(began), 0)

		r.server.Stall.Store(false)
		r.loginWithin(30*time.Second + time.Minute)
	})
}

func TestAFloodIsReadSlowlyAndEndsNoConnection(t *testing.T) {
	for name, junk := range map[string]string{
		"small":  strings.Repeat("<message/>", 6000),
		"spaces": strings.Repeat(" ", 6_000_000),
		"large":  strings.Repeat("<message><body>"+strings.Repeat("a", 500_000)+"</body></message>", 12),
		"deep":   strings.Repeat(strings.Repeat("<a>", 70_000)+strings.Repeat("</a>", 70_000), 12),
	} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(t *testing.T, r *rig) {
				client := r.connect()
				began := time.Now()
				sent := make(chan bool)
				go func() { sent <- client.Send(junk) }()
				synctest.Wait()
				r.call()
				featuretest.Expect(t, "the time that a session took", time.Since(began), 0)
				if !<-sent || time.Since(began) < time.Minute {
					t.Errorf("the flood ended after %v", time.Since(began))
				}
				r.wake(client)
			})
		})
	}
}

func TestAnElementWithoutEndEndsTheConnection(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		client := r.connect()
		if client.Send(xmpptest.ConnectionRequest(acsJID, "", "acs", strings.Repeat("a", 2<<20))) {
			t.Error("the box read all of it")
		}
		r.wake(r.loginWithin(time.Minute))
	})
}

func TestTheAgentsStatusSaysWhetherItIsConnectedAndWhyNot(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		expect := func(want ...status.RequestMethod) {
			t.Helper()
			if got := r.Status().ConnectionRequest.Others; !slices.Equal(got, want) {
				t.Errorf("the status has %+v, want %+v", got, want)
			}
		}
		r.connect(&soap.AddObject{ObjectName: table}, set(table+"2.Enable=true"))
		expect(status.RequestMethod{Name: "XMPP", Connected: true, Address: boxJID})

		r.change("Password=wrong-s3cret")
		expect(status.RequestMethod{Name: "XMPP", Address: boxJID, Reason: serverAddress + ": authentication failed: not-authorized"})

		r.change("Enable=false")
		expect()
	})
}
