package xmpp_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/internal/featuretest"
	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/digest"
)

func TestUnusedItIsAnnouncedAndIdle(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.start()
		if _, listed := r.next("0 BOOTSTRAP", "1 BOOT").Value(jabberID); listed {
			t.Error("an empty Jabber ID is in the Inform")
		}
		r.expect(management + "SupportedConnReqMethods=HTTP,STUN,XMPP")
		idle := featuretest.Goroutines()
		r.call(&soap.AddObject{ObjectName: table}, set("Enable=true", "Username=box", "Password="+xmppPassword, "Domain="+domain))
		r.expect("Status=Dormant")
		r.quiet(time.Hour)
		r.change(reference + "=" + row)
		r.login()
		r.next("4 VALUE CHANGE")
		r.change("Enable=false")
		r.expectJabberID(r.next("4 VALUE CHANGE"), "")
		r.expect("Status=Disabled", "JabberID=", "TLSEstablished=false")
		featuretest.Expect(t, "goroutines", featuretest.Goroutines(), idle)
	})
}

func TestARequestOpensASession(t *testing.T) {
	virtual(t, func(_ *testing.T, r *rig) {
		client := r.connect()
		r.expect("Status=Enabled", "TLSEstablished=true", "JabberID="+boxJID, "Password=")
		r.expectJabberID(r.wake(client), boxJID)
		r.ask(client, request(acsJID, "acs", "wrong"))
		client.Send("<message type='error'/>")
		r.expect("Stats.ReceivedMessages=4", "Stats.ReceivedErrorMessages=1", "Stats.TransmittedMessages=3", "Stats.TransmittedErrorMessages=1")
	})
}

func TestRefusedRequestsOpenNoSession(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		client := r.connect(set(management + "ConnReqAllowedJabberIDs=ACS@example.net, second@example.net/a%2Cb"))
		good := request(acsJID, "acs", wakePassword)
		for stanza, want := range map[string]string{
			request(acsJID, "acs", "wrong"):                             "not-authorized",
			request(acsJID, "acs", ""):                                  "not-authorized",
			request(acsJID, "other", wakePassword):                      "not-authorized",
			request("acs@example.net.test/a", "acs", wakePassword):      "not-authorized",
			request("x@y.test/acs@example.net", "acs", wakePassword):    "not-authorized",
			request("second@example.net/A,B", "acs", wakePassword):      "not-authorized",
			request("", "acs", wakePassword):                            "not-authorized",
			strings.Replace(good, "'get'", "'set'", 1):                  "bad-request",
			strings.ReplaceAll(good, "password>", "word>"):              "bad-request",
			strings.Replace(good, "1-0", "2-0", 1):                      "service-unavailable",
			"<iq type='get' id='cr'/>":                                  "bad-request",
			"<iq type='get' id='cr'><ping xmlns='urn:xmpp:ping'/></iq>": "result",
		} {
			featuretest.Expect(t, stanza, r.ask(client, stanza), want)
		}
		client.Send(strings.ReplaceAll(good, "iq", "message") + strings.Replace(good, "'get'", "'result'", 1))
		r.quiet(time.Minute)
		featuretest.Expect(t, "answers to what is no request", len(client.Stanzas), 0)

		r.wake(client)
		featuretest.Expect(t, "a full address", r.ask(client, request("second@example.net/a,b", "acs", wakePassword)), "result")
		r.next("6 CONNECTION REQUEST")

		r.change(management + "ConnectionRequestPassword=")
		featuretest.Expect(t, "without a password", r.ask(client, request(acsJID, "acs", "")), "not-authorized")
	})
}

func TestTheAnswerKeepsTheSendersTextAsText(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		client := r.connect()
		client.Send(`<iq type='get' id="'/>&lt;a&amp;" from="a@b/'>"><other xmlns='x'/></iq>`)
		answer := <-client.Stanzas
		featuretest.Expect(t, "id and addressee", answer.ID+" "+answer.To, "'/><a& a@b/'>")
	})
}

