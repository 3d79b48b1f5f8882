// Package usptest is a scripted USP controller for tests of one box.
//
//	c := usptest.Start(t, network.Listen, "usp.test:80")
//	// start an agent whose controller has the ID usptest.ID and the WebSocket c.URL
//	c.NextConnect(t)
//	c.Subscribe(t, "boot", "Event", "Device.Boot!", "Persistent=true")
//	c.Operate(t, "Device.Reboot()", "key")
//	boot := usptest.Next[*wire.Event](t, c)
//
// A call that waits fails the test after 30 seconds, or after 30 days on virtual
// time. Under synctest, start the controller inside the bubble.
package usptest

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stbagent/stbagent/internal/testkit/patience"
	"github.com/stbagent/stbagent/internal/usp/wire"
	"github.com/stbagent/stbagent/lab/controller"
	"github.com/stbagent/stbagent/platform"
)

// ID is the endpoint ID of a controller from Start.
const ID = controller.DefaultID

// Controller answers every Notify, and keeps all that arrives. It is an
// http.Handler too, for a server with TLS. Its methods are safe for concurrent use.
type Controller struct {
	// Bench is the controller below. It can be attached to a broker.
	Bench *controller.Controller
	// URL is set by Start and Listen.
	URL string

	ignoring, down atomic.Bool

	mu       sync.Mutex
	arrivals []controller.Arrival
	// unread holds the arrivals that no call has returned yet.
	unread  []controller.Arrival
	arrived chan struct{}
	// connections is cancelled to drop them.
	connections context.Context
	drop        context.CancelFunc
}

// New returns a controller with an endpoint ID, which does not listen yet.
func New(t testing.TB, id string) *Controller {
	c := &Controller{arrived: make(chan struct{})}
	c.connections, c.drop = context.WithCancel(context.Background())
	t.Cleanup(func() { c.SetDown(true) })
	c.Bench = controller.New(controller.Config{
		ID: id, Observe: c.observe, Ignore: func(*wire.Notify) bool { return c.ignoring.Load() },
	})
	return c
}

// Start is New with ID, then Listen.
func Start(t testing.TB, listen platform.ListenFunc, address string) *Controller {
	t.Helper()
	c := New(t, ID)
	c.Listen(t, listen, address)
	return c
}

// Listen takes WebSockets until the test ends. listen is a memnet.Network's, with an
// address such as "usp.test:80", or a net.ListenConfig's, with "127.0.0.1:0".
func (c *Controller) Listen(t testing.TB, listen platform.ListenFunc, address string) {
	t.Helper()
	listener, err := listen(t.Context(), "tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	if strings.HasSuffix(address, ":0") {
		address = listener.Addr().String()
	}
	c.URL = "ws://" + address + "/usp"
	server := &http.Server{Handler: c}
	go server.Serve(listener) //nolint:errcheck // it ends with the test
	t.Cleanup(func() {
		server.Close()
		listener.Close() // in case Serve has not begun
	})
}

// ServeHTTP implements http.Handler.
func (c *Controller) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	connections := c.connections
	c.mu.Unlock()
	if c.down.Load() {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	c.Bench.ServeHTTP(w, r.WithContext(connections))
}

// IgnoreNotifications stops or resumes the answers to Notify.
func (c *Controller) IgnoreNotifications(ignore bool) { c.ignoring.Store(ignore) }

// Drop ends the WebSockets that are open, without a word.
func (c *Controller) Drop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop()
	c.connections, c.drop = context.WithCancel(context.Background())
}

// SetDown with true drops the WebSockets, and refuses new ones with status 503 until it is called with false.
func (c *Controller) SetDown(down bool) {
	c.down.Store(down)
	if down {
		c.Drop()
	}
}

func (c *Controller) observe(arrival controller.Arrival) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.arrivals = append(c.arrivals, arrival)
	if !arrival.Awaited {
		c.unread = append(c.unread, arrival)
	}
	close(c.arrived)
	c.arrived = make(chan struct{})
}

// Arrivals returns all that has arrived, with the times.
func (c *Controller) Arrivals() []controller.Arrival {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.arrivals)
}

// NextArrival returns the oldest arrival that fits and that no call has returned
// before, waiting for one if need be. The others stay for later calls.
func (c *Controller) NextArrival(t testing.TB, fits func(controller.Arrival) bool) controller.Arrival {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience.Timeout())
	defer cancel()
	for {
		arrival, found, arrived := c.take(fits)
		if found {
			return arrival
		}
		select {
		case <-arrived:
		case <-ctx.Done():
			t.Fatalf("the awaited record did not come within %v", patience.Timeout())
		}
	}
}

func (c *Controller) take(fits func(controller.Arrival) bool) (arrival controller.Arrival, found bool, arrived <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	index := slices.IndexFunc(c.unread, fits)
	if index < 0 {
		return arrival, false, c.arrived
	}
	arrival = c.unread[index]
	c.unread = slices.Delete(c.unread, index, index+1)
	return arrival, true, nil
}

func (c *Controller) nextRecord(t testing.TB, fits func(wire.RecordBody) bool) *wire.Record {
	t.Helper()
	return c.NextArrival(t, func(a controller.Arrival) bool { return a.Record != nil && fits(a.Record.Body) }).Record
}

// NextConnect returns the next Connect record.
func (c *Controller) NextConnect(t testing.TB) *wire.Record {
	t.Helper()
	return c.nextRecord(t, func(body wire.RecordBody) bool {
		return is[*wire.WebSocketConnect](body) || is[*wire.MQTTConnect](body)
	})
}

// NextDisconnect returns the next Disconnect record.
func (c *Controller) NextDisconnect(t testing.TB) *wire.Disconnect {
	t.Helper()
	return c.nextRecord(t, func(body wire.RecordBody) bool { return is[*wire.Disconnect](body) }).Body.(*wire.Disconnect)
}

// NextAnswer returns the next response or Error to a request that went by Send.
func (c *Controller) NextAnswer(t testing.TB) *wire.Msg {
	t.Helper()
	return c.NextArrival(t, func(a controller.Arrival) bool { return a.Msg() != nil && !a.Msg().Body.Type().IsRequest() }).Msg()
}

// NextNotify returns the next Notify, of any kind.
func (c *Controller) NextNotify(t testing.TB) *wire.Notify {
	t.Helper()
	return c.NextArrival(t, func(a controller.Arrival) bool { return a.Notify() != nil }).Notify()
}

// Next returns the next notification of one kind.
func Next[N wire.Notification](t testing.TB, c *Controller) N {
	t.Helper()
	arrival := c.NextArrival(t, func(a controller.Arrival) bool { return a.Notify() != nil && is[N](a.Notify().Notification) })
	return arrival.Notify().Notification.(N)
}

// Notifies returns, without waiting, the Notify messages that no call has returned before.
func (c *Controller) Notifies() (notifies []*wire.Notify) {
	for {
		arrival, found, _ := c.take(func(a controller.Arrival) bool { return a.Notify() != nil })
		if !found {
			return notifies
		}
		notifies = append(notifies, arrival.Notify())
	}
}

func is[T any](value any) bool {
	_, ok := value.(T)
	return ok
}
