package mtp

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"github.com/stbagent/stbagent/internal/mqtt"
	"github.com/stbagent/stbagent/platform"
)

const (
	contentType = "usp.msg"
	// packetOverhead is the room for a PUBLISH packet's topic and properties.
	packetOverhead = 4 << 10
	// neverSendRetained is a value of Retain Handling (MQTT 5 3.8.3.1).
	neverSendRetained = 2
)

// SubscriptionQoS is the QoS that each subscription asks for.
const SubscriptionQoS = 1

// Session is what a broker has agreed to.
type Session struct {
	// AssignedClientID is empty unless the broker has chosen one.
	AssignedClientID string
	// ResponseInformation is empty unless the broker has given some.
	ResponseInformation string
	// ResponseTopic is where this endpoint is reached. It has no wildcards.
	ResponseTopic string
	// Subscriptions are the filters that were granted.
	Subscriptions []string
	// KeepAlive is the broker's, if it has named one. Zero is none.
	KeepAlive time.Duration
}

type mqttTransport struct {
	conn    *mqtt.Conn
	session *Session
	qos     byte
}

func (d Dialer) openMQTT(ctx context.Context, c *Conn, server Server, dial platform.DialFunc) error {
	dialer := mqtt.Dialer{
		Dial: dial, TLS: server.Trust.Config, KeepAlive: server.KeepAlive,
		ClientID: server.ClientID, Username: server.Username, Password: server.Password,
	}
	conn, err := dialer.Open(ctx, server.Broker, mqtt.Session{
		MaxPacket:    uint32(d.MaxRecord + packetOverhead),
		PingAnswered: d.PingAnswered,
		Prepare: func(connect *paho.Connect) {
			connect.Properties.RequestResponseInfo = true
			connect.Properties.User.Add("usp-endpoint-id", d.EndpointID) // R-MQTT.13
		},
		Receive: func(packet *packets.Publish) {
			if holdsNewRecord(packet) && len(packet.Payload) <= d.MaxRecord {
				c.inbox.put(Record{Data: packet.Payload, Topic: packet.Properties.ResponseTopic})
			}
		},
	})
	if err != nil {
		return err
	}
	conn.OnFailure(c.Abort)
	c.transport = &mqttTransport{conn: conn, session: &c.MQTT, qos: server.QoS}
	if c.MQTT, err = subscribe(ctx, conn, server); err != nil {
		c.Close(ctx)
	}
	return err
}

// holdsNewRecord refuses a retained message, which would be acted on again at each
// connection. It accepts one without a content type, as Oktopus sends.
func holdsNewRecord(packet *packets.Publish) bool {
	switch packet.Properties.ContentType {
	case "", contentType, "application/vnd.bbf.usp.msg":
		return !packet.Retain && len(packet.Payload) > 0
	}
	return false
}

// subscribe fails unless some filter is granted (R-MQTT.16, R-MQTT.17).
func subscribe(ctx context.Context, conn *mqtt.Conn, server Server) (Session, error) {
	session := Session{AssignedClientID: conn.Accepted.AssignedClientID, ResponseInformation: conn.Accepted.ResponseInfo}
	session.KeepAlive = server.KeepAlive
	if seconds := conn.Accepted.ServerKeepAlive; seconds != nil {
		session.KeepAlive = time.Duration(*seconds) * time.Second
	}
	var filters []string
	session.ResponseTopic, filters = chooseTopics(server, session.ResponseInformation, conn.Accepted.User.GetAll("subscribe-topic"))
	if session.ResponseTopic == "" {
		return Session{}, errors.New("no topic is configured for this endpoint, and the broker names none")
	}
	var failure error
	for _, filter := range filters {
		// A message that matches two subscriptions may arrive twice.
		if isCovered(filter, session.Subscriptions) {
			continue
		}
		err := conn.Subscribe(ctx, paho.SubscribeOptions{Topic: filter, QoS: SubscriptionQoS, NoLocal: !isShared(filter), RetainHandling: neverSendRetained})
		if err != nil {
			failure = fmt.Errorf("cannot subscribe to %q: %w", filter, err)
			continue
		}
		session.Subscriptions = append(session.Subscriptions, filter)
	}
	if len(session.Subscriptions) == 0 {
		return Session{}, failure
	}
	return session, nil
}

func (t *mqttTransport) send(ctx context.Context, record Record) error {
	// The broker would end the connection, and a request chooses the topic of its answer.
	if err := CheckTopic(record.Topic); err != nil {
		return fmt.Errorf("cannot publish to %q: %w", record.Topic, err)
	}
	return t.conn.Send(ctx, &paho.Publish{
		Topic: record.Topic, Payload: record.Data, QoS: t.qos,
		Properties: &paho.PublishProperties{ContentType: contentType, ResponseTopic: t.session.ResponseTopic},
	})
}

func (t *mqttTransport) probe(ctx context.Context) error { return t.conn.Probe(ctx) }

func (t *mqttTransport) reject() bool { return false }

// close unsubscribes first. The answer shows that the broker has read the last record,
// which it could lose if the socket were closed with messages unread.
func (t *mqttTransport) close(ctx context.Context) {
	if len(t.session.Subscriptions) > 0 {
		_ = t.conn.Unsubscribe(ctx, t.session.Subscriptions...) // The subscriptions end with the session anyway.
	}
	t.conn.Close(ctx)
}
