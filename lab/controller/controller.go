// Package controller is a small USP controller (TR-369) for the bench and for
// tests. It hears boxes over WebSocket and MQTT, answers their notifications,
// and sends them requests. It keeps nothing on disk.
package controller

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stbagent/stbagent/internal/usp/wire"
	"github.com/stbagent/stbagent/lab/capacity"
)

// DefaultID is the endpoint ID of a controller that is given none.
const DefaultID = "self::stblab"

// A controller takes no larger record, no further box, and no box with a longer ID or address.
const (
	maxRecord = 16 << 20
	maxBoxes  = 1_000_000
	maxName   = 512
)

// Config describes a controller. The zero value works.
type Config struct {
	// ID is the controller's endpoint ID.
	ID string
	// Capacity is how many WebSocket connections it accepts in a second; zero is no limit.
	// The others get status 503.
	Capacity int
	// Ignore, if set, says which notifications go unanswered.
	Ignore func(*wire.Notify) bool
	// Observe, if set, is called with all that arrives, once it has been dealt with.
	// It is called from many goroutines, but in order for each connection.
	Observe func(Arrival)
}

// Arrival is a record that has reached the controller, or the loss of its broker.
type Arrival struct {
	Time time.Time
	// Address is the peer's host and port, or its topic.
	Address string
	Data    []byte
	// Record is nil if Err is set.
	Record *wire.Record
	Err    error
	// Awaited marks the answer that a call of Do was waiting for.
	Awaited bool
}

// Msg returns the message in the record, or nil.
func (a Arrival) Msg() *wire.Msg {
	if a.Record == nil {
		return nil
	}
	msg, _ := a.Record.Body.(*wire.Msg)
	return msg
}

// Notify returns the Notify in the record, or nil.
func (a Arrival) Notify() *wire.Notify {
	if a.Msg() == nil {
		return nil
	}
	notify, _ := a.Msg().Body.(*wire.Notify)
	return notify
}

// Controller is safe for concurrent use.
type Controller struct {
	config  Config
	limiter capacity.Limiter
	broker  atomic.Pointer[attachment]
	journal journal

	mu    sync.Mutex
	boxes map[string]*box
	// bySerial holds the IDs of the boxes with each serial.
	bySerial map[string][]string
	// awaited holds, for each request under way, where its answer goes.
	awaited map[requestKey]chan<- wire.Body
	// connected is closed and replaced when a box comes online.
	connected chan struct{}
	totals    Totals
}

type requestKey struct{ box, msgID string }

// Totals are a controller's counts since it began.
type Totals struct {
	// Connects counts Connect records, and Refused the connections beyond the capacity.
	Connects, Refused, Notifications int
}

// route is the way to a box.
type route struct {
	address string
	send    func(ctx context.Context, record []byte) error
	// closed is closed when the connection has ended.
	closed <-chan struct{}
}

// New returns a controller that no box can reach until it serves or is attached to a broker.
func New(config Config) *Controller {
	config.ID = cmp.Or(config.ID, DefaultID)
	return &Controller{
		config: config, limiter: capacity.Limiter{PerSecond: config.Capacity},
		boxes: map[string]*box{}, bySerial: map[string][]string{},
		awaited: map[requestKey]chan<- wire.Body{}, connected: make(chan struct{}),
	}
}

// ID returns the controller's endpoint ID.
func (c *Controller) ID() string { return c.config.ID }

// Totals returns the counts so far.
func (c *Controller) Totals() Totals {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.totals
}

// receive deals with one record, and says why if it is not heard. from is the way back to its sender.
func (c *Controller) receive(ctx context.Context, data []byte, from route) error {
	arrival := Arrival{Time: time.Now(), Address: from.address, Data: data}
	arrival.Record, arrival.Err = c.hear(ctx, data, from)
	if msg := arrival.Msg(); msg != nil {
		if arrival.Notify() != nil {
			c.journal.add(arrival)
		}
		arrival.Awaited = c.handle(ctx, from, arrival.Record.FromID, msg)
	}
	c.observe(arrival)
	return arrival.Err
}

