package controller

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/stbagent/stbagent/internal/usp/wire"
	"github.com/stbagent/stbagent/lab/control"
)

// Request is what an operator asks. With neither field it lists the boxes.
type Request struct {
	Notifications *Query
	Order         *Order
}

// Order is a request for a box.
type Order struct {
	// Box is a name as for Do. With a Topic it is an endpoint ID, as for Introduce.
	Box, Topic string
	Request    Message
}

// Answer has the field that fits the Request.
type Answer struct {
	Boxes         []Box
	Notifications []Notification
	// Response may be a *wire.Error.
	Response Message `json:",omitzero"`
}

// Message is a request or its answer. It crosses the control socket inside a record.
type Message struct{ wire.Body }

// MarshalJSON implements json.Marshaler.
func (m Message) MarshalJSON() ([]byte, error) {
	return json.Marshal(wire.Encode(&wire.Record{ToID: "-", FromID: "-", Body: &wire.Msg{ID: "-", Body: m.Body}}))
}

// UnmarshalJSON implements json.Unmarshaler.
func (m *Message) UnmarshalJSON(text []byte) error {
	var data []byte
	if err := json.Unmarshal(text, &data); err != nil {
		return err
	}
	record, err := wire.Decode(data)
	if err != nil {
		return err
	}
	msg, isMsg := record.Body.(*wire.Msg)
	if !isMsg {
		return errors.New("the record holds no message")
	}
	m.Body = msg.Body
	return nil
}

// Serve takes an operator's requests on socket, and WebSockets on boxes unless that is nil, until ctx ends.
func (c *Controller) Serve(ctx context.Context, boxes, socket net.Listener) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	handlers := map[net.Listener]http.Handler{socket: control.Handler(c.answer)}
	if boxes != nil {
		handlers[boxes] = c
	}
	failed := make(chan error, len(handlers))
	for listener, handler := range handlers {
		server := &http.Server{
			Handler: handler, ReadHeaderTimeout: time.Minute, IdleTimeout: time.Minute, MaxHeaderBytes: 16 << 10,
			BaseContext: func(net.Listener) context.Context { return ctx },
		}
		defer server.Close()
		go func() { failed <- server.Serve(listener) }()
	}
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return nil
	}
}

func (c *Controller) answer(ctx context.Context, request Request, note func(string)) (answer Answer, err error) {
	switch {
	case request.Order != nil:
		answer.Response.Body, err = c.carryOut(ctx, request.Order, note)
	case request.Notifications != nil:
		answer.Notifications = c.Notifications(*request.Notifications)
	default:
		answer.Boxes = c.Boxes()
	}
	return answer, err
}

func (c *Controller) carryOut(ctx context.Context, order *Order, note func(string)) (wire.Body, error) {
	if order.Request.Body == nil {
		return nil, errors.New("the order holds no request")
	}
	if order.Topic != "" {
		if err := c.Introduce(order.Box, order.Topic); err != nil {
			return nil, err
		}
	}
	if found, err := c.lookUp(order.Box); err == nil && !found.online {
		note("Waiting for the box to connect.")
	}
	response, err := c.Do(ctx, order.Box, order.Request.Body)
	if failure, refused := errors.AsType[*wire.Error](err); refused {
		return failure, nil
	}
	return response, err
}
