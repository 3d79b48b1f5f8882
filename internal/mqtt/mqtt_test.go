package mqtt

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eclipse/paho.golang/packets"
)

func TestBrokerURLs(t *testing.T) {
	for text, want := range map[string]string{
		"mqtt://A.test": "mqtt://a.test:1883", "mqtts://a.test/": "mqtts://a.test:8883", "mqtt://[2001:db8::1]:1": "mqtt://[2001:db8::1]:1",
		"a.test:1883": "", "http://a.test": "", "mqtt://": "", "mqtt://a.test:0": "", "mqtt://a.test:65536": "", "mqtt://a.test/x": "",
		"mqtt://user:secret@a.test": "",
	} {
		var b Broker
		err := b.UnmarshalText([]byte(text))
		if (err != nil) != (want == "") || err == nil && b.String() != want || err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, %v", text, b, err)
		}
	}
}

func TestHomesAreEvenAndStayPut(t *testing.T) {
	a, b, c := Broker{Host: "a", Port: 1}, Broker{Host: "b", Port: 1}, Broker{Host: "c", Port: 1}
	homes := map[Broker]int{}
	for i := range 3000 {
		box := fmt.Sprint("00AB12-", i)
		chosen := Choose([]Broker{a, b, c}, box)
		homes[chosen[0]]++
		if chosen[0] == chosen[1] || !slices.Equal(chosen, Choose([]Broker{c, a, b}, box)) {
			t.Fatalf("%s has %v", box, chosen)
		}
		if want := slices.DeleteFunc(chosen, func(x Broker) bool { return x == c })[0]; Choose([]Broker{a, b}, box)[0] != want {
			t.Fatalf("%s leaves %v when another broker goes", box, want)
		}
	}
	if min(homes[a], homes[b], homes[c]) < 900 {
		t.Errorf("homes: %v", homes)
	}
}

func FuzzNames(f *testing.F) {
	f.Add("00AB12-a/+#\x00 \xff%2F")
	f.Add("mqtts://[::1%25x]:1")
	f.Fuzz(func(t *testing.T, text string) {
		id := BoxID(text)
		if back, _ := url.PathUnescape(id); back != text || strings.ContainsAny(id, "/+#\x00 ") {
			t.Errorf("%q became %q", text, id)
		}
		var b Broker
		if b.UnmarshalText([]byte(text)) == nil && (b.Host == "" || b.Port == 0) {
			t.Errorf("%q became %+v", text, b)
		}
	})
}

type replay struct {
	net.Conn
	io.Reader
}

func (r replay) Read(into []byte) (int, error) { return r.Reader.Read(into) }

func (replay) Write(data []byte) (int, error) { return len(data), nil }

func samplePackets() []byte {
	var stream bytes.Buffer
	_, _ = (&packets.Publish{Topic: "stb/x/g", Payload: bytes.Repeat([]byte("p"), 20000), Properties: &packets.Properties{
		MessageExpiry: new(messageExpiry - 90), User: []packets.User{{Key: "boot", Value: "3"}, {Key: "seq", Value: "4"}, {Key: "reason", Value: "r"}},
	}}).WriteTo(&stream)
	_, _ = (&packets.Pingresp{}).WriteTo(&stream)
	return stream.Bytes()
}

func TestMessagesAreDeliveredBeforeWhatFollowsThem(t *testing.T) {
	var got Message
	packet, err := packets.ReadPacket(&packetConn{Conn: replay{Reader: bytes.NewReader(samplePackets())}, session: statusSession(nil, 0, func(m Message) { got = m })})
	if err != nil || packet.Type != packets.PINGRESP {
		t.Fatal(packet, err)
	}
	if got.Box != "x" || got.Group != "g" || len(got.Payload) != 20000 || got.Stamp != (Stamp{3, 4}) || got.Reason != "r" || got.Age != 90*time.Second {
		t.Errorf("got %+.20v", got)
	}
}

func TestAShortPayloadDoesNotHoldItsFrame(t *testing.T) {
	var stream bytes.Buffer
	_, _ = (&packets.Publish{Topic: "t", QoS: 1, PacketID: 7, Payload: []byte("p"), Properties: &packets.Properties{CorrelationData: make([]byte, 60000)}}).WriteTo(&stream)
	message, err := decodePublish(stream.Bytes())
	clear(stream.Bytes())
	if err != nil || message.PacketID != 7 || string(message.Payload) != "p" {
		t.Errorf("got %.50v, %v", message, err)
	}
}

func FuzzPacketConn(f *testing.F) {
	f.Add([]byte("\x32\x07\x00\x01t\x00\x07\x00p")) // QoS 1
	f.Add(bytes.Replace(samplePackets(), []byte("stb"), []byte("xyz"), 1)[:200])
	f.Add([]byte("\x30\xff\xff\xff\x7f"))
	f.Add([]byte("\x30\x0b\x00\x07stb/x/g\x00p\x20\x07\x00\x00\x04\x15\x00\x01x\x90\x04\x00\x01\x00\x00"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		if frame, _ := readFrame(bytes.NewReader(stream), MaxPacket); len(frame) > MaxPacket+4 {
			t.Fatalf("%d bytes were allocated", len(frame))
		}
		w := &packetConn{Conn: replay{Reader: bytes.NewReader(stream)}, session: statusSession(nil, 0, func(Message) {}), writing: make(chan struct{}, 1)}
		for err := error(nil); err == nil; {
			_, err = packets.ReadPacket(w)
		}
	})
}
