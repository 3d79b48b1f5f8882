package mtp_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"github.com/stbagent/stbagent/internal/mqtt"
	"github.com/stbagent/stbagent/internal/testkit/brokertest"
	"github.com/stbagent/stbagent/internal/testkit/xmpptest"
	"github.com/stbagent/stbagent/internal/trust"
	"github.com/stbagent/stbagent/internal/usp/mtp"
	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/sim"
)

const maxRecord = 64 << 10

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func tryConnect(t *testing.T, dial platform.DialFunc, server mtp.Server) (*mtp.Conn, error) {
	conn, err := mtp.Dialer{Dial: dial, EndpointID: "os::00AB12-a%2Fb", Limits: mtp.Limits{MaxRecord: maxRecord}}.Connect(t.Context(), server)
	if err == nil {
		t.Cleanup(func() { conn.Abort(nil) })
	}
	return conn, err
}

func connect(t *testing.T, dial platform.DialFunc, server mtp.Server) *mtp.Conn {
	t.Helper()
	conn, err := tryConnect(t, dial, server)
	must(t, err)
	return conn
}

func expectRecord(t *testing.T, conn *mtp.Conn, data, topic string) {
	t.Helper()
	record, err := conn.Receive(t.Context())
	if err != nil || string(record.Data) != data || record.Topic != topic {
		t.Fatalf("got %.20q with the topic %q, want %.20q with %q: %v", record.Data, record.Topic, data, topic, err)
	}
}

func send(t *testing.T, conn *mtp.Conn, data, topic string) {
	t.Helper()
	must(t, conn.Send(t.Context(), mtp.Record{Data: []byte(data), Topic: topic}))
}

func TestARequestIsAnsweredThroughARealBroker(t *testing.T) {
	for _, c := range []struct {
		qos     byte
		setting string
	}{{0, ""}, {1, ""}, {1, "max_qos 0"}, {0, "retain_available false"}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			brokers := brokertest.ForTest(t, 1, brokertest.Open+"\n"+c.setting)
			agent := connect(t, brokers.Dial, mtp.Server{Broker: brokers[0].Broker, Topic: "agent", QoS: c.qos})
			controller := connect(t, brokers.Dial, mtp.Server{Broker: brokers[0].Broker, Topic: "ctl/own", Filter: "ctl/#", QoS: c.qos})
			for i := range 50 { // That is more than the broker sends without an acknowledgement.
				send(t, controller, fmt.Sprint("request", i), "agent")
				expectRecord(t, agent, fmt.Sprint("request", i), "ctl/own")
				send(t, agent, fmt.Sprint("answer", i), "ctl/own")
				expectRecord(t, controller, fmt.Sprint("answer", i), "agent")
			}
			must(t, agent.Probe(t.Context()))
		})
	}
}

func TestOnlyNewRecordsOfOthersWithinTheLimitArrive(t *testing.T) {
	brokers := brokertest.ForTest(t, 1, brokertest.Open)
	dialer := mqtt.Dialer{Dial: brokers.Dial}
	other, err := dialer.Open(t.Context(), brokers[0].Broker, mqtt.Session{MaxPacket: 1000, Receive: func(*packets.Publish) {}, Prepare: func(*paho.Connect) {}})
	must(t, err)
	defer other.Abort()
	publish := func(data, contentType string, retain bool) {
		must(t, other.Send(t.Context(), &paho.Publish{
			Topic: "agent", Payload: []byte(data), QoS: 1, Retain: retain, Properties: &paho.PublishProperties{ContentType: contentType},
		}))
	}
	server := mtp.Server{Broker: brokers[0].Broker, Topic: "agent", ClientID: "box", QoS: 1}
	agent := connect(t, brokers.Dial, server)
	publish("reboot", "usp.msg", true)
	expectRecord(t, agent, "reboot", "")
	agent.Abort(nil)
	publish("sent while the box was away", "usp.msg", false)

	agent = connect(t, brokers.Dial, server)
	send(t, agent, "the box's own", "agent")
	publish("of another kind", "text/plain", false)
	publish(strings.Repeat("x", maxRecord+1), "usp.msg", false)
	publish(strings.Repeat("x", 40*maxRecord), "usp.msg", false)
	for _, contentType := range []string{"", "usp.msg", "application/vnd.bbf.usp.msg"} {
		publish(strings.Repeat("y", maxRecord), contentType, false)
		expectRecord(t, agent, strings.Repeat("y", maxRecord), "")
	}
}

