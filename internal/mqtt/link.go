package mqtt

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"github.com/stbagent/stbagent/platform"
)

// exchangeTimeout bounds connecting, and each request after that.
const exchangeTimeout = 10 * time.Second

// Dialer says how to connect to brokers and log in.
type Dialer struct {
	Dial platform.DialFunc
	// TLS is required for mqtts brokers.
	TLS                          func(host string) *tls.Config
	ClientID, Username, Password string
	KeepAlive                    time.Duration
}

// Link is one connection, safe for concurrent use. A request that is cancelled
// or times out ends it, so nothing ever queues up behind a dead broker.
type Link struct {
	client *paho.Client
	// socket is below TLS, whose own Close can wait for a dead peer.
	socket net.Conn
	limits limits
}

// Connect starts a clean session. The broker publishes will, if there is one,
// unless the link ends by Close. receive is called in order of arrival, and must
// not block.
func (d *Dialer) Connect(ctx context.Context, broker Broker, will *Message, receive func(Message)) (*Link, error) {
	link, err := d.connect(ctx, broker, will, 1, receive)
	if errors.Is(err, refusal(packets.ConnackQoSNotSupported)) {
		return d.connect(ctx, broker, will, 0, receive)
	}
	return link, err
}

func (d *Dialer) connect(ctx context.Context, broker Broker, will *Message, willQoS byte, receive func(Message)) (*Link, error) {
	ctx, cancel := context.WithTimeout(ctx, exchangeTimeout)
	defer cancel()
	socket, err := d.Dial(ctx, "tcp", broker.Address())
	if err != nil {
		return nil, err
	}
	l := &Link{socket: socket}
	conn := socket
	if broker.TLS {
		secure := tls.Client(socket, d.TLS(broker.Host))
		if err := secure.HandshakeContext(ctx); err != nil {
			l.Abort()
			return nil, err
		}
		conn = secure
	}
	l.client = paho.NewClient(paho.ClientConfig{Conn: &packetConn{Conn: conn, receive: receive, writing: make(chan struct{}, 1)}, AuthHandler: noAuth{}})
	connect := &paho.Connect{
		ClientID: d.ClientID, CleanStart: true, KeepAlive: uint16(d.KeepAlive / time.Second),
		Username: d.Username, UsernameFlag: d.Username != "",
		Password: []byte(d.Password), PasswordFlag: d.Password != "",
		// paho sizes a queue by ReceiveMaximum, at half a megabyte by default.
		Properties: &paho.ConnectProperties{ReceiveMaximum: new(uint16(1)), MaximumPacketSize: new(uint32(MaxPacket)), RequestProblemInfo: true},
	}
	if will != nil {
		connect.WillMessage = &paho.WillMessage{Topic: topic(will.Box, will.Group), Payload: will.Payload, QoS: willQoS, Retain: true}
		connect.WillProperties = &paho.WillProperties{MessageExpiry: new(messageExpiry), User: will.properties()}
	}
	err = l.exchange(ctx, func(ctx context.Context) error {
		answer, err := l.client.Connect(ctx, connect)
		if err != nil {
			return connectError(answer, err)
		}
		l.limits = limitsOf(answer)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return l, nil
}

// noAuth declines enhanced authentication. Without a handler, paho panics if a broker mentions it.
type noAuth struct{}

func (noAuth) Authenticate(*paho.Auth) *paho.Auth { return &paho.Auth{} }
func (noAuth) Authenticated()                     {}

func (l *Link) exchange(ctx context.Context, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, exchangeTimeout)
	defer cancel()
	stop := context.AfterFunc(ctx, l.Abort)
	err := request(ctx)
	stop()
	if err != nil && ctx.Err() != nil {
		l.Abort()
	}
	return err
}

// Publish returns once the broker has retained m. After ErrTooLarge the link still works.
func (l *Link) Publish(ctx context.Context, m Message) error {
	request := &paho.Publish{
		Topic: topic(m.Box, m.Group), Payload: m.Payload, QoS: l.limits.qos, Retain: true,
		Properties: &paho.PublishProperties{MessageExpiry: new(messageExpiry), User: m.properties()},
	}
	if err := l.limits.check(request); err != nil {
		return err
	}
	err := l.exchange(ctx, func(ctx context.Context) error {
		answer, err := l.client.Publish(ctx, request)
		if answer != nil && answer.ReasonCode == packets.DisconnectPacketTooLarge {
			// A broker may limit payloads, which CONNACK cannot announce.
			return fmt.Errorf("%w: it refused a payload of %d bytes", ErrTooLarge, len(m.Payload))
		}
		return err
	})
	if err == nil && request.QoS == 0 {
		return l.Probe(ctx) // Nothing acknowledges the message, but the answer to the next request follows it.
	}
	return err
}

// Fetch returns once the box's retained messages have been received. With
// follow, its later messages arrive too, until Unfollow.
func (l *Link) Fetch(ctx context.Context, box string, follow bool) error {
	err := l.exchange(ctx, func(ctx context.Context) error {
		_, err := l.client.Subscribe(ctx, &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{{Topic: topic(box, "+")}}})
		return err
	})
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
	return l.exchange(ctx, func(ctx context.Context) error {
		answer, err := l.client.Unsubscribe(ctx, &paho.Unsubscribe{Topics: []string{topic(box, "+")}})
		if answer != nil {
			return nil // An access list may refuse Probe's topic, but the answer still shows that the link works.
		}
		return err
	})
}

// Probe makes a round trip that changes nothing.
func (l *Link) Probe(ctx context.Context) error { return l.Unfollow(ctx, "%") }

// Done is closed when the link has ended.
func (l *Link) Done() <-chan struct{} { return l.client.Done() }

// Close sends DISCONNECT, so that the broker discards the will.
func (l *Link) Close(ctx context.Context) {
	_ = l.exchange(ctx, func(context.Context) error { return l.client.Disconnect(&paho.Disconnect{}) })
}

// Abort drops the connection at once.
func (l *Link) Abort() { l.socket.Close() }
