package acs

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"sync"
	"testing"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/memnet"
)

// bench is a running Server on a network in memory.
type bench struct {
	*Server
	t       *testing.T
	network *memnet.Network
	client  *http.Client
	stop    func()
}

func start(t *testing.T, change func(*Config)) *bench {
	t.Helper()
	config := DefaultConfig()
	config.Provision = false
	if change != nil {
		change(&config)
	}
	server, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	network := new(memnet.Network)
	server.Dial = network.Dial
	boxes, _ := network.Listen(t.Context(), "tcp", "acs:80")
	control, _ := network.Listen(t.Context(), "tcp", "control:1")
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- server.Serve(ctx, boxes, control) }()
	b := &bench{Server: server, t: t, network: network, client: &http.Client{Transport: &http.Transport{DialContext: network.Dial}}}
	b.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-served; err != nil {
			t.Error(err)
		}
		if err := server.Close(); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(b.stop)
	return b
}

type response struct {
	status int
	header http.Header
	raw    []byte
	soap.Envelope
}

func (b *bench) request(method, url string, header http.Header, body []byte) response {
	b.t.Helper()
	request, _ := http.NewRequest(method, url, bytes.NewReader(body))
	request.Header = header.Clone()
	answer, err := b.client.Do(request)
	if err != nil {
		b.t.Fatal(err)
	}
	defer answer.Body.Close()
	raw, _ := io.ReadAll(answer.Body)
	envelope, _ := soap.Decode(raw, soap.CPELimits())
	return response{answer.StatusCode, answer.Header, raw, envelope}
}

// caller is a scripted box in one session.
type caller struct {
	*bench
	header http.Header
}

func (b *bench) call() *caller { return &caller{b, http.Header{}} }

// post sends message, or an empty POST for nil.
func (c *caller) post(message soap.Message) response {
	c.t.Helper()
	var body []byte
	if message != nil {
		body = soap.Encode(soap.Envelope{Version: soap.V12, ID: "7", Body: message})
	}
	answer := c.request(http.MethodPost, "http://acs/cwmp", c.header, body)
	if cookie := answer.header.Get("Set-Cookie"); cookie != "" {
		c.header.Set("Cookie", cookie)
	}
	return answer
}

func informOf(serial, host string, codes ...string) *soap.Inform {
	inform := &soap.Inform{
		DeviceID:      soap.DeviceID{Manufacturer: "Acme", OUI: "00AB12", ProductClass: "Box", SerialNumber: serial},
		ParameterList: []soap.ParameterValue{{Name: "Device" + requestURLSuffix, Value: "http://" + host + ":7547/wake"}},
	}
	for _, code := range codes {
		inform.Event = append(inform.Event, soap.Event{Code: code})
	}
	return inform
}

// open begins a session.
func (b *bench) open(serial, host string, codes ...string) *caller {
	b.t.Helper()
	c := b.call()
	bodyOf[*soap.InformResponse](b.t, c.post(informOf(serial, host, codes...)))
	return c
}

// finish sends the last message of a session.
func (c *caller) finish(message soap.Message) {
	c.t.Helper()
	if answer := c.post(message); answer.status != http.StatusNoContent {
		c.t.Fatalf("the session goes on: %d %s", answer.status, answer.raw)
	}
}

func bodyOf[Message soap.Message](t *testing.T, answer response) Message {
	t.Helper()
	body, ok := answer.Body.(Message)
	if !ok {
		t.Fatalf("expected %T, got %d %s", body, answer.status, answer.raw)
	}
	return body
}

func (b *bench) stored(table string) (rows int) {
	b.t.Helper()
	if err := b.store.db.QueryRow("SELECT count(*) FROM " + table).Scan(&rows); err != nil {
		b.t.Fatal(err)
	}
	return rows
}