func TestARecordThatCannotBeSentLeavesTheConnectionUp(t *testing.T) {
	brokers := brokertest.ForTest(t, 1, brokertest.Open+"\nmax_packet_size 500")
	agent := connect(t, brokers.Dial, mtp.Server{Broker: brokers[0].Broker, Topic: "agent"})
	if err := agent.Send(t.Context(), mtp.Record{Data: bytes.Repeat([]byte("x"), 500), Topic: "t"}); !errors.Is(err, mtp.ErrTooLarge) {
		t.Error(err)
	}
	for _, topic := range []string{"", "a/#", "a/+/b", "a\x00", "\xff"} {
		expectError(t, agent.Send(t.Context(), mtp.Record{Data: []byte("x"), Topic: topic}), "cannot publish")
	}
	agent.Reject()
	must(t, agent.Probe(t.Context()))
}

func TestTheEndOfARealBrokerIsReported(t *testing.T) {
	brokers := brokertest.ForTest(t, 1, brokertest.Open)
	agent := connect(t, brokers.Dial, mtp.Server{Broker: brokers[0].Broker, Topic: "agent"})
	brokers[0].Stop()
	_, err := agent.Receive(t.Context())
	if err == nil || !errors.Is(agent.Send(t.Context(), mtp.Record{Data: []byte("x"), Topic: "t"}), err) {
		t.Errorf("got %v, which Send must give too", err)
	}
}

// tlsCases calls try with a client's trust and a host name, for a server that has the
// certificate own, for usp.test, and demands the client's certificate box.
func tlsCases(t *testing.T, own, box xmpptest.Certificate, try func(policy *trust.Trust, host string) error) {
	stranger := xmpptest.NewCertificate(t, "usp.test")
	unset, late := sim.New("SN1"), sim.New("SN1")
	unset.SetClock(time.Unix(0, 0), false)
	late.SetClock(time.Now().AddDate(200, 0, 0), true)
	for name, c := range map[string]struct {
		options    trust.Options
		host, want string
	}{
		"right":                  {trust.Options{CA: own.Public, Certificate: box.Public, Key: box.Key}, "usp.test", ""},
		"a clock that is unset":  {trust.Options{CA: own.Public, Certificate: box.Public, Key: box.Key, Clock: unset}, "usp.test", ""},
		"expired":                {trust.Options{CA: own.Public, Certificate: box.Public, Key: box.Key, Clock: late}, "usp.test", "expired"},
		"another authority":      {trust.Options{CA: stranger.Public, Certificate: box.Public, Key: box.Key}, "usp.test", "unknown authority"},
		"another name":           {trust.Options{CA: own.Public, Certificate: box.Public, Key: box.Key}, "other.test", "not other.test"},
		"no certificate to show": {trust.Options{CA: own.Public}, "usp.test", " "},
	} {
		policy, err := trust.New(c.options)
		must(t, err)
		if err := try(policy, c.host); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestARealBrokerIsVerified(t *testing.T) {
	own, box := xmpptest.NewCertificate(t, "usp.test"), xmpptest.NewCertificate(t, "box")
	settings := brokertest.Open + "\nrequire_certificate true"
	for key, content := range map[string][]byte{"certfile": own.Public, "keyfile": own.Key, "cafile": box.Public} {
		path := filepath.Join(t.TempDir(), key)
		must(t, os.WriteFile(path, content, 0o600))
		settings += "\n" + key + " " + path
	}
	brokers := brokertest.ForTest(t, 1, settings)
	tlsCases(t, own, box, func(policy *trust.Trust, host string) error {
		brokers[0].Broker = mqtt.Broker{Host: host, Port: 8883, TLS: true}
		_, err := tryConnect(t, brokers.Dial, mtp.Server{Broker: brokers[0].Broker, Topic: "agent", Trust: policy})
		return err
	})
}
