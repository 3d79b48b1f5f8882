package cwmpclient

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/testkit/memnet"
)

func compressed(encoding, text string) step {
	var packed bytes.Buffer
	var w io.WriteCloser = zlib.NewWriter(&packed)
	if encoding == "gzip" {
		w = gzip.NewWriter(&packed)
	}
	_, _ = io.WriteString(w, text)
	w.Close()
	return raw(httpText(200, packed.String(), "Content-Encoding: "+encoding))
}

func TestFramings(t *testing.T) {
	body := xml(&soap.InformResponse{})
	for name, c := range map[string]struct {
		first       step
		connections string
	}{
		"chunked":         {raw(fmt.Sprintf("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\nA: b\r\n\r\n", len(body), body)), "1 1"},
		"interim":         {raw("HTTP/1.1 100 Continue\r\n\r\n" + httpText(200, body)), "1 1"},
		"gzip":            {compressed("gzip", body), "1 1"},
		"deflate":         {compressed("deflate", body), "1 1"},
		"trailing CRLF":   {raw(httpText(200, body) + "\r\n"), "1 1"},
		"close-delimited": {thenClose(raw("HTTP/1.0 200 OK\r\n\r\n" + body)), "1 2"},
		"announced close": {say(&soap.InformResponse{}, "Connection: close"), "1 2"},
		"silent close":    {thenClose(accept), "1 2"},
		"unasked 408":     {raw(httpText(200, body) + httpText(408, "")), "1 2"},
	} {
		t.Run(name, func(t *testing.T) {
			o := play(t, Options{}, &cpe{}, c.first, end)
			if o.want(t, "Inform -", 0, ""); o.schemes() != c.connections {
				t.Errorf("connections %s, want %s", o.schemes(), c.connections)
			}
		})
	}
}

// endless writes head, then piece after each pause until the client leaves.
func endless(head, piece string, pause time.Duration) step {
	return func(w net.Conn, _ post) {
		for _, err := io.WriteString(w, head); err == nil; _, err = io.WriteString(w, piece) {
			time.Sleep(pause)
		}
	}
}

func TestMisbehavingACS(t *testing.T) {
	const ok, chunked = "HTTP/1.1 200 OK\r\n", "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
	filler := strings.Repeat("x", 4096)
	slow := func(w net.Conn, p post) {
		time.Sleep(29 * time.Second)
		say(&soap.Reboot{})(w, p)
	}
	var cookies []string
	for i := range 65 {
		cookies = append(cookies, fmt.Sprintf("Set-Cookie: c%d=1", i))
	}
	for name, c := range map[string]struct {
		then  step
		kind  Kind
		text  string
		after time.Duration
	}{
		"stalls":             {raw(""), KindTimeout, "waiting for", DefaultTimeout},
		"drips headers":      {endless(ok, "a", 7*time.Second), KindTimeout, "waiting for", DefaultTimeout},
		"drips a body":       {endless(ok+"\r\n", " ", 7*time.Second), KindTimeout, "body", DefaultTimeout},
		"drips an error":     {endless("HTTP/1.1 503 X\r\n\r\n", "a", 7*time.Second), KindOverloaded, "503", DefaultTimeout},
		"hangs up":           {thenClose(raw("")), KindConnect, "closed", 0},
		"cuts a body":        {thenClose(raw(ok + "Content-Length: 9\r\n\r\n ")), KindConnect, "closed", 0},
		"cuts a chunk":       {thenClose(raw(chunked + "1\r\n \r\n")), KindConnect, "closed", 0},
		"endless header":     {endless(ok+"A: ", filler, 0), KindLimit, "32768 bytes", 0},
		"endless interim":    {endless("", "HTTP/1.1 100 Continue\r\n\r\n", 0), KindLimit, "32768 bytes", 0},
		"endless body":       {endless(ok+"\r\n", filler, 0), KindLimit, "1572864 bytes", 0},
		"endless chunks":     {endless(chunked, "1000\r\n"+filler+"\r\n", 0), KindLimit, "1572864 bytes", 0},
		"endless error":      {endless("HTTP/1.1 500 X\r\n\r\n", filler, 0), KindHTTP, `500 Internal Server Error: "[hidden]`, 0},
		"huge length":        {raw(ok + "Content-Length: 99999999999\r\n\r\n"), KindLimit, "1572864 bytes", 0},
		"compression bomb":   {compressed("gzip", strings.Repeat(" ", 3<<20)), KindLimit, "1572864 bytes", 0},
		"unknown encoding":   {compressed("br", "a"), KindHTTP, "Content-Encoding br", 0},
		"too many elements":  {raw(httpText(200, strings.Repeat("<a/>", 30_000))), KindLimit, "elements", 0},
		"too many cookies":   {status(204, cookies...), KindLimit, "cookies", 0},
		"huge cookie":        {status(204, "Set-Cookie: a="+filler+filler), KindLimit, "cookies", 0},
		"not HTTP":           {raw("SSH-2.0-x\r\n"), KindHTTP, "malformed HTTP response", 0},
		"TLS on this port":   {thenClose(raw("\x15\x03\x03\x00\x02\x02\x46")), KindHTTP, "https://", 0},
		"never stops asking": {say(&soap.Reboot{}), KindLimit, "100 exchanges", 0},
		"asks slowly":        {slow, KindLimit, "30m0s", DefaultMaxDuration},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				o := inMemory(t.Context(), Options{MaxExchanges: 100}, &cpe{}, accept, c.then)
				o.want(t, "", c.kind, c.text)
				if took := time.Since(start); took != c.after || !o.Informed || strings.Count(o.order(), "-") != 1 {
					t.Errorf("ended after %v and the POSTs %.80s", took, o.order())
				}
				time.Sleep(time.Minute) // for the server to notice
			})
		})
	}
}

