package controller

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/stbagent/stbagent/internal/usp/mtp"
	"github.com/stbagent/stbagent/platform"
)

// DefaultTopic is where a controller listens on a broker, unless it is given another.
const DefaultTopic = "usp/controller"

const (
	// brokerBacklog holds the records of a storm while they wait their turn.
	brokerBacklog   = 64 << 20
	redialInterval  = time.Second
	brokerKeepAlive = time.Minute
)

// attachment is the controller's connection to a broker. The routes to boxes outlast a lost connection.
type attachment struct {
	conn   atomic.Pointer[mtp.Conn]
	closed chan struct{}
}

func (a *attachment) routeTo(topic string) route {
	return route{address: topic, closed: a.closed, send: func(ctx context.Context, data []byte) error {
		return a.conn.Load().Send(ctx, mtp.Record{Data: data, Topic: topic})
	}}
}

// Attach returns once the controller has subscribed to server.Topic at a broker. It then
// serves the boxes there, and connects again whenever it must, until ctx ends.
func (c *Controller) Attach(ctx context.Context, dial platform.DialFunc, server mtp.Server) error {
	dialer := mtp.Dialer{Dial: dial, EndpointID: c.ID(), Limits: mtp.Limits{MaxRecord: maxRecord, Backlog: brokerBacklog}}
	server.KeepAlive = brokerKeepAlive
	conn, err := dialer.Connect(ctx, server)
	if err != nil {
		return fmt.Errorf("%v: %w", server, err)
	}
	a := &attachment{closed: make(chan struct{})}
	a.conn.Store(conn)
	c.broker.Store(a)
	go func() {
		defer close(a.closed)
		for {
			err := c.serveBroker(ctx, a)
			if ctx.Err() == nil {
				c.observe(Arrival{Time: time.Now(), Address: server.String(), Err: fmt.Errorf("the broker is lost until it answers again: %w", err)})
			}
			if !a.redial(ctx, dialer, server) {
				return
			}
		}
	}()
	return nil
}

func (c *Controller) serveBroker(ctx context.Context, a *attachment) error {
	conn := a.conn.Load()
	defer conn.Close(ctx)
	for {
		record, err := conn.Receive(ctx)
		if err != nil {
			return err
		}
		if record.Topic == "" {
			c.observe(Arrival{Time: time.Now(), Data: record.Data, Err: errors.New("a record came without the Response Topic of MQTT 5")})
			continue
		}
		_ = c.receive(ctx, record.Data, a.routeTo(record.Topic)) // Anyone may publish, so a bad record ends nothing.
	}
}

// redial reports false if ctx ends first.
func (a *attachment) redial(ctx context.Context, dialer mtp.Dialer, server mtp.Server) bool {
	for {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(redialInterval):
		}
		if conn, err := dialer.Connect(ctx, server); err == nil {
			a.conn.Store(conn)
			return true
		}
	}
}

// Introduce makes known a box that listens to a topic. One that was at the broker
// before the controller may have no reason to speak first.
func (c *Controller) Introduce(id, topic string) error {
	a := c.broker.Load()
	if a == nil {
		return errors.New("the controller is attached to no broker")
	}
	if err := mtp.CheckTopic(topic); err != nil {
		return fmt.Errorf("the box's topic: %w", err)
	}
	return c.noteSender(id, nil, a.routeTo(topic))
}
