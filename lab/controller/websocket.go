package controller

import (
	"context"
	"errors"
	"net"
	"net/http"

	"github.com/stbagent/stbagent/internal/usp/mtp"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// ServeHTTP takes a box's WebSocket on any path, and serves it until it or the request's context ends.
func (c *Controller) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !c.limiter.Admit() {
		c.refuse(w)
		return
	}
	conn, err := mtp.Accept(w, r, mtp.Limits{MaxRecord: maxRecord})
	if err != nil {
		return // Accept has answered.
	}
	defer conn.Abort(net.ErrClosed)
	// The route stays open until the last record is dealt with, since that may be an awaited answer.
	closed := make(chan struct{})
	defer close(closed)
	from := route{address: r.RemoteAddr, closed: closed, send: func(ctx context.Context, data []byte) error {
		return conn.Send(ctx, mtp.Record{Data: data})
	}}
	for {
		record, err := conn.Receive(r.Context())
		if err != nil {
			return
		}
		err = c.receive(r.Context(), record.Data, from)
		if fault, ok := errors.AsType[*wire.Fault](err); ok && fault.Code == wire.RecordNotParsed {
			conn.Reject()
		}
	}
}

func (c *Controller) refuse(w http.ResponseWriter) {
	c.mu.Lock()
	c.totals.Refused++
	c.mu.Unlock()
	w.Header().Set("Connection", "close")
	w.WriteHeader(http.StatusServiceUnavailable)
}
