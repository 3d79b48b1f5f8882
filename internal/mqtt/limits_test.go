package mqtt_test

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/internal/mqtt"
	"github.com/stbagent/stbagent/internal/testkit/brokertest"
)

func message(group string, size int) mqtt.Message {
	return mqtt.Message{Box: "box", Group: group, Payload: []byte(strings.Repeat("x", size))}
}

// connectWithWill starts a real broker with a setting, and connects as a box does.
func connectWithWill(t *testing.T, setting string, receive func(mqtt.Message)) (*mqtt.Link, error) {
	brokers := brokertest.ForTest(t, 1, brokertest.Open+"\n"+setting)
	dialer := mqtt.Dialer{Dial: brokers.Dial, ClientID: "box"}
	link, err := dialer.Connect(t.Context(), brokers[0].Broker, new(message("online", 5)), receive)
	if err == nil {
		t.Cleanup(link.Abort)
	}
	return link, err
}

func TestALimitedBrokerRetainsWhatFits(t *testing.T) {
	for setting, complaint := range map[string]string{
		"max_qos 0":              "",
		"max_packet_size 500":    "the limit is 500",
		"message_size_limit 500": "a payload of 600 bytes",
	} {
		t.Run(setting, func(t *testing.T) {
			retained := make(chan mqtt.Message, 3)
			link, err := connectWithWill(t, setting, func(m mqtt.Message) { retained <- m })
			if err != nil {
				t.Fatal(err)
			}
			want := 2
			if err = link.Publish(t.Context(), message("large", 600)); complaint != "" {
				want = 1
				if !errors.Is(err, mqtt.ErrTooLarge) || !strings.Contains(err.Error(), complaint) {
					t.Errorf("got %v, want %q", err, complaint)
				}
			}
			err = errors.Join(link.Publish(t.Context(), message("small", 100)), link.Fetch(t.Context(), "box", false))
			if err != nil || len(retained) != want {
				t.Errorf("%d messages are retained, want %d: %v", len(retained), want, err)
			}
		})
	}
}

func TestNoSizeNearTheLimitEndsTheLink(t *testing.T) {
	link, err := connectWithWill(t, "max_packet_size 300", func(mqtt.Message) {})
	if err != nil {
		t.Fatal(err)
	}
	for size := 200; size < 300; size++ {
		if err := link.Publish(t.Context(), message("group", size)); err != nil && !errors.Is(err, mqtt.ErrTooLarge) {
			t.Fatalf("%d bytes: %v", size, err)
		}
	}
}

func TestAnUnusableBrokerIsExplained(t *testing.T) {
	for setting, want := range map[string]string{"retain_available false": "no retained messages", "max_packet_size 30": "too small a size"} {
		if _, err := connectWithWill(t, setting, func(mqtt.Message) {}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", setting, err, want)
		}
	}
}

func TestABrokerWithoutMQTT5IsExplained(t *testing.T) {
	for answer, want := range map[string]string{"\x20\x02\x00\x01": "only MQTT 3", "": "may lack MQTT 5"} {
		dialer := mqtt.Dialer{Dial: func(context.Context, string, string) (net.Conn, error) {
			box, broker := net.Pipe()
			go func() {
				defer broker.Close()
				_, _ = broker.Read(make([]byte, 1024))
				_, _ = broker.Write([]byte(answer))
			}()
			return box, nil
		}}
		if _, err := dialer.Connect(t.Context(), mqtt.Broker{}, nil, func(mqtt.Message) {}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", answer, err, want)
		}
	}
}
