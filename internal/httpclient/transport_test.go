package httpclient

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/internal/digest"
)

func upload(content func() io.Reader, length int64) Request {
	return Request{
		Method: http.MethodPut, URL: "http://example.com/", Credentials: digest.Credentials{Username: "box", Password: "secret"},
		Length: length, Body: func() (io.ReadCloser, error) { return io.NopCloser(content()), nil },
	}
}

// answerRaw sends pieces a minute less a second apart, and hangs up.
func answerRaw(w http.ResponseWriter, pieces ...string) {
	conn, _, _ := w.(http.Hijacker).Hijack()
	defer conn.Close()
	for i, piece := range pieces {
		if i > 0 {
			time.Sleep(defaultStall - time.Second)
		}
		if _, err := io.WriteString(conn, piece); err != nil {
			return
		}
	}
}

func TestConnectionAfterAChallenge(t *testing.T) {
	const challenge = `Basic realm="files"`
	for name, c := range map[string]struct {
		refuse      func(http.ResponseWriter)
		connections int
	}{
		"kept": {func(w http.ResponseWriter) { http.Error(w, "who?", http.StatusUnauthorized) }, 1},
		"long body": {func(w http.ResponseWriter) {
			http.Error(w, strings.Repeat("?", 2*maxDiscarded), http.StatusUnauthorized)
		}, 2},
		"closed": {func(w http.ResponseWriter) {
			w.Header().Set("Connection", "close")
			w.WriteHeader(http.StatusUnauthorized)
		}, 2},
		"closed without a word": {func(w http.ResponseWriter) {
			answerRaw(w, "HTTP/1.1 401 No\r\nWWW-Authenticate: "+challenge+"\r\nContent-Length: 0\r\n\r\n")
		}, 2},
		"followed by a line break": {func(w http.ResponseWriter) {
			conn, input, _ := w.(http.Hijacker).Hijack()
			defer conn.Close()
			_, _ = io.WriteString(conn, "HTTP/1.1 401 No\r\nWWW-Authenticate: "+challenge+"\r\nContent-Length: 0\r\n\r\n")
			if next, err := http.ReadRequest(input.Reader); err == nil {
				_, _ = io.Copy(io.Discard, next.Body)
				_, _ = io.WriteString(conn, "\r\n")
			}
		}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			withServers(t, func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				if _, _, ok := r.BasicAuth(); ok {
					_, _ = w.Write(body)
					return
				}
				w.Header().Set("WWW-Authenticate", challenge)
				c.refuse(w)
			}, func(t *testing.T, client *Client) {
				dials, dial := 0, client.Guard.Dial
				client.Guard.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
					dials++
					return dial(ctx, network, address)
				}
				got, err := fetch(t, client, upload(func() io.Reader { return strings.NewReader("log") }, 3))
				if got != "log" || err != nil || dials != c.connections {
					t.Errorf("got %q, %v over %d connections, want %d", got, err, dials, c.connections)
				}
			})
		})
	}
}

func TestAnswerBeforeTheUploadHasEnded(t *testing.T) {
	const size = 8 << 20
	for status, delivered := range map[int]bool{http.StatusForbidden: true, http.StatusOK: false} {
		withServers(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }, func(t *testing.T, client *Client) {
			_, err := fetch(t, client, upload(func() io.Reader { return strings.NewReader(strings.Repeat("x", size)) }, size))
			if (err == nil) != delivered {
				t.Errorf("status %d: %v", status, err)
			}
		})
	}
}

func TestUnreadableUpload(t *testing.T) {
	withServers(t, func(_ http.ResponseWriter, r *http.Request) { _, _ = io.ReadAll(r.Body) }, func(t *testing.T, client *Client) {
		began := time.Now()
		_, err := fetch(t, client, upload(func() io.Reader { return iotest.ErrReader(errors.New("bad block")) }, 9))
		if err == nil || !strings.Contains(err.Error(), "bad block") || time.Since(began) > closeTimeout {
			t.Errorf("got %v after %v", err, time.Since(began))
		}
	})
}

