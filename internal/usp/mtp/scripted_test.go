package mtp_test

import (
	"context"
	"io"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"github.com/stbagent/stbagent/internal/mqtt"
	"github.com/stbagent/stbagent/internal/usp/mtp"
)

// scriptedBroker does what the real one cannot be told to. It refuses filters that begin with "denied".
type scriptedBroker struct {
	accept packets.Properties
	// deaf, if set, stops the broker's reading at the first PUBLISH. Until then it answers no ping.
	deaf bool

	socket  net.Conn
	connect *packets.Connect
	filters []string
}

func (b *scriptedBroker) dial(context.Context, string, string) (net.Conn, error) {
	box, socket := net.Pipe()
	b.socket = socket
	go func() {
		for packet, err := packets.ReadPacket(socket); err == nil; packet, err = packets.ReadPacket(socket) {
			if packet.Type == packets.PUBLISH && b.deaf {
				return
			}
			if answer := b.answer(packet.Content); answer != nil {
				_, _ = answer.WriteTo(socket)
			}
		}
	}()
	return box, nil
}

func (b *scriptedBroker) answer(request packets.Packet) io.WriterTo {
	switch request := request.(type) {
	case *packets.Connect:
		b.connect = request
		return inOnePiece{&packets.Connack{Properties: &b.accept}}
	case *packets.Subscribe:
		reason := byte(packets.SubackGrantedQoS1)
		if strings.HasPrefix(request.Subscriptions[0].Topic, "denied") {
			reason = packets.SubackNotauthorized
		}
		b.filters = append(b.filters, request.Subscriptions[0].Topic)
		return inOnePiece{&packets.Suback{PacketID: request.PacketID, Reasons: []byte{reason}, Properties: &packets.Properties{}}}
	case *packets.Pingreq:
		if !b.deaf {
			return inOnePiece{&packets.Pingresp{}}
		}
	}
	return nil
}

// inOnePiece keeps a packet's empty pieces from blocking on a pipe.
type inOnePiece struct{ packet io.WriterTo }

func (p inOnePiece) WriteTo(to io.Writer) (int64, error) {
	var whole strings.Builder
	_, _ = p.packet.WriteTo(&whole)
	return strings.NewReader(whole.String()).WriteTo(to)
}

func (b *scriptedBroker) publish(t *testing.T, data string, retain bool) {
	_, err := inOnePiece{&packets.Publish{Topic: "agent", Payload: []byte(data), Retain: retain, Properties: &packets.Properties{}}}.WriteTo(b.socket)
	must(t, err)
}

func scripted(topic string) mtp.Server {
	return mtp.Server{Broker: mqtt.Broker{Host: "broker.test", Port: 1883}, Topic: topic, Username: "user", Password: "pw", KeepAlive: time.Minute}
}

func TestTheBrokerChoosesTopics(t *testing.T) {
	for name, c := range map[string]struct {
		configured, information string
		offered, filters        []string
		response, failure       string
	}{
		"configured":           {configured: "own", filters: []string{"own"}, response: "own"},
		"response information": {configured: "own", information: "given", filters: []string{"given", "own"}, response: "given"},
		"offered alone":        {offered: []string{"all/+", "one"}, filters: []string{"all/+", "one"}, response: "one"},
		"offered twice":        {configured: "own", offered: []string{"own"}, filters: []string{"own"}, response: "own"},
		"covered":              {configured: "a/b", offered: []string{"a/c", "a/+", "a/#", "b/+/c"}, filters: []string{"a/#", "b/+/c"}, response: "a/b"},
		"partly refused":       {configured: "own", offered: []string{"denied/#"}, filters: []string{"denied/#", "own"}, response: "own"},
		"refused":              {configured: "denied", filters: []string{"denied"}, failure: `cannot subscribe to "denied"`},
		"none":                 {failure: "no topic"},
	} {
		synctest.Test(t, func(t *testing.T) {
			broker := &scriptedBroker{accept: packets.Properties{ResponseInfo: c.information}}
			for _, filter := range c.offered {
				broker.accept.User = append(broker.accept.User, packets.User{Key: "subscribe-topic", Value: filter})
			}
			conn, err := tryConnect(t, broker.dial, scripted(c.configured))
			synctest.Wait()
			if !slices.Equal(broker.filters, c.filters) {
				t.Errorf("%s: subscribed to %q, want %q", name, broker.filters, c.filters)
			}
			if c.failure != "" {
				expectError(t, err, c.failure)
			} else if err != nil || conn.MQTT.ResponseTopic != c.response {
				t.Errorf("%s: got %+v, %v", name, conn, err)
			}
		})
	}
}

