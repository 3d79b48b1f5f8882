package connection_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/boot"
	"github.com/stbagent/stbagent/agent/internal/featuretest"
	"github.com/stbagent/stbagent/agent/usp/connection"
	"github.com/stbagent/stbagent/internal/testkit/memnet"
	"github.com/stbagent/stbagent/internal/usp/mtp"
	"github.com/stbagent/stbagent/internal/usp/wire"
	"github.com/stbagent/stbagent/jitter"
	"github.com/stbagent/stbagent/platform"
)

const (
	controllerID = "self::acme"
	maxRecord    = 64 << 10
)

// box has a Service whose handler echoes each record.
type box struct {
	*featuretest.Rig
	*connection.Service
	facts boot.Facts
	// beforeAnswer, if set, runs in the handler.
	beforeAnswer func()
	connected    chan struct{}
}

func newBox(t *testing.T, serial string, dial platform.DialFunc) *box {
	b := &box{Rig: featuretest.New(t, serial, dial), connected: make(chan struct{}, 1)}
	b.Boot = func() boot.Facts { return b.facts }
	b.Readiness = boot.NewReadiness(0)
	b.WorkEnded = func() {}
	return b
}

// start does what a start of the daemon does.
func (b *box) start(targets ...connection.Target) {
	b.Service = connection.New(new(b.Host), mtp.Dialer{Dial: b.Dial, EndpointID: "os::" + b.Serial, Limits: mtp.Limits{MaxRecord: maxRecord}}, b)
	b.T.Cleanup(b.Close)
	b.Apply(b.T.Context(), targets)
}

func (*box) Disconnected(connection.Target) {}

func (b *box) Connected(context.Context, connection.Target) {
	select {
	case b.connected <- struct{}{}:
	default:
	}
}

func (b *box) Receive(ctx context.Context, record connection.Received) {
	if b.beforeAnswer != nil {
		b.beforeAnswer()
	}
	_ = record.Reply(ctx, controllerID, record.Data) // The test notices a missing answer.
}

// describe names a record that a box has sent. What is no record is an echo.
func describe(data []byte) string {
	record, err := wire.Decode(data)
	if err != nil {
		return string(data)
	}
	return fmt.Sprintf("%s to %s: %T%v", record.FromID, record.ToID, record.Body, record.Body)
}

const connectRecord = "os::SN1 to self::acme: *wire.WebSocketConnect&{}"

func disconnectRecord(reason string) string {
	return "os::SN1 to self::acme: *wire.Disconnect&{" + reason + " 0}"
}

func target() connection.Target {
	return connection.Target{
		Name: "one", Controllers: []connection.Controller{{ID: controllerID}}, Retry: jitter.DefaultRetry(),
		Server: mtp.Server{WebSocket: mtp.URL{Host: "usp.test", Port: 80}, KeepAlive: time.Minute},
	}
}

// server is a controller's WebSocket server, in memory and on virtual time.
type server struct {
	t       *testing.T
	network memnet.Network
	// failure, if set, is the result of each dial.
	failure atomic.Pointer[error]
	// dropsAtOnce ends each connection after its first record.
	dropsAtOnce atomic.Bool
	// silent loses all that the boxes write, as a router does that has forgotten them.
	silent atomic.Bool
	writes atomic.Int32

	mu      sync.Mutex
	dials   []time.Time
	conns   []*mtp.Conn
	records []string
}

func virtual(t *testing.T, test func(*testing.T, *server, *box)) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{t: t}
		listener, err := s.network.Listen(t.Context(), "tcp", "usp.test:80")
		if err != nil {
			t.Fatal(err)
		}
		web := &http.Server{Handler: s, ReadHeaderTimeout: time.Minute}
		go web.Serve(listener) //nolint:errcheck // It ends with the test.
		t.Cleanup(func() {
			web.Close()
			s.dropAll()
		})
		test(t, s, newBox(t, "SN1", s.dial))
	})
}

func (s *server) locked(work func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	work()
}

func (s *server) dial(ctx context.Context, network, address string) (net.Conn, error) {
	s.locked(func() { s.dials = append(s.dials, time.Now()) })
	if failure := s.failure.Load(); failure != nil {
		return nil, *failure
	}
	conn, err := s.network.Dial(ctx, network, address)
	return lossyConn{conn, s}, err
}

type lossyConn struct {
	net.Conn
	server *server
}

func (c lossyConn) Write(data []byte) (int, error) {
	c.server.writes.Add(1)
	if c.server.silent.Load() {
		return len(data), nil
	}
	return c.Conn.Write(data)
}

func (s *server) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	conn, err := mtp.Accept(w, request, mtp.Limits{MaxRecord: maxRecord})
	if err != nil {
		return
	}
	s.locked(func() { s.conns = append(s.conns, conn) })
	for record, err := conn.Receive(context.Background()); err == nil; record, err = conn.Receive(context.Background()) {
		s.locked(func() { s.records = append(s.records, describe(record.Data)) })
		if s.dropsAtOnce.Load() {
			conn.Abort(nil)
		}
	}
}

func (s *server) refuse(cause syscall.Errno) { s.failure.Store(new(error(cause))) }

func (s *server) dropAll() {
	s.locked(func() {
		for _, conn := range s.conns {
			conn.Abort(nil)
		}
		s.conns = nil
	})
}

// send uses the latest connection.
func (s *server) send(data string) {
	synctest.Wait()
	var conn *mtp.Conn
	s.locked(func() { conn = s.conns[len(s.conns)-1] })
	if err := conn.Send(s.t.Context(), mtp.Record{Data: []byte(data)}); err != nil {
		s.t.Error(err)
	}
}

// expect takes the records that have come so far.
func (s *server) expect(want ...string) {
	s.t.Helper()
	synctest.Wait()
	var got []string
	s.locked(func() { got, s.records = s.records, nil })
	if !slices.Equal(got, want) {
		s.t.Errorf("got %q, want %q", got, want)
	}
}

// dialsWithin lets time pass, and returns when in that time the boxes dialled.
func (s *server) dialsWithin(length time.Duration, event func()) (offsets []time.Duration) {
	synctest.Wait()
	s.locked(func() { s.dials = nil })
	began := time.Now()
	event()
	time.Sleep(length)
	synctest.Wait()
	s.locked(func() {
		for _, at := range s.dials {
			offsets = append(offsets, at.Sub(began))
		}
	})
	return offsets
}

// expectOneDial checks that event leads to one attempt, between low and high.
func (s *server) expectOneDial(what string, low, high time.Duration, event func()) {
	s.t.Helper()
	if got := s.dialsWithin(high, event); len(got) != 1 || got[0] < low {
		s.t.Errorf("%s: dialled after %v, want once from %v to %v", what, got, low, high)
	}
}