func TestOddResponses(t *testing.T) {
	const ok = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n"
	for name, c := range map[string]struct {
		pieces []string
		want   error
	}{
		"interim":          {[]string{"HTTP/1.1 100 Continue\r\n\r\n", ok + "hi"}, nil},
		"cut body":         {[]string{ok, "h"}, io.ErrUnexpectedEOF},
		"dripping body":    {[]string{"HTTP/1.1 200 OK\r\n", "\r\n", "h", "i"}, nil},
		"dripping headers": {[]string{"HTTP/1.1 200 OK\r\n", "A: b\r\n", "A: b\r\n", "A: b\r\n", "\r\nhi"}, ErrStalled},
		"nothing":          {nil, errHungUp},
	} {
		t.Run(name, func(t *testing.T) {
			withServers(t, func(w http.ResponseWriter, _ *http.Request) { answerRaw(w, c.pieces...) }, func(t *testing.T, client *Client) {
				if got, err := fetch(t, client, Request{URL: "http://example.com/"}); !errors.Is(err, c.want) || err == nil && got != "hi" {
					t.Errorf("got %q, %v; want %v", got, err, c.want)
				}
			})
		})
	}
}

func TestContextEndsARequest(t *testing.T) {
	withServers(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/body" {
			w.(http.Flusher).Flush()
		}
		<-r.Context().Done()
	}, func(t *testing.T, client *Client) {
		for _, url := range []string{"http://example.com/head", "https://example.com/body"} {
			began := time.Now()
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			response, err := client.Do(ctx, Request{URL: url})
			if err == nil {
				_, err = io.ReadAll(response.Body)
				response.Body.Close()
			}
			if cancel(); !errors.Is(err, context.DeadlineExceeded) || time.Since(began) != time.Second {
				t.Errorf("%s: got %v after %v", url, err, time.Since(began))
			}
		}
	})
}

func TestUploadGoesOnAfterAnEarlySuccess(t *testing.T) {
	const size = 8 << 20
	var received int64
	withServers(t, func(w http.ResponseWriter, _ *http.Request) {
		conn, stream, _ := w.(http.Hijacker).Hijack()
		defer conn.Close()
		_, _ = io.WriteString(conn, "HTTP/1.1 204 Fine\r\n\r\n")
		time.Sleep(defaultStall / 2)
		received, _ = io.Copy(io.Discard, stream)
	}, func(t *testing.T, client *Client) {
		_, err := fetch(t, client, upload(func() io.Reader { return strings.NewReader(strings.Repeat("x", size)) }, size))
		synctest.Wait()
		if err != nil || received != size {
			t.Errorf("%d bytes arrived: %v", received, err)
		}
	})
}

func TestUploadThatIsNotReadStalls(t *testing.T) {
	const size = 8 << 20
	withServers(t, func(http.ResponseWriter, *http.Request) { time.Sleep(10 * defaultStall) }, func(t *testing.T, client *Client) {
		began := time.Now()
		_, err := fetch(t, client, upload(func() io.Reader { return strings.NewReader(strings.Repeat("x", size)) }, size))
		if !errors.Is(err, ErrStalled) || time.Since(began) > defaultStall+closeTimeout {
			t.Errorf("got %v after %v", err, time.Since(began))
		}
	})
}

func TestErrorsDoNotQuoteTheServer(t *testing.T) {
	const ok = "HTTP/1.1 200 OK\r\n"
	for _, response := range []string{
		"s3cret\r\n\r\n",
		ok + "s3cret\r\n\r\n",
		ok + "Content-Length: s3cret\r\n\r\n",
		ok + "Transfer-Encoding: chunked\r\n\r\n0\r\ns3cret\r\n\r\n",
		"HTTP/1.1 302 Found\r\nLocation: http://a:s3cret/\r\n\r\n",
	} {
		withServers(t, func(w http.ResponseWriter, _ *http.Request) { answerRaw(w, response) }, func(t *testing.T, client *Client) {
			if _, err := fetch(t, client, Request{URL: "http://example.com/"}); err == nil || strings.Contains(err.Error(), "s3cret") {
				t.Errorf("%q: %v", response, err)
			}
		})
	}
}
