package mtp

import (
	"context"
	"net"
	"time"

	"github.com/stbagent/stbagent/internal/mqtt"
	"github.com/stbagent/stbagent/internal/trust"
	"github.com/stbagent/stbagent/platform"
)

// Server is a broker or a WebSocket server, and how to log in there.
type Server struct {
	// Exactly one of Broker and WebSocket is set.
	Broker    mqtt.Broker
	WebSocket URL
	// Trust is required for mqtts and wss.
	Trust *trust.Trust
	// Username and Password go to a WebSocket server as Basic authentication.
	Username, Password string

	// The rest is for MQTT.

	// ClientID is empty to have the broker assign one.
	ClientID string
	// Topic is subscribed to, and is the Response Topic unless the broker names
	// another. It may be empty if the broker names one.
	Topic string
	// Filter is subscribed to as well, unless it is empty. It may hold wildcards.
	Filter string
	// QoS is that of the records sent: 0 or 1.
	QoS byte
	// KeepAlive is zero for none. On a WebSocket, call Probe instead.
	KeepAlive time.Duration
}

// IsMQTT reports whether the server is a broker.
func (s Server) IsMQTT() bool { return s.Broker != mqtt.Broker{} }

// String names the server without any secret.
func (s Server) String() string {
	if s.IsMQTT() {
		return s.Broker.String()
	}
	return s.WebSocket.String()
}

// Dialer makes the connections of one USP endpoint.
type Dialer struct {
	Dial       platform.DialFunc
	EndpointID string
	Limits
	// PingAnswered, unless it is nil, is called after each of a broker's keep-alives. It must not block.
	PingAnswered func()
}

// Connect returns once records can be sent and received. ctx bounds only that.
func (d Dialer) Connect(ctx context.Context, server Server) (*Conn, error) {
	c := newConn(d.Limits)
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		socket, err := d.Dial(ctx, network, address)
		c.socket = socket
		return socket, err
	}
	open := d.openWebSocket
	if server.IsMQTT() {
		open = d.openMQTT
	}
	if err := open(ctx, c, server, dial); err != nil {
		return nil, err
	}
	hasPings := !server.IsMQTT() || c.MQTT.KeepAlive > 0
	if tcp, isTCP := c.socket.(interface{ SetKeepAlive(bool) error }); isTCP && hasPings {
		// Go would have the kernel send its own every 15 s, whatever the controller has set.
		_ = tcp.SetKeepAlive(false) // If it fails, they do no harm.
	}
	return c, nil
}
