package connreq

import (
	"bufio"
	"bytes"
	"crypto/hmac"
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/internal/digest"
	"github.com/stbagent/stbagent/internal/testkit/memnet"
	"github.com/stbagent/stbagent/internal/testkit/reference"
)

type box struct {
	*Receiver
	user     digest.Credentials
	requests atomic.Int32
	network  memnet.Network
}

func newBox(username, password string) *box {
	b := &box{user: digest.Credentials{Username: username, Password: password}}
	booted := time.Now()
	b.Receiver = NewReceiver(Options{
		Credentials: func() digest.Credentials { return b.user }, Path: func() string { return "/path" }, PerMinute: 3,
		Now: time.Now, Save: func(History) {},
		Uptime: func() time.Duration { return time.Since(booted) }, Requested: func() { b.requests.Add(1) }, Log: slog.New(slog.DiscardHandler),
	})
	return b
}

func serving(t *testing.T, password string, test func(*testing.T, *box)) {
	synctest.Test(t, func(t *testing.T) {
		b := newBox("acs", password)
		listener, _ := b.network.Listen(t.Context(), "tcp", "box:7547")
		defer listener.Close()
		go b.Serve(listener)
		test(t, b)
	})
}

func (b *box) dial(t *testing.T) net.Conn {
	conn, err := b.network.Dial(t.Context(), "tcp", "box:7547")
	if err != nil {
		t.Fatal(err)
	}
	return conn
}

// exchange returns a response's status and challenges.
func exchange(t *testing.T, conn net.Conn, request string) (int, []string) {
	t.Helper()
	go func() { _, _ = io.WriteString(conn, request) }() // The box may stop reading.
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil || response.ContentLength != 0 {
		t.Fatalf("response %v, error %v", response, err)
	}
	response.Body.Close()
	synctest.Wait()
	return response.StatusCode, response.Header.Values("WWW-Authenticate")
}

// call answers the challenge on the same connection, and returns the second request too.
func (b *box) call(t *testing.T, password string) (int, string) {
	t.Helper()
	conn := b.dial(t)
	_, challenges := exchange(t, conn, "GET /path HTTP/1.1\r\nHost: box\r\nContent-Length: 7\r\n\r\nignored")
	authorizer, err := digest.Choose(challenges, digest.Credentials{Username: "acs", Password: password})
	if err != nil {
		t.Fatal(err)
	}
	request := "GET /path HTTP/1.1\r\nHost: box\r\nAuthorization: " + authorizer.Header("GET", "/path") + "\r\n\r\n"
	status, _ := exchange(t, conn, request)
	return status, request
}

func TestOnlyAFreshDigestRequestCounts(t *testing.T) {
	serving(t, "secret", func(t *testing.T, b *box) {
		status, accepted := b.call(t, "secret")
		if status != http.StatusOK {
			t.Errorf("the right password got %d", status)
		}
		for request, want := range map[string]int{
			accepted: 401,
			"GET /path HTTP/1.1\r\nAuthorization: " + digest.Basic(b.user).Header("", "") + "\r\n\r\n": 401,
			"GET / HTTP/1.1\r\n\r\n":      404,
			"POST /path HTTP/1.1\r\n\r\n": 405,
			"hello\r\n\r\n":               400,
			"GET /path HTTP/1.1\r\nCookie: " + strings.Repeat("x", 1<<20): 431,
		} {
			if got, _ := exchange(t, b.dial(t), request); got != want {
				t.Errorf("%.60q: got %d, want %d", request, got, want)
			}
		}
		if n := b.requests.Load(); n != 1 {
			t.Errorf("%d requests counted", n)
		}
	})
}

func TestEmptyPasswordIsNotOpen(t *testing.T) {
	serving(t, "", func(t *testing.T, b *box) {
		if status, _ := b.call(t, ""); status != http.StatusUnauthorized {
			t.Errorf("over HTTP: %d", status)
		}
		if err := b.Datagram(signed("1800000000", "1", "acs", "")); !errors.Is(err, errForged) {
			t.Errorf("over UDP: %v", err)
		}
	})
}

func TestOnlyTheACSCountsTowardsTheRateLimit(t *testing.T) {
	serving(t, "secret", func(t *testing.T, b *box) {
		var got []int
		for password := range strings.FieldsSeq("a b c secret secret secret secret wait secret secret") {
			if password == "wait" {
				time.Sleep(20 * time.Second)
				continue
			}
			status, _ := b.call(t, password)
			got = append(got, status)
		}
		if fmt.Sprint(got) != "[401 401 401 200 200 200 503 200 503]" || b.requests.Load() != 4 {
			t.Errorf("statuses %v, %d requests", got, b.requests.Load())
		}
	})
}

func TestIdleConnectionsAreBoundedAndDoNotShutTheACSOut(t *testing.T) {
	serving(t, "secret", func(t *testing.T, b *box) {
		var open atomic.Int32
		for range 100 {
			conn := b.dial(t)
			open.Add(1)
			go func() {
				_, _ = conn.Read(make([]byte, 1))
				open.Add(-1)
			}()
		}
		if status, _ := b.call(t, "secret"); status != http.StatusOK || open.Load() != maxConnections-1 {
			t.Errorf("status %d with %d others open", status, open.Load())
		}
		time.Sleep(connectionLifetime + time.Second)
		if open.Load() != 0 {
			t.Errorf("%d are open still", open.Load())
		}
	})
}

