package mqtt

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
)

const (
	// MaxPacket bounds what a broker may send on a Link.
	MaxPacket = 128 << 10

	// messageExpiry is every message's expiry interval, in seconds. A broker passes on
	// what is left of it (MQTT 5 3.3.2.3.3), which tells a message's age even if
	// the box's clock says 1970.
	messageExpiry uint32 = 10 * 365 * 24 * 3600
)

// Link is a connection that carries the boxes' status.
type Link struct{ *Conn }

// Connect opens a Link. The broker publishes will, if there is one, unless the
// link ends by Close. receive is called in order of arrival, and must not block.
func (d *Dialer) Connect(ctx context.Context, broker Broker, will *Message, receive func(Message)) (*Link, error) {
	conn, err := d.Open(ctx, broker, statusSession(will, 1, receive))
	if errors.Is(err, refusal(packets.ConnackQoSNotSupported)) {
		conn, err = d.Open(ctx, broker, statusSession(will, 0, receive))
	}
	if err != nil {
		return nil, err
	}
	return &Link{conn}, nil
}

func statusSession(will *Message, willQoS byte, receive func(Message)) Session {
	return Session{
		MaxPacket: MaxPacket,
		Receive: func(packet *packets.Publish) {
			if m, ok := decode(packet); ok {
				receive(m)
			}
		},
		Prepare: func(connect *paho.Connect) {
			if will != nil {
				connect.WillMessage = &paho.WillMessage{Topic: topic(will.Box, will.Group), Payload: will.Payload, QoS: willQoS, Retain: true}
				connect.WillProperties = &paho.WillProperties{MessageExpiry: new(messageExpiry), User: will.properties()}
			}
		},
	}
}

// Publish returns once the broker has retained m. After ErrTooLarge the link still works.
func (l *Link) Publish(ctx context.Context, m Message) error {
	request := &paho.Publish{
		Topic: topic(m.Box, m.Group), Payload: m.Payload, QoS: 1, Retain: true,
		Properties: &paho.PublishProperties{MessageExpiry: new(messageExpiry), User: m.properties()},
	}
	err := l.Send(ctx, request)
	if err == nil && request.QoS == 0 {
		return l.Probe(ctx) // Nothing acknowledges the message, but the answer to the next request follows it.
	}
	return err
}

// Fetch returns once the box's retained messages have been received. With
// follow, its later messages arrive too, until Unfollow.
func (l *Link) Fetch(ctx context.Context, box string, follow bool) error {
	err := l.Subscribe(ctx, paho.SubscribeOptions{Topic: topic(box, "+")})
	// MQTT does not mark the last retained message, but the answer to the next request follows it.
	switch {
	case err != nil:
		return err
	case follow:
		return l.Probe(ctx)
	}
	return l.Unfollow(ctx, box)
}

// Unfollow stops a box's messages.
func (l *Link) Unfollow(ctx context.Context, box string) error {
	return l.Unsubscribe(ctx, topic(box, "+"))
}

func (m Message) properties() (user paho.UserProperties) {
	if len(m.Payload) > 0 {
		user.Add("boot", strconv.FormatUint(uint64(m.Stamp.Boot), 10)).Add("seq", strconv.FormatUint(m.Stamp.Seq, 10))
	}
	if m.Reason != "" {
		user.Add("reason", m.Reason)
	}
	return user
}

// decode reads a PUBLISH packet. A missing or malformed stamp counts as the oldest.
func decode(p *packets.Publish) (m Message, ok bool) {
	rest, isOurs := strings.CutPrefix(p.Topic, topicRoot)
	m.Box, m.Group, ok = strings.Cut(rest, "/")
	m.Payload = p.Payload
	number := func(text string, bits int) uint64 {
		if n, err := strconv.ParseUint(text, 10, bits); err == nil {
			return n
		}
		return 0
	}
	for _, property := range p.Properties.User {
		switch property.Key {
		case "boot":
			m.Stamp.Boot = uint32(number(property.Value, 31)) // The counter can always go one higher.
		case "seq":
			m.Stamp.Seq = number(property.Value, 64)
		case "reason":
			m.Reason = property.Value
		}
	}
	if left := p.Properties.MessageExpiry; left != nil && *left < messageExpiry {
		m.Age = time.Duration(messageExpiry-*left) * time.Second
	}
	return m, ok && isOurs
}
