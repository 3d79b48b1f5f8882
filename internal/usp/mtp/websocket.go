package mtp

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/coder/websocket"

	"github.com/stbagent/stbagent/internal/mqtt"
	"github.com/stbagent/stbagent/platform"
)

const (
	subprotocol = "v1.usp"
	// maxHeader bounds the server's answer to the handshake.
	maxHeader = 32 << 10
	// pongTimeout allows for a ping that queues behind a large record.
	pongTimeout = 30 * time.Second
)

var errSubprotocol = errors.New("the peer does not speak the WebSocket subprotocol " + subprotocol)

// StatusError is the HTTP status with which a server refused a WebSocket.
type StatusError int

func (s StatusError) Error() string {
	return fmt.Sprintf("the server refused the WebSocket with HTTP status %d", int(s))
}

type webSocketTransport struct{ conn *websocket.Conn }

func (d Dialer) openWebSocket(ctx context.Context, c *Conn, server Server, dial platform.DialFunc) error {
	ctx, cancel := context.WithTimeout(ctx, mqtt.Timeout(0))
	defer cancel()
	socket, err := dial(ctx, "tcp", server.WebSocket.Address())
	if err != nil {
		return err
	}
	conn, err := d.handshake(ctx, socket, server)
	if err != nil {
		socket.Close()
		return err
	}
	return c.useWebSocket(conn, d.Limits)
}

// handshake follows no redirect, which could take the box from its configured server or from TLS.
func (d Dialer) handshake(ctx context.Context, socket net.Conn, server Server) (*websocket.Conn, error) {
	transport := &http.Transport{
		DialContext:            func(context.Context, string, string) (net.Conn, error) { return socket, nil },
		MaxResponseHeaderBytes: maxHeader,
		DisableCompression:     true,
	}
	if server.WebSocket.TLS {
		transport.TLSClientConfig = server.Trust.Config(server.WebSocket.Host)
	}
	login := http.Request{Header: http.Header{}}
	if server.Username != "" || server.Password != "" {
		login.SetBasicAuth(server.Username, server.Password)
	}
	conn, response, err := websocket.Dial(ctx, server.WebSocket.withEndpoint(d.EndpointID), &websocket.DialOptions{ //nolint:bodyclose // The library closes it.
		HTTPClient:   &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }},
		HTTPHeader:   login.Header,
		Subprotocols: []string{subprotocol},
	})
	if errors.Is(err, websocket.ErrBadStatus) {
		return nil, StatusError(response.StatusCode)
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return nil, withURL.Err // The URL may hold a password.
	}
	return conn, err
}

func (c *Conn) useWebSocket(conn *websocket.Conn, limits Limits) error {
	if conn.Subprotocol() != subprotocol { // R-WS.12
		c.Abort(errSubprotocol)
		return errSubprotocol
	}
	conn.SetReadLimit(int64(limits.MaxRecord))
	c.transport = webSocketTransport{conn}
	go c.readWebSocket(conn)
	return nil
}

// readWebSocket also answers pings. It ends with the socket.
func (c *Conn) readWebSocket(conn *websocket.Conn) {
	defer conn.CloseNow() //nolint:errcheck // It only frees the buffers.
	for {
		kind, data, err := conn.Read(context.Background())
		switch {
		case err != nil:
			c.Abort(err)
			return
		case kind != websocket.MessageBinary:
			c.Reject()
			return
		}
		c.inbox.put(Record{Data: data})
	}
}

// send has the same time as on MQTT. The library ends the connection when that runs out.
func (t webSocketTransport) send(ctx context.Context, record Record) error {
	ctx, cancel := context.WithTimeout(ctx, mqtt.Timeout(len(record.Data)))
	defer cancel()
	return t.conn.Write(ctx, websocket.MessageBinary, record.Data)
}

func (t webSocketTransport) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pongTimeout)
	defer cancel()
	return t.conn.Ping(ctx)
}

func (t webSocketTransport) reject() bool {
	_ = t.conn.Close(websocket.StatusUnsupportedData, "no USP record") // The connection ends either way.
	return true
}

func (t webSocketTransport) close(context.Context) {
	_ = t.conn.Close(websocket.StatusNormalClosure, "") // The connection ends either way.
}