func signed(ts, id, username, password string) []byte {
	mac := hmac.New(sha1.New, []byte(password))
	mac.Write([]byte(ts + id + username + "-42"))
	return fmt.Appendf(nil, "GET http://192.0.2.1:7547?ts=%s&id=%s&un=%s&cn=-42&sig=%X HTTP/1.1\r\n\r\n", ts, id, username, mac.Sum(nil))
}

func TestDatagrams(t *testing.T) {
	const name = "00AB12-Set%20Top &a+b"
	b := newBox(name, "secret")
	b.options.PerMinute = 0
	first := signed("1800000000", "12345", name, "secret")
	replaced := func(packet []byte, old, with string) []byte {
		return bytes.Replace(packet, []byte(old), []byte(with), 1)
	}
	accepted := int32(0)
	for _, c := range []struct {
		what   string
		packet []byte
		want   error
	}{
		{"wrong password, not to be recorded", signed("1900000000", "9", name, "guess"), errForged},
		{"wrong user", signed("1800000000", "9", "other", "secret"), errForged},
		{"not GET", replaced(first, "GET", "PUT"), errMalformed},
		{"unescaped user name", first, nil},
		{"copy", first, errReplayed},
		{"one digit moved from id to ts", replaced(first, "0&id=1", "01&id="), errMalformed},
		{"three digits moved", replaced(first, "0&id=123", "0123&id="), errReplayed},
		{"same time", signed("1800000000", "2", name, "secret"), errReplayed},
		{"same id", signed("1800000001", "12345", name, "secret"), errReplayed},
		{"milliseconds", signed("1800000001500", "3", name, "secret"), nil},
		{"escaped user name, after 2038", replaced(signed("4300000000", "4", name, "secret"), name, url.QueryEscape(name)), nil},
	} {
		if c.want == nil {
			accepted++
		}
		if err := b.Datagram(c.packet); !errors.Is(err, c.want) || b.requests.Load() != accepted {
			t.Errorf("%s: got %v, want %v; %d requests", c.what, err, c.want, b.requests.Load())
		}
	}
}

func TestDatagramFromGenieACS(t *testing.T) {
	packet, err := os.ReadFile(reference.Capture(t, "ConnectionRequest-UDP.http"))
	if err != nil {
		t.Fatal(err)
	}
	if err := newBox("cruser", "crpass").Datagram(packet); err != nil {
		t.Error(err)
	}
}

func FuzzDatagram(f *testing.F) {
	f.Add(signed("1800000000", "1", "acs", "another"))
	f.Fuzz(func(t *testing.T, packet []byte) {
		if newBox("acs", "secret").Datagram(packet) == nil {
			t.Error("accepted without the password")
		}
	})
}

// recording plays a fixed input to the listener.
type recording struct {
	net.Conn
	input io.Reader
}

func (r recording) Read(p []byte) (int, error) { return r.input.Read(p) }
func (recording) Write(p []byte) (int, error)  { return len(p), nil }
func (recording) SetDeadline(time.Time) error  { return nil }
func (recording) RemoteAddr() net.Addr         { return &net.TCPAddr{} }

func FuzzHTTP(f *testing.F) {
	f.Add("GET /path HTTP/1.1\r\nAuthorization: Digest username=acs, nc=1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\nGET / HTTP/1.0\r\n\r\n")
	f.Fuzz(func(t *testing.T, input string) {
		b := newBox("acs", "secret")
		if b.serveConn(recording{input: strings.NewReader(input)}, func() {}); b.requests.Load() != 0 {
			t.Error("accepted without the password")
		}
	})
}

func TestDigestForAFixedURI(t *testing.T) {
	serving(t, "secret", func(t *testing.T, b *box) {
		sign := func(password string) string {
			_, challenges := exchange(t, b.dial(t), "GET /path HTTP/1.1\r\n\r\n")
			authorizer, err := digest.Choose(challenges, digest.Credentials{Username: "acs", Password: password})
			if err != nil {
				t.Fatal(err)
			}
			return " HTTP/1.1\r\nAuthorization: " + authorizer.Header("GET", "/auth") + "\r\n\r\n"
		}
		right := sign("secret")
		var got []int
		for _, request := range []string{"GET /auth" + right, "GET /path" + sign("wrong"), "GET /path" + right, "GET /path" + right} {
			status, _ := exchange(t, b.dial(t), request)
			got = append(got, status)
		}
		if fmt.Sprint(got) != "[404 401 200 401]" || b.requests.Load() != 1 {
			t.Errorf("statuses %v, %d requests", got, b.requests.Load())
		}
	})
}

func TestRequestsThatFollowAnRPCArePacedAndNotRefused(t *testing.T) {
	serving(t, "secret", func(t *testing.T, b *box) {
		start := time.Now()
		for i := range followUpsPerMinute + 20 {
			b.Served()
			if status, _ := b.call(t, "secret"); status != http.StatusOK {
				t.Fatalf("request %d got %d", i, status)
			}
		}
		if took := time.Since(start); took != 2*time.Second {
			t.Errorf("20 requests past the burst took %v of virtual time", took)
		}
	})
}
