package e2e

import (
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/internal/testkit/brokertest"
	"github.com/stbagent/stbagent/internal/trust"
	"github.com/stbagent/stbagent/internal/usp/mtp"
	"github.com/stbagent/stbagent/internal/usp/wire"
	"github.com/stbagent/stbagent/lab/usptest"
)

func TestUSPOnlyBoxReachesItsControllerThroughAProxyWithTLSAndALogin(t *testing.T) {
	needFeatures(t, "usp")
	const password, code = "turbot", "Device.DeviceInfo.ProvisioningCode"
	c := usptest.New(t, usptest.ID)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name, given, _ := r.BasicAuth(); name != "box" || given != password {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		c.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	proxy := startTinyproxy(t)

	section := fmt.Sprintf("usp: {proxy: %q, controllers: [{id: %q, websocket: 'wss://%s/usp', username: box, password: %s, ca_file: $DIR/ca.pem}]}",
		proxy.url(), usptest.ID, server.Listener.Addr(), password)
	b := newBox(t, "", section)
	if text, err := b.cli("check"); err == nil || !strings.Contains(text, "usp.controllers[0].ca_file") {
		t.Errorf("check without the CA's file: %v\n%s", err, text)
	}
	writeFile(t, b.path("ca.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	b.start()
	if id := c.NextConnect(t).FromID; id != "os::00AB12-"+boxSerial {
		t.Errorf("the box is %s", id)
	}
	c.Set(t, code+"=by USP")
	b.awaitLog("by=usp:"+usptest.ID+" paths="+code, 1)
	if got := b.mustCLI("get", code); !strings.Contains(got, "by USP") {
		t.Errorf("the box's software reads %s", got)
	}
	status := b.mustCLI("status")
	if !strings.Contains(status, usptest.ID+" at wss://"+server.Listener.Addr().String()+", connected") || strings.Contains(status, "session") {
		t.Errorf("status:\n%s", status)
	}
	checked, _ := b.cli("check") // It objects to a state_dir in memory.
	if all := fmt.Sprint(c.Get(t, "Device."), checked, &b.log); strings.Contains(all, password) || strings.Contains(all, proxyPassword) {
		t.Errorf("a password shows in:\n%s", all)
	}
	if !strings.Contains(proxy.log.String(), "CONNECT "+server.Listener.Addr().String()) {
		t.Error("the proxy was not used")
	}
	b.stop()
}

func TestUSPControllersShareABrokerThatLimitsTheAnswers(t *testing.T) {
	needFeatures(t, "usp")
	brokers := brokertest.ForTest(t, 1, brokertest.Open+"\nmax_packet_size 4000")
	var controllers []*usptest.Controller
	var entries []string
	for _, name := range []string{"first", "second"} {
		c := usptest.New(t, "self::"+name)
		server := mtp.Server{Topic: "usp/" + name}
		must(t, server.Broker.UnmarshalText([]byte("mqtt://"+brokers[0].Address())))
		must(t, c.Bench.Attach(t.Context(), new(net.Dialer).DialContext, server))
		controllers = append(controllers, c)
		entries = append(entries, fmt.Sprintf("{id: 'self::%s', mqtt: %q, topic: %s}", name, server.Broker, server.Topic))
	}
	b := newBox(t, "", "usp: {controllers: ["+strings.Join(entries, ", ")+"]}")
	b.start()
	for _, c := range controllers {
		if topic := c.NextConnect(t).Body.(*wire.MQTTConnect).SubscribedTopic; topic != "usp/agent/os::00AB12-"+boxSerial {
			t.Errorf("the box listens to %s", topic)
		}
		if _, refusal := c.Try(t, &wire.Get{Paths: []string{"Device."}}); refusal == nil || refusal.Code != wire.ResourcesExceeded {
			t.Errorf("a Get of the whole tree: %v", refusal)
		}
		if got := c.Get(t, "Device.MQTT.Client.*.Status"); fmt.Sprint(got) != "map[Device.MQTT.Client.1.Status:Connected]" {
			t.Errorf("the clients are %v", got)
		}
	}

	// MQTT fixes the keep-alive when it connects, so the box must answer first and then connect again.
	controllers[1].Set(t, "Device.MQTT.Client.1.KeepAliveTime=90")
	controllers[0].NextDisconnect(t)
	controllers[0].NextConnect(t)
}

func TestUSPCommandsAndNotificationsPassABroker(t *testing.T) {
	needFeatures(t, "usp")
	const code = "Device.DeviceInfo.ProvisioningCode"
	server := mtp.Server{Topic: "usp/controller"}
	must(t, server.Broker.UnmarshalText([]byte("mqtt://"+brokertest.ForTest(t, 1, brokertest.Open)[0].Address())))
	c := usptest.New(t, usptest.ID)
	must(t, c.Bench.Attach(t.Context(), new(net.Dialer).DialContext, server))
	b := newBox(t, "", fmt.Sprintf("usp: {controllers: [{id: %q, mqtt: %q, topic: %s}]}", usptest.ID, server.Broker, server.Topic))
	b.start()
	greet(t, c)
	usptest.Next[*wire.OnBoardRequest](t, c)
	c.Subscribe(t, "code", "ValueChange", code)
	c.Subscribe(t, "timer", "OperationComplete", "Device.ScheduleTimer()")
	c.Subscribe(t, "boot", "Event", "Device.Boot!", "Persistent=true")

	b.mustCLI("set", code+"=by the box")
	expectValueChange(t, c, code, "by the box")
	c.Operate(t, "Device.ScheduleTimer()", "alarm", "DelaySeconds=1")
	if done := usptest.Next[*wire.OperationComplete](t, c); done.CommandKey != "alarm" || done.Failure != nil {
		t.Errorf("the timer ended with %+v", done)
	}
	b.reboot()
	greet(t, c)
	if event := usptest.Next[*wire.Event](t, c); event.Name != "Boot!" {
		t.Errorf("the event is %+v", event)
	}
}

func TestUSPBoxAndBrokerVerifyEachOther(t *testing.T) {
	needFeatures(t, "usp")
	b := newBox(t, "")
	b.makeCertificates("broker", "client")
	brokers := brokertest.ForTest(t, 1, fmt.Sprintf("require_certificate true\nuse_identity_as_username true\ncafile %s\ncertfile %s\nkeyfile %s",
		b.path("client.pem"), b.path("broker.pem"), b.path("broker.key")))
	policy, err := trust.Load(trust.Files{CA: b.path("broker.pem"), Certificate: b.path("client.pem"), Key: b.path("client.key")}, trust.Options{})
	must(t, err)
	server := mtp.Server{Topic: "usp/controller", Trust: policy}
	must(t, server.Broker.UnmarshalText([]byte("mqtts://"+brokers[0].Address())))
	c := usptest.New(t, usptest.ID)
	must(t, c.Bench.Attach(t.Context(), new(net.Dialer).DialContext, server))
	startWith := func(files string) {
		b.configure("", fmt.Sprintf("usp: {controllers: [{id: %q, mqtt: %q, topic: %s, %s}]}", usptest.ID, server.Broker, server.Topic, files))
		b.start()
	}

	const identity = "cert_file: $DIR/client.pem, key_file: $DIR/client.key"
	for i, wrong := range []string{"ca_file: $DIR/broker.pem", "ca_file: $DIR/client.pem, " + identity} {
		startWith(wrong)
		b.awaitLog("cannot connect for USP", i+1)
		b.stop()
	}
	startWith("ca_file: $DIR/broker.pem, " + identity)
	c.NextConnect(t)
	const client = "Device.MQTT.Client.1."
	if got := c.Get(t, client); got[client+"TransportProtocol"] != "TLS" || got[client+"Subscription.1.Topic"] != "usp/agent/os::00AB12-"+boxSerial {
		t.Errorf("the client is %v", got)
	}
}