// hear returns a record that is sound and meant for the controller. A faulty request gets an Error (R-MTP.5).
func (c *Controller) hear(ctx context.Context, data []byte, from route) (*wire.Record, error) {
	record, err := wire.Decode(data)
	if fault, ok := errors.AsType[*wire.Fault](err); ok {
		if fault.ToID == c.ID() && fault.FromID != "" && fault.RequestID != "" {
			c.reply(ctx, from, fault.FromID, fault.RequestID, &wire.Error{Code: fault.Code, Message: fault.Message})
		}
		return nil, err
	}
	if record.ToID != c.ID() {
		return nil, fmt.Errorf("%.100s addresses %.100s, but this controller is %s", record.FromID, record.ToID, c.ID())
	}
	if err := c.noteSender(record.FromID, record.Body, from); err != nil {
		return nil, err
	}
	return record, nil
}

func (c *Controller) observe(arrival Arrival) {
	if c.config.Observe != nil {
		c.config.Observe(arrival)
	}
}

// handle answers a request, or passes a response to the call that awaits it.
func (c *Controller) handle(ctx context.Context, from route, sender string, msg *wire.Msg) (awaited bool) {
	switch body := msg.Body.(type) {
	case *wire.Notify:
		c.mu.Lock()
		c.totals.Notifications++
		c.mu.Unlock()
		if body.SendResp && (c.config.Ignore == nil || !c.config.Ignore(body)) {
			c.reply(ctx, from, sender, msg.ID, &wire.NotifyResp{SubscriptionID: body.SubscriptionID})
		}
	default:
		if !body.Type().IsRequest() {
			return c.deliver(requestKey{sender, msg.ID}, body)
		}
		c.reply(ctx, from, sender, msg.ID, wire.Errorf(wire.MessageNotSupported, "this controller takes no request but Notify"))
	}
	return false
}

func (c *Controller) deliver(key requestKey, answer wire.Body) (awaited bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	answers, awaited := c.awaited[key]
	if awaited {
		delete(c.awaited, key)
		answers <- answer
	}
	return awaited
}

func (c *Controller) reply(ctx context.Context, to route, box, msgID string, body wire.Body) {
	_ = to.send(ctx, c.Encode(box, &wire.Msg{ID: msgID, Body: body})) // A box that misses the answer asks again.
}

// Encode returns a record from the controller to a box.
func (c *Controller) Encode(box string, body wire.RecordBody) []byte {
	return wire.Encode(&wire.Record{Version: wire.Version, ToID: box, FromID: c.ID(), Body: body})
}

// Send sends bytes to a box as they are, once it is online.
func (c *Controller) Send(ctx context.Context, name string, data []byte) error {
	to, err := c.await(ctx, name)
	if err != nil {
		return err
	}
	return to.send(ctx, data)
}

// Do sends a request to a box, once it is online, and returns the response. If the
// box answers with an Error, that is the error. name is an endpoint ID, the serial
// in it, or empty for the only box.
func (c *Controller) Do(ctx context.Context, name string, request wire.Body) (wire.Body, error) {
	to, err := c.await(ctx, name)
	if err != nil {
		return nil, err
	}
	key := requestKey{to.id, rand.Text()}
	answers := make(chan wire.Body, 1)
	c.mu.Lock()
	c.awaited[key] = answers
	c.mu.Unlock()
	defer c.deliver(key, nil) // forgets a request that had no answer
	if err := to.send(ctx, c.Encode(to.id, &wire.Msg{ID: key.msgID, Body: request})); err != nil {
		return nil, err
	}
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case answer := <-answers:
		return responseOrError(answer)
	case <-to.closed:
	}
	// A box that reboots closes the connection straight after its answer.
	select {
	case answer := <-answers:
		return responseOrError(answer)
	default:
		return nil, fmt.Errorf("the connection ended before %s answered", to.id)
	}
}

func responseOrError(answer wire.Body) (wire.Body, error) {
	if failure, failed := answer.(*wire.Error); failed {
		return nil, failure
	}
	return answer, nil
}
