package connection_test

import (
	"context"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stbagent/stbagent/agent/internal/featuretest"
	"github.com/stbagent/stbagent/agent/usp/connection"
	"github.com/stbagent/stbagent/internal/testkit/brokertest"
	"github.com/stbagent/stbagent/internal/usp/mtp"
	"github.com/stbagent/stbagent/jitter"
)

// subscriber is a controller on a real broker.
type subscriber struct {
	*mtp.Conn
	t *testing.T
}

func subscribe(t *testing.T, brokers brokertest.Cluster, topic string) subscriber {
	dialer := mtp.Dialer{Dial: brokers.Dial, EndpointID: "self::" + topic, Limits: mtp.Limits{MaxRecord: maxRecord}}
	conn, err := dialer.Connect(t.Context(), mtp.Server{Broker: brokers[0].Broker, Topic: topic + "/answers", Filter: topic + "/#"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Abort(nil) })
	return subscriber{conn, t}
}

func (s subscriber) expect(want string) {
	s.t.Helper()
	record, err := s.Receive(s.t.Context())
	if got := describe(record.Data); err != nil || got != want || record.Topic != "agent" {
		s.t.Fatalf("got %q with the Response Topic %q, want %q: %v", got, record.Topic, want, err)
	}
}

func brokerTarget(brokers brokertest.Cluster) connection.Target {
	return connection.Target{
		Name: "one", Controllers: []connection.Controller{{ID: "self::a", Topic: "a"}, {ID: "self::b", Topic: "b"}},
		Server: mtp.Server{Broker: brokers[0].Broker, Topic: "agent", KeepAlive: time.Minute},
		Retry:  jitter.Retry{MinimumWait: 10 * time.Millisecond, Multiplier: 1000},
	}
}

func TestTwoControllersOnOneBroker(t *testing.T) {
	brokers := brokertest.ForTest(t, 1, brokertest.Open)
	controllers := map[string]subscriber{"a": subscribe(t, brokers, "a"), "b": subscribe(t, brokers, "b")}
	b := newBox(t, "SN1", brokers.Dial)
	b.start(brokerTarget(brokers))
	<-b.connected
	for name, controller := range controllers {
		controller.expect("os::SN1 to self::" + name + ": *wire.MQTTConnect&{1 agent}")
		featuretest.Expect(t, "Send", controller.Send(t.Context(), mtp.Record{Data: []byte("request " + name), Topic: "agent"}), nil)
		controller.expect("request " + name)
		featuretest.Expect(t, "Send", b.Send(t.Context(), "self::"+name, []byte("notify "+name)), nil)
		controller.expect("notify " + name)
	}
	b.Apply(t.Context(), nil)
	for name, controller := range controllers {
		controller.expect("os::SN1 to self::" + name + ": *wire.Disconnect&{the connection was disabled 0}")
	}
}

func TestAnAssignedClientIDIsKeptWithOneFlashWrite(t *testing.T) {
	brokers := brokertest.ForTest(t, 1, brokertest.Open)
	b := newBox(t, "SN1", brokers.Dial)
	nextID := func() string {
		<-b.connected
		return b.Status("one").ClientID
	}
	b.start(brokerTarget(brokers))
	assigned := nextID()
	if assigned == "" {
		t.Fatal("there is no client ID")
	}
	brokers[0].Stop()
	featuretest.Expect(t, "Start", brokers[0].Start(), nil)
	featuretest.Expect(t, "after the broker's restart", nextID(), assigned)

	b.Close()
	b.Sim.Reboot()
	b.start(brokerTarget(brokers))
	featuretest.Expect(t, "after a reboot", nextID(), assigned)
	featuretest.Expect(t, "flash writes", b.FlashWrites.Load(), 1)

	b.Close()
	b.Serial = "SN2"
	b.start(brokerTarget(brokers))
	if nextID() == assigned {
		t.Error("a box with a copy of the state has the same client ID")
	}
}

func TestAClientIDThatIsNotTakenBackIsReplaced(t *testing.T) {
	t.Run("not valid", func(t *testing.T) { expectNewClientID(t, 0x85) })
	t.Run("not authorized", func(t *testing.T) { expectNewClientID(t, 0x87) })
}

func expectNewClientID(t *testing.T, reasonCode byte) {
	brokers := brokertest.ForTest(t, 1, brokertest.Open)
	var dials atomic.Int32
	b := newBox(t, "SN1", func(ctx context.Context, network, address string) (net.Conn, error) {
		if dials.Add(1) != 2 {
			return brokers.Dial(ctx, network, address)
		}
		box, broker := net.Pipe()
		go func() {
			_, _ = broker.Read(make([]byte, 1024))
			_, _ = broker.Write([]byte{0x20, 3, 0, reasonCode, 0}) // CONNACK
		}()
		return box, nil
	})
	b.start(brokerTarget(brokers))
	<-b.connected
	first := b.Status("one").ClientID
	b.Reconnect()
	<-b.connected
	if second := b.Status("one").ClientID; second == first || second == "" {
		t.Errorf("the client ID is %q after %q", second, first)
	}
	featuretest.Expect(t, "flash writes", b.FlashWrites.Load(), 1)
}
