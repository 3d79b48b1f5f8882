package mtp

import (
	"bufio"
	"net"
	"net/http"

	"github.com/coder/websocket"
)

// Accept is a controller's side of a WebSocket. The agent's ID is the request's
// query parameter eid. If Accept fails, it has answered the request.
func Accept(w http.ResponseWriter, request *http.Request, limits Limits) (*Conn, error) {
	c := newConn(limits)
	conn, err := websocket.Accept(socketKeeper{w, c}, request, &websocket.AcceptOptions{Subprotocols: []string{subprotocol}})
	if err == nil {
		err = c.useWebSocket(conn, limits)
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

// socketKeeper gives a Conn the socket that the library takes from the HTTP server.
type socketKeeper struct {
	http.ResponseWriter
	conn *Conn
}

func (k socketKeeper) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	socket, buffers, err := http.NewResponseController(k.ResponseWriter).Hijack()
	k.conn.socket = socket
	return socket, buffers, err
}
