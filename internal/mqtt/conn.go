package mqtt

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"

	"github.com/stbagent/stbagent/platform"
)

const (
	// exchangeTimeout bounds connecting, and each request after that.
	exchangeTimeout = 10 * time.Second
	// timePerByte is added for a payload, which so gets through a line of 64 kbit/s.
	timePerByte = time.Second / 8000
	// receiveMaximum is how many messages of QoS 1 may be on their way to the client.
	// paho sizes a queue by it, at half a megabyte by default.
	receiveMaximum uint16 = 8
)

// Timeout is how long a request with a payload of size bytes may take.
func Timeout(size int) time.Duration { return exchangeTimeout + time.Duration(size)*timePerByte }

// Dialer says how to connect to brokers and log in.
type Dialer struct {
	Dial platform.DialFunc
	// TLS is required for mqtts brokers.
	TLS                          func(host string) *tls.Config
	ClientID, Username, Password string
	KeepAlive                    time.Duration
}

// Session is what one use of MQTT asks of its connection.
type Session struct {
	// MaxPacket bounds what the broker may send.
	MaxPacket uint32
	// Receive is called in order of arrival. Nothing is read until it returns.
	Receive func(*packets.Publish)
	// PingAnswered, unless it is nil, is called after each keep-alive. It must not block.
	PingAnswered func()
	// Prepare may add to the CONNECT packet.
	Prepare func(*paho.Connect)
}

// Conn is one connection, safe for concurrent use. A request that is cancelled
// or times out ends it, so nothing ever queues up behind a dead broker.
type Conn struct {
	// Accepted holds the properties of the broker's CONNACK.
	Accepted *paho.ConnackProperties

	client *paho.Client
	// socket is below TLS, whose own Close can wait for a dead peer.
	socket net.Conn
	limits limits
	// ended keeps the first cause that end is given.
	ended context.Context
	end   context.CancelCauseFunc
}

// Open starts a clean session, so the broker sends nothing that it queued for an earlier one.
func (d *Dialer) Open(ctx context.Context, broker Broker, session Session) (*Conn, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, exchangeTimeout, errStalled)
	defer cancel()
	socket, err := d.Dial(ctx, "tcp", broker.Address())
	if err != nil {
		return nil, err
	}
	ended, end := context.WithCancelCause(context.Background())
	c := &Conn{socket: socket, ended: ended, end: end}
	stream := socket
	if broker.TLS {
		stream = tls.Client(socket, d.TLS(broker.Host))
	}
	c.client = paho.NewClient(paho.ClientConfig{
		Conn:               &packetConn{Conn: stream, socket: socket, session: session, writing: make(chan struct{}, 1)},
		AuthHandler:        noAuth{},
		PingHandler:        pinger{paho.NewDefaultPinger(), end},
		PacketTimeout:      Timeout(maxPayload), // exchange sets the real limit.
		OnClientError:      func(err error) { end(clientError(err)) },
		OnServerDisconnect: func(d *paho.Disconnect) { end(disconnectError(d)) },
	})
	connect := &paho.Connect{
		ClientID: d.ClientID, CleanStart: true, KeepAlive: uint16(d.KeepAlive / time.Second),
		Username: d.Username, UsernameFlag: d.Username != "",
		Password: []byte(d.Password), PasswordFlag: d.Password != "",
		Properties: &paho.ConnectProperties{ReceiveMaximum: new(receiveMaximum), MaximumPacketSize: &session.MaxPacket, RequestProblemInfo: true},
	}
	session.Prepare(connect)
	err = c.exchange(ctx, 0, func(ctx context.Context) error {
		if secure, isTLS := stream.(*tls.Conn); isTLS {
			if err := secure.HandshakeContext(ctx); err != nil {
				return err
			}
		}
		answer, err := c.client.Connect(ctx, connect)
		if err != nil {
			return connectError(answer, err)
		}
		c.Accepted = answer.Properties
		c.limits = limitsOf(answer)
		return nil
	})
	if err != nil {
		c.Abort()
		return nil, err
	}
	return c, nil
}

// pinger reports a missed ping before paho closes the socket. Otherwise the
// reader's error about that closed socket could be taken for the cause.
type pinger struct {
	paho.Pinger
	end context.CancelCauseFunc
}

func (p pinger) Run(ctx context.Context, conn net.Conn, keepAlive uint16) error {
	err := p.Pinger.Run(ctx, conn, keepAlive)
	if err != nil {
		p.end(fmt.Errorf("the keep-alive has failed: %w", err))
	}
	return err
}

// noAuth declines enhanced authentication. Without a handler, paho panics if a broker mentions it.
type noAuth struct{}

func (noAuth) Authenticate(*paho.Auth) *paho.Auth { return &paho.Auth{} }
func (noAuth) Authenticated()                     {}

func (c *Conn) exchange(ctx context.Context, size int, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, Timeout(size), errStalled)
	defer cancel()
	giveUp := func() {
		c.end(context.Cause(ctx))
		c.Abort()
	}
	stop := context.AfterFunc(ctx, giveUp)
	err := request(ctx)
	// paho reports no error for a write of QoS 0 that giveUp has cut off.
	if gaveUp := !stop(); gaveUp || err != nil && ctx.Err() != nil {
		giveUp()
		return context.Cause(ctx)
	}
	return err
}

// Send publishes a message, and lowers its QoS to the broker's highest. After
// ErrTooLarge the connection still works.
func (c *Conn) Send(ctx context.Context, request *paho.Publish) error {
	request.QoS = min(request.QoS, c.limits.qos)
	if err := c.limits.check(request); err != nil {
		return err
	}
	return c.exchange(ctx, len(request.Payload), func(ctx context.Context) error {
		answer, err := c.client.Publish(ctx, request)
		if answer != nil && answer.ReasonCode == packets.DisconnectPacketTooLarge {
			// A broker may limit payloads, which CONNACK cannot announce.
			return fmt.Errorf("%w: it refused a payload of %d bytes", ErrTooLarge, len(request.Payload))
		}
		return err
	})
}

// Subscribe returns once the broker has granted or refused the filter.
func (c *Conn) Subscribe(ctx context.Context, filter paho.SubscribeOptions) error {
	return c.exchange(ctx, 0, func(ctx context.Context) error {
		_, err := c.client.Subscribe(ctx, &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{filter}})
		return err
	})
}

// Unsubscribe returns once the broker has answered.
func (c *Conn) Unsubscribe(ctx context.Context, filters ...string) error {
	return c.exchange(ctx, 0, func(ctx context.Context) error {
		answer, err := c.client.Unsubscribe(ctx, &paho.Unsubscribe{Topics: filters})
		if answer != nil {
			return nil // An access list may refuse Probe's topic, but the answer still shows that the link works.
		}
		return err
	})
}

// Probe makes a round trip that changes nothing.
func (c *Conn) Probe(ctx context.Context) error { return c.Unsubscribe(ctx, topic("%", "+")) }

// Done is closed when the connection has ended.
func (c *Conn) Done() <-chan struct{} { return c.client.Done() }

// OnFailure calls report with the cause, if the connection ends other than by Close.
func (c *Conn) OnFailure(report func(error)) {
	context.AfterFunc(c.ended, func() { report(context.Cause(c.ended)) })
}

// Close sends DISCONNECT, so that the broker discards the will.
func (c *Conn) Close(ctx context.Context) {
	_ = c.exchange(ctx, 0, func(context.Context) error { return c.client.Disconnect(&paho.Disconnect{}) })
}

// Abort drops the connection at once.
func (c *Conn) Abort() { c.socket.Close() }