func TestTheRateLimitIsSharedWithHTTP(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.config.ConnectionRequests.ConnectionRequest.MaxPerMinute = 1
		client := r.connect()
		url, _ := r.wake(client).Value(management + "ConnectionRequestURL")
		featuretest.Expect(t, "the second request", r.ask(client, request(acsJID, "acs", wakePassword)), "service-unavailable")

		path := url[strings.LastIndexByte(url, '/'):]
		get := func(authorization string) *http.Response {
			transport := http.Transport{DialContext: r.network.Dial, DisableKeepAlives: true}
			request, err := http.NewRequest(http.MethodGet, "http://:7547"+path, nil)
			r.must(err)
			request.Header.Set("Authorization", authorization)
			response, err := transport.RoundTrip(request)
			r.must(err)
			response.Body.Close()
			return response
		}
		login, err := digest.Choose(get("").Header.Values("WWW-Authenticate"), digest.Credentials{Username: "acs", Password: wakePassword}) //nolint:bodyclose // get closes it.
		r.must(err)
		featuretest.Expect(t, "over HTTP", get(login.Header(http.MethodGet, path)).StatusCode, http.StatusServiceUnavailable) //nolint:bodyclose // get closes it.
		r.quiet(time.Minute)
		r.wake(client)
	})
}

func TestBadSettingsAreRefused(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.connect(&soap.AddObject{ObjectName: row + "Server."})
		for _, setting := range []string{
			reference + "=" + table + "2", reference + "=Device.DeviceInfo.", "Username=box@example.net", "Domain=example.net:5222",
			"Domain=bücher.test", "Server.1.ServerAddress=a b", "ServerConnectAlgorithm=WebSocket", "KeepAliveInterval=-2",
			management + "ConnReqAllowedJabberIDs=a@b,", management + "ConnReqAllowedJabberIDs=" + strings.Repeat("a@b,", 32) + "a@b",
			management + "ConnReqAllowedJabberIDs=" + strings.Repeat("a", 257),
		} {
			fault, _ := r.call(set(setting)).Replies[0].(*soap.Fault)
			if fault == nil || fault.Parameters[0].Code != 9007 {
				t.Errorf("%s: got %+v", setting, fault)
			}
		}
	})
}

func TestOneRequestCanCreateTheRowAndReferToIt(t *testing.T) {
	virtual(t, func(_ *testing.T, r *rig) {
		const named = table + "[wake]."
		r.acs.Queue(set(management+"InstanceMode=InstanceAlias", management+"AutoCreateInstances=true"))
		r.start()
		r.expectNoFault(r.next("0 BOOTSTRAP", "1 BOOT"))
		r.change(reference+"="+table+"[wake]", named+"Enable=true", named+"Username=box", named+"Password="+xmppPassword, named+"Domain="+domain)
		r.loginWithin(0)
	})
}

func TestTheControlGroupCannotSeeOrMoveTheConnection(t *testing.T) {
	for _, path := range []string{row + "Domain", row + "Server.1.ServerAddress", table, jabberID, management + "ConnReqAllowedJabberIDs"} {
		for _, action := range []datamodel.Action{datamodel.Read, datamodel.Write} {
			if datamodel.ControlGroup.Permit(action, path) == nil {
				t.Errorf("action %d on %s is permitted", action, path)
			}
		}
	}
}

func TestTheBackupHoldsNoPassword(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.connect()
		values := r.Model().Export(t.Context()).Values
		featuretest.Expect(t, "user name and password", values[row+"Username"]+" "+values[row+"Password"], "box ")
	})
}

func TestDeletingTheRowEmptiesTheReferenceAtOnce(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.connect(&soap.AddObject{ObjectName: table})
		read := &soap.GetParameterValues{ParameterNames: []string{reference}}
		session := r.call(&soap.DeleteObject{ObjectName: table + "2."}, read)
		featuretest.Expect(t, "after another row has gone", firstValue(session.Replies[1]), table+"1")

		r.acs.Queue(&soap.DeleteObject{ObjectName: row}, read)
		r.must(r.Inform())
		featuretest.Expect(t, "after its own row has gone", firstValue(r.acs.Next(t).Replies[1]), "")
	})
}

func firstValue(reply soap.Message) string {
	return reply.(*soap.GetParameterValuesResponse).ParameterList[0].Value
}