func TestEveryWaitEndsByTimeoutOrCancellation(t *testing.T) {
	silent := func(context.Context, string, string) (net.Conn, error) {
		near, _ := net.Pipe()
		return near, nil
	}
	for _, c := range []struct{ url, doing string }{
		{"http://unanswered.test", "connecting"}, {"https://silent.test", "TLS handshake"}, {"http://silent.test", "sending"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var network memnet.Network
			_, _ = network.Listen(t.Context(), "tcp", "unanswered.test:80")
			options := Options{URL: c.url, Dial: silent}
			if c.doing == "connecting" {
				options.Dial = network.Dial
			}
			start := time.Now()
			playOn(t.Context(), options, &cpe{}, nil).want(t, "", KindTimeout, c.doing)

			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(time.Second, cancel)
			o := playOn(ctx, options, &cpe{}, nil)
			if o.want(t, "", KindCancelled, ""); !errors.Is(o.err, context.Canceled) || time.Since(start) != DefaultTimeout+time.Second {
				t.Errorf("%s: %v after %v", c.doing, o.err, time.Since(start))
			}
		})
	}
}

// pausing holds the session after the InformResponse until the channel is closed.
type pausing struct {
	cpe
	resume chan struct{}
}

func (p *pausing) Informed(soap.Version) { <-p.resume }

func TestRealSocketClosedBetweenExchanges(t *testing.T) {
	server, client := newTLSConfigs(t)
	for _, scheme := range []string{"http", "https"} {
		listener, box := loopback(t), pausing{resume: make(chan struct{})}
		options := Options{URL: scheme + "://" + listener.Addr().String(), TLS: client}
		if scheme == "https" {
			listener = tls.NewListener(listener, server)
		}
		o := playOn(t.Context(), options, &box, []step{func(w net.Conn, p post) {
			thenClose(accept)(w, p)
			close(box.resume)
		}, end}, listener)
		if o.want(t, "Inform -", 0, ""); o.schemes() != "1 2" {
			t.Errorf("%s: connections %s", scheme, o.schemes())
		}
	}
}

func TestResetIsNotReplayed(t *testing.T) {
	listener := loopback(t)
	reset := func(w net.Conn, _ post) {
		_ = w.(*net.TCPConn).SetLinger(0)
		w.Close()
	}
	playOn(t.Context(), Options{URL: "http://" + listener.Addr().String()}, &cpe{}, []step{accept, reset}, listener).
		want(t, "Inform -", KindConnect, "reset")
}

// canned is a connection that releases one response for each request.
type canned struct {
	net.Conn
	responses []string
	current   strings.Reader
}

func (c *canned) Write(data []byte) (int, error) {
	if bytes.HasPrefix(data, []byte(http.MethodPost)) && len(c.responses) > 0 {
		c.current.Reset(c.responses[0])
		c.responses = c.responses[1:]
	}
	return len(data), nil
}

func (c *canned) Read(data []byte) (int, error) { return c.current.Read(data) }

func FuzzResponses(f *testing.F) {
	f.Add(httpText(401, "", digestChallenge, "Set-Cookie: a=b; Max-Age=1"), httpText(200, xml(&soap.InformResponse{})), httpText(200, xml(&soap.Reboot{})))
	f.Add(httpText(302, "", "Location: //a/b"), httpText(503, "a", "Retry-After: 1"), "")
	f.Fuzz(func(t *testing.T, first, second, third string) {
		pipe, _ := net.Pipe()
		conn, options := &canned{Conn: pipe, responses: []string{first, second, third, httpText(204, "")}}, user
		options.URL, options.Trace = "http://acs.test", func(string, string) {}
		options.Dial = func(context.Context, string, string) (net.Conn, error) { return conn, nil }
		result, err := Run(t.Context(), options, &cpe{})
		if failed, ok := errors.AsType[*Error](err); err == nil && !result.Informed || err != nil && (!ok || failed.Kind == 0) {
			t.Errorf("result %+v, error %v", result, err)
		}
	})
}

// The time includes a minimal server in the same process.
func BenchmarkInformOnlySession(b *testing.B) {
	listener := loopback(b)
	responses := [][]byte{[]byte(httpText(200, xml(&soap.InformResponse{}), "Set-Cookie: session=1")), []byte(httpText(204, ""))}
	go func() {
		buffer := make([]byte, 4096)
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			for _, response := range responses {
				_, _ = conn.Read(buffer)
				_, _ = conn.Write(response)
			}
			conn.Close()
		}
	}()
	options := Options{URL: "http://" + listener.Addr().String()}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Run(b.Context(), options, &cpe{}); err != nil {
			b.Fatal(err)
		}
	}
}
