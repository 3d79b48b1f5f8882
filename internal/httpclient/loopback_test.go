package httpclient

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

const basicChallenge = "401 No\r\nWWW-Authenticate: Basic realm=\"files\"\r\n"

// loopback is a real socket, for resets and half-sent uploads as the kernel has them.
type loopback struct {
	*Client
	url string
	tls *tls.Config // the server's; nil for http
}

// overLoopback runs test over TCP and over TLS. serve gets each request with its
// body unread, and says whether to keep the connection.
func overLoopback(t *testing.T, serve func(net.Conn, *http.Request) (keep bool), test func(*testing.T, loopback)) {
	issuer := httptest.NewTLSServer(nil)
	issuer.Close()
	roots := x509.NewCertPool()
	roots.AddCert(issuer.Certificate())
	for scheme, config := range map[string]*tls.Config{"http": nil, "https": issuer.TLS} {
		t.Run(scheme, func(t *testing.T) {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			if config != nil {
				listener = tls.NewListener(listener, config)
			}
			var serving sync.WaitGroup
			defer serving.Wait()
			defer listener.Close()
			serving.Go(func() {
				for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
					serving.Go(func() {
						defer conn.Close()
						for reader := bufio.NewReader(conn); ; {
							if request, err := http.ReadRequest(reader); err != nil || !serve(conn, request) {
								return
							}
						}
					})
				}
			})
			test(t, loopback{&Client{
				Guard: Guard{Dial: new(net.Dialer).DialContext, Lookup: lookup, ACS: func() netip.Addr { return netip.MustParseAddr("127.0.0.1") }},
				TLS:   func(string) *tls.Config { return &tls.Config{RootCAs: roots} },
			}, scheme + "://" + listener.Addr().String() + "/?token=s3cret", config})
		})
	}
}

// large is an upload that no socket buffers hold.
func (l loopback) large() Request {
	const size = 16 << 20
	request := upload(func() io.Reader { return strings.NewReader(strings.Repeat("x", size)) }, size)
	request.URL = l.url
	return request
}

func TestChallengesOverLoopback(t *testing.T) {
	for name, c := range map[string]struct {
		challenge   string
		reads, keep bool
	}{
		"reset in mid-upload":     {challenge: "HTTP/1.1 " + basicChallenge + "Content-Length: 0\r\n\r\n"},
		"closed without a word":   {"HTTP/1.1 " + basicChallenge + "Content-Length: 0\r\n\r\n", true, false},
		"HTTP/1.0":                {"HTTP/1.0 " + basicChallenge + "\r\nwho?", true, false},
		"more body than its size": {"HTTP/1.1 " + basicChallenge + "Content-Length: 2\r\n\r\nwho?", true, true},
	} {
		t.Run(name, func(t *testing.T) {
			overLoopback(t, func(conn net.Conn, r *http.Request) bool {
				if _, _, ok := r.BasicAuth(); ok {
					n, _ := io.Copy(io.Discard, r.Body)
					fmt.Fprintf(conn, "HTTP/1.0 200 OK\r\n\r\n%d", n)
					return false
				}
				if c.reads {
					_, _ = io.Copy(io.Discard, r.Body)
				}
				fmt.Fprint(conn, c.challenge)
				return c.keep
			}, func(t *testing.T, l loopback) {
				if got, err := fetch(t, l.Client, l.large()); got != fmt.Sprint(l.large().Length) || err != nil {
					t.Errorf("got %q, %v", got, err)
				}
			})
		})
	}
}

func TestResponsesWithoutABody(t *testing.T) {
	for method, status := range map[string]int{http.MethodHead: http.StatusOK, http.MethodGet: http.StatusSwitchingProtocols} {
		overLoopback(t, func(conn net.Conn, _ *http.Request) bool {
			fmt.Fprintf(conn, "HTTP/1.1 %d So\r\nContent-Length: 9\r\n\r\n", status)
			return false
		}, func(t *testing.T, l loopback) {
			response, err := l.Do(t.Context(), Request{Method: method, URL: l.url})
			if err != nil {
				t.Fatal(err)
			}
			defer response.Body.Close()
			if body, err := io.ReadAll(response.Body); response.StatusCode != status || len(body) > 0 || err != nil {
				t.Errorf("%s: got %d, %q, %v", method, response.StatusCode, body, err)
			}
		})
	}
}

func TestUploadThatIsCutNamesTheCause(t *testing.T) {
	overLoopback(t, func(net.Conn, *http.Request) bool { return false }, func(t *testing.T, l loopback) {
		want := errHungUp.Error()
		if l.tls != nil { // TLS 1.3 refuses a client after its handshake has ended.
			l.tls.ClientAuth, want = tls.RequireAnyClientCert, "certificate required"
		}
		if _, err := fetch(t, l.Client, l.large()); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("got %v, want %q", err, want)
		}
	})
}

func TestClosingTheBodyEndsARead(t *testing.T) {
	overLoopback(t, func(conn net.Conn, _ *http.Request) bool {
		fmt.Fprint(conn, "HTTP/1.0 200 OK\r\n\r\n")
		return true
	}, func(t *testing.T, l loopback) {
		response, err := l.Do(t.Context(), Request{URL: l.url})
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		go response.Body.Close()
		if _, err := io.ReadAll(response.Body); !errors.Is(err, net.ErrClosed) {
			t.Errorf("got %v", err)
		}
	})
}

type countingConn struct {
	net.Conn
	writes *atomic.Int64
}

func (c countingConn) Write(p []byte) (int, error) {
	c.writes.Add(1)
	return c.Conn.Write(p)
}

func TestWritesOfAnUpload(t *testing.T) {
	overLoopback(t, func(conn net.Conn, r *http.Request) bool {
		_, _ = io.Copy(io.Discard, r.Body)
		fmt.Fprint(conn, "HTTP/1.1 204 OK\r\n\r\n")
		return true
	}, func(t *testing.T, l loopback) {
		var writes atomic.Int64
		dial := l.Guard.Dial
		l.Guard.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dial(ctx, network, address)
			return countingConn{conn, &writes}, err
		}
		request := l.large()
		var before atomic.Int64
		trace := &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { before.Store(writes.Load()) }}
		response, err := l.Do(httptrace.WithClientTrace(t.Context(), trace), request)
		if err != nil {
			t.Fatal(err)
		}
		if size := request.Length / writes.Load(); size < 12<<10 {
			t.Errorf("%d bytes a write would make an upload test measure the CPU", size)
		}
		response.Body.Close()
		if notified := writes.Load() > before.Load(); notified != (l.tls != nil) {
			t.Errorf("close_notify sent: %t", notified)
		}
	})
}