func TestConnectNamesTheEndpoint(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		broker := new(scriptedBroker)
		connect(t, broker.dial, scripted("agent"))
		got := broker.connect
		if got.Properties.User[0] != (packets.User{Key: "usp-endpoint-id", Value: "os::00AB12-a%2Fb"}) || *got.Properties.RequestResponseInfo != 1 ||
			got.Username != "user" || string(got.Password) != "pw" || got.KeepAlive != 60 || got.ClientID != "" || !got.CleanStart {
			t.Errorf("got %v", got)
		}
	})
}

func TestEachKeepAliveIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var answers atomic.Int32
		dialer := mtp.Dialer{Dial: new(scriptedBroker).dial, PingAnswered: func() { answers.Add(1) }}
		conn, err := dialer.Connect(t.Context(), scripted("agent"))
		must(t, err)
		defer conn.Abort(nil)
		time.Sleep(time.Hour)
		if got := answers.Load(); got < 59 || got > 61 {
			t.Errorf("%d pings in an hour", got)
		}
	})
}

func TestABrokerThatBreaksTheRules(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		broker := new(scriptedBroker)
		conn := connect(t, broker.dial, scripted("agent"))
		broker.publish(t, "retained", true)
		broker.publish(t, "new", false)
		expectRecord(t, conn, "new", "")

		_, _ = broker.socket.Write([]byte("\x30\xff\xff\xff\x7f")) // It claims 256 MB.
		_, err := conn.Receive(t.Context())
		expectError(t, err, "oversized")
	})
}

// awaitFirstPing keeps its answer from waiting for the pipe's mutex, which would stop virtual time.
func awaitFirstPing() { synctest.Wait() }

func TestABurstBeyondTheBacklogLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		broker := new(scriptedBroker)
		conn := connect(t, broker.dial, scripted("agent"))
		awaitFirstPing()
		const count = 2000
		record := strings.Repeat("x", 1000)
		go func() {
			for range count {
				broker.publish(t, record, false)
			}
		}()
		for range count {
			time.Sleep(time.Millisecond)
			if dropped := conn.Dropped(); dropped > 0 {
				t.Fatalf("%d records were dropped", dropped)
			}
			expectRecord(t, conn, record, "")
		}
	})
}

func TestAFloodIsDroppedAndTheConnectionLasts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		broker := new(scriptedBroker)
		conn := connect(t, broker.dial, scripted("agent"))
		awaitFirstPing()
		const count, size = 2000, 1000
		for range count {
			broker.publish(t, strings.Repeat("x", size), false)
		}
		time.Sleep(time.Hour)
		kept := count - conn.Dropped()
		if kept == 0 || kept*size > maxRecord {
			t.Fatalf("%d records are held", kept)
		}
		for range kept {
			expectRecord(t, conn, strings.Repeat("x", size), "")
		}
		broker.publish(t, "later", false)
		expectRecord(t, conn, "later", "")
	})
}

// keptAlive is a socket that the kernel tests, as one that Go has dialled.
type keptAlive struct {
	net.Conn
	isOn bool
}

func (k *keptAlive) SetKeepAlive(on bool) error {
	k.isOn = on
	return nil
}

func TestTheKernelTestsAConnectionOnlyIfNoPingDoes(t *testing.T) {
	for _, seconds := range []uint16{0, 30} {
		synctest.Test(t, func(t *testing.T) {
			broker := &scriptedBroker{accept: packets.Properties{ServerKeepAlive: &seconds}}
			socket := &keptAlive{isOn: true}
			dial := func(ctx context.Context, network, address string) (_ net.Conn, err error) {
				socket.Conn, err = broker.dial(ctx, network, address)
				return socket, err
			}
			connect(t, dial, scripted("agent"))
			if socket.isOn != (seconds == 0) {
				t.Errorf("with the broker's keep-alive of %d s, the kernel's is %t", seconds, socket.isOn)
			}
		})
	}
}

func TestADeadBrokerIsNoticed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn, began := connect(t, (&scriptedBroker{deaf: true}).dial, scripted("agent")), time.Now()
		_, err := conn.Receive(t.Context())
		expectError(t, err, "PINGRESP")
		if waited := time.Since(began); waited > 2*time.Minute {
			t.Errorf("it took %v", waited)
		}

		conn = connect(t, (&scriptedBroker{deaf: true}).dial, scripted("agent"))
		send(t, conn, "the last that is read", "t")
		expectError(t, conn.Send(t.Context(), mtp.Record{Data: []byte("x"), Topic: "t"}), "does not answer")
		<-conn.Done()
		expectError(t, conn.Err(), "does not answer")
	})
}
