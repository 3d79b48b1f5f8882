package cwmpclient

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/memnet"
)

// cpe is a Handler that records what it is told.
type cpe struct {
	events  []soap.Event
	pending []soap.Message
	peer    netip.Addr
	informs int
	replies []soap.Message
	served  []soap.Message
}

func (c *cpe) Inform(peer netip.Addr) (*soap.Inform, error) {
	c.peer = peer
	c.informs++
	return &soap.Inform{DeviceID: soap.DeviceID{OUI: "00AB12", SerialNumber: "1"}, Event: c.events}, nil
}

func (*cpe) Informed(soap.Version) {}

func (c *cpe) NextRequest() (request soap.Message) {
	if len(c.pending) > 0 {
		request, c.pending = c.pending[0], c.pending[1:]
	}
	return request
}

func (c *cpe) Answered(_, reply soap.Message) { c.replies = append(c.replies, reply) }

func (c *cpe) Serve(_ context.Context, request soap.Message) soap.Message {
	c.served = append(c.served, request)
	if _, ok := request.(*soap.GetRPCMethods); ok {
		return &soap.GetRPCMethodsResponse{MethodList: []string{"Reboot", "GetAllQueuedTransfers", "CancelTransfer"}}
	}
	return soap.New(request.Method() + "Response")
}

// post is one request as the server saw it.
type post struct {
	*http.Request
	soap.Envelope
	body       []byte
	raw        string
	connection int
}

// step answers one POST with bytes of its choice.
type step func(w net.Conn, p post)

// script is an ACS that takes one step for each POST.
type script struct {
	mu    sync.Mutex
	steps []step
	posts []post
}

func (s *script) serve(listener net.Listener) {
	for n := 1; ; n++ {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go s.serveConn(conn, n)
	}
}

func (s *script) serveConn(conn net.Conn, n int) {
	defer conn.Close()
	var raw bytes.Buffer
	for reader := bufio.NewReader(io.TeeReader(conn, &raw)); ; raw.Reset() {
		request, err := http.ReadRequest(reader)
		if err != nil {
			return
		}
		p := post{Request: request, connection: n}
		p.body, _ = io.ReadAll(request.Body)
		p.Envelope, _ = soap.Decode(p.body, soap.ACSLimits())
		p.raw = raw.String()
		s.mu.Lock()
		next := s.steps[min(len(s.posts), len(s.steps)-1)] // the last step repeats
		s.posts = append(s.posts, p)
		s.mu.Unlock()
		next(conn, p)
	}
}

func raw(text string) step {
	return func(w net.Conn, _ post) { _, _ = io.WriteString(w, text) }
}

func httpText(status int, body string, headers ...string) string {
	headers = append(headers, fmt.Sprint("Content-Length: ", len(body)))
	return fmt.Sprintf("HTTP/1.1 %d X\r\n%s\r\n\r\n%s", status, strings.Join(headers, "\r\n"), body)
}

func status(code int, headers ...string) step { return raw(httpText(code, "", headers...)) }

func xml(message soap.Message) string { return string(soap.Encode(soap.Envelope{Body: message})) }

func say(message soap.Message, headers ...string) step {
	return raw(httpText(200, xml(message), headers...))
}

func sayEnvelope(e soap.Envelope) step { return raw(httpText(200, string(soap.Encode(e)))) }

func thenClose(first step) step {
	return func(w net.Conn, p post) {
		first(w, p)
		w.Close()
	}
}

var (
	accept = say(&soap.InformResponse{})
	end    = status(204)
)

// outcome is all that a session left behind.
type outcome struct {
	Result
	err   *Error
	posts []post
}

// order names the POSTs, with "-" for an empty one.
func (o outcome) order() string {
	var names []string
	for _, p := range o.posts {
		if p.Envelope.Body == nil {
			names = append(names, "-")
		} else {
			names = append(names, p.Envelope.Body.Method())
		}
	}
	return strings.Join(names, " ")
}

// want checks the order of POSTs and the failure; kind 0 means success.
func (o outcome) want(t *testing.T, order string, kind Kind, text string) {
	t.Helper()
	if order != "" && o.order() != order {
		t.Errorf("POSTs: %s\nwant:  %s", o.order(), order)
	}
	if o.err == nil && kind != 0 || o.err != nil && (o.err.Kind != kind || !strings.Contains(o.err.Error(), text)) {
		t.Errorf("error %#v: %v\nwant %v with %q", o.err, o.err, kind, text)
	}
}

func playOn(ctx context.Context, options Options, handler Handler, steps []step, listeners ...net.Listener) (o outcome) {
	s := script{steps: steps}
	for _, listener := range listeners {
		defer listener.Close()
		go s.serve(listener)
	}
	var err error
	o.Result, err = Run(ctx, options, handler)
	o.err, _ = errors.AsType[*Error](err)
	s.mu.Lock()
	defer s.mu.Unlock()
	o.posts = s.posts
	return o
}

// inMemory runs a session against a script that listens on several hosts.
func inMemory(ctx context.Context, options Options, handler Handler, steps ...step) outcome {
	var network memnet.Network
	var listeners []net.Listener
	for _, address := range []string{"acs.test:80", "acs.test:8080", "other.test:80", "[2001:db8::1]:7547"} {
		listener, _ := network.Listen(ctx, "tcp", address)
		listeners = append(listeners, listener)
	}
	if options.URL == "" {
		options.URL = "http://acs.test/cwmp?x=1"
	}
	options.Dial = network.Dial
	// The trace runs after each response, and lets the server finish its step.
	trace := options.Trace
	options.Trace = func(direction, text string) {
		if trace != nil {
			trace(direction, text)
		}
		synctest.Wait()
	}
	return playOn(ctx, options, handler, steps, listeners...)
}

// play is inMemory on virtual time, which also fails if a goroutine is left behind.
func play(t *testing.T, options Options, handler Handler, steps ...step) (o outcome) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { o = inMemory(t.Context(), options, handler, steps...) })
	return o
}
