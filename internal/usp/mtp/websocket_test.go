package mtp_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coder/websocket"

	"github.com/stbagent/stbagent/internal/testkit/memnet"
	"github.com/stbagent/stbagent/internal/testkit/xmpptest"
	"github.com/stbagent/stbagent/internal/trust"
	"github.com/stbagent/stbagent/internal/usp/mtp"
	"github.com/stbagent/stbagent/platform"
)

// serve runs a server in memory, and returns how to reach it.
func serve(t *testing.T, handler http.HandlerFunc) (platform.DialFunc, mtp.Server) {
	network := new(memnet.Network)
	listener, err := network.Listen(t.Context(), "tcp", "usp.test:80")
	must(t, err)
	server := &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	go server.Serve(listener) //nolint:errcheck // It ends with the test.
	t.Cleanup(func() { server.Close() })
	var address mtp.URL
	must(t, address.UnmarshalText([]byte("ws://usp.test/agent/s3cret?site=1")))
	return network.Dial, mtp.Server{WebSocket: address}
}

// pair connects to a server whose side the test plays with the library itself.
func pair(t *testing.T) (*mtp.Conn, *websocket.Conn) {
	accepted := make(chan *websocket.Conn, 1)
	dial, server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		peer, _ := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"v1.usp"}})
		accepted <- peer
	})
	conn, peer := connect(t, dial, server), <-accepted
	t.Cleanup(func() { _ = peer.CloseNow() })
	return conn, peer
}

func TestBothSidesOfAWebSocket(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		accepted := make(chan *mtp.Conn, 1)
		dial, server := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if user, password, _ := r.BasicAuth(); r.RequestURI != "/agent/s3cret?site=1&eid=os::00AB12-a%252Fb" || user != "user" || password != "pw" {
				t.Errorf("got %s from %s:%s", r.RequestURI, user, password)
			}
			conn, _ := mtp.Accept(w, r, mtp.Limits{MaxRecord: maxRecord})
			accepted <- conn
		})
		server.Username, server.Password = "user", "pw"
		agent, controller := connect(t, dial, server), <-accepted
		time.Sleep(time.Hour)
		send(t, controller, strings.Repeat("x", maxRecord), "")
		expectRecord(t, agent, strings.Repeat("x", maxRecord), "")
		must(t, agent.Probe(t.Context()))
		send(t, agent, "last", "")
		agent.Close(t.Context())
		<-controller.Done()
		expectRecord(t, controller, "last", "")
		if _, err := controller.Receive(t.Context()); websocket.CloseStatus(err) != websocket.StatusNormalClosure {
			t.Error(err)
		}
	})
}

func TestFragmentsAreJoined(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn, peer := pair(t)
		message, err := peer.Writer(t.Context(), websocket.MessageBinary)
		must(t, err)
		_, _ = io.WriteString(message, "one ")
		_, _ = io.WriteString(message, "record")
		must(t, message.Close())
		expectRecord(t, conn, "one record", "")
	})
}

func TestWhatIsNoRecordClosesAWebSocket(t *testing.T) {
	for name, c := range map[string]struct {
		kind   websocket.MessageType
		size   int
		status websocket.StatusCode
	}{
		"text":      {websocket.MessageText, 1, websocket.StatusUnsupportedData},
		"rejected":  {websocket.MessageBinary, 1, websocket.StatusUnsupportedData},
		"too large": {websocket.MessageBinary, maxRecord + 1, websocket.StatusMessageTooBig},
	} {
		synctest.Test(t, func(t *testing.T) {
			conn, peer := pair(t)
			go peer.Write(t.Context(), c.kind, make([]byte, c.size)) //nolint:errcheck // The box may not read it all.
			go func() {
				if _, err := conn.Receive(t.Context()); err == nil {
					conn.Reject()
				}
			}()
			if _, _, err := peer.Read(t.Context()); websocket.CloseStatus(err) != c.status {
				t.Errorf("%s: got %v, want %v", name, err, c.status)
			}
			<-conn.Done()
		})
	}
}

func TestPingsAreAnsweredWhileNobodyReceives(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn, peer := pair(t)
		peer.CloseRead(t.Context())
		for range 2000 {
			must(t, peer.Write(t.Context(), websocket.MessageBinary, make([]byte, 1000)))
		}
		must(t, peer.Ping(t.Context()))
		if kept := 2000 - conn.Dropped(); kept*1000 > maxRecord {
			t.Errorf("%d records are held", kept)
		}
	})
}

func TestAServerThatStallsHoldsNothingUp(t *testing.T) {
	for name, use := range map[string]func(context.Context, *mtp.Conn){
		"send":  func(ctx context.Context, conn *mtp.Conn) { _ = conn.Send(ctx, mtp.Record{Data: []byte("x")}) },
		"probe": func(ctx context.Context, conn *mtp.Conn) { _ = conn.Probe(ctx) },
		"close": func(ctx context.Context, conn *mtp.Conn) { conn.Close(ctx) },
	} {
		synctest.Test(t, func(t *testing.T) {
			conn, _ := pair(t)
			began := time.Now()
			use(t.Context(), conn)
			<-conn.Done()
			if waited := time.Since(began); waited > 30*time.Second {
				t.Errorf("%s took %v", name, waited)
			}
		})
	}
}

func TestAFailedHandshakeIsExplainedWithoutThePath(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"subprotocol v1.usp": func(w http.ResponseWriter, r *http.Request) {
			peer, _ := websocket.Accept(w, r, nil)
			peer.CloseRead(context.Background())
		},
		"status 401":        func(w http.ResponseWriter, r *http.Request) { http.Error(w, r.RequestURI, http.StatusUnauthorized) },
		"status 302":        func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/other", http.StatusFound) },
		"headers exceeded":  func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Long", strings.Repeat("x", 1<<20)) },
		"deadline exceeded": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		synctest.Test(t, func(t *testing.T) {
			dial, server := serve(t, handler)
			_, err := tryConnect(t, dial, server)
			expectError(t, err, want)
			if err != nil && strings.Contains(err.Error()+server.String(), "s3cret") {
				t.Errorf("%v at %v", err, server)
			}
		})
	}
}

func TestAWebSocketServerIsVerified(t *testing.T) {
	own, box := xmpptest.NewCertificate(t, "usp.test"), xmpptest.NewCertificate(t, "box")
	certificate, err := tls.X509KeyPair(own.Public, own.Key)
	must(t, err)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = mtp.Accept(w, r, mtp.Limits{MaxRecord: maxRecord}) // It ends with the client.
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: x509.NewCertPool()}
	server.TLS.ClientCAs.AppendCertsFromPEM(box.Public)
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	dial := func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
	}
	tlsCases(t, own, box, func(policy *trust.Trust, host string) error {
		_, err := tryConnect(t, dial, mtp.Server{WebSocket: mtp.URL{Host: host, Port: 443, TLS: true}, Trust: policy})
		return err
	})
}

func TestURLs(t *testing.T) {
	for text, want := range map[string]mtp.URL{
		"wss://USP.test ":             {Host: "usp.test", Port: 443, TLS: true},
		"ws://[::1]:8080/a b?c=d e":   {Host: "::1", Port: 8080, Path: "/a%20b", Query: "c=d%20e"},
		"https://usp.test/s3cret":     {},
		"ws://user:s3cret@usp.test/":  {},
		"ws://usp.test:70000/s3cret/": {},
		"ws:///s3cret":                {},
	} {
		var got mtp.URL
		err := got.UnmarshalText([]byte(text))
		if got != want || (err != nil) != (want == mtp.URL{}) || err != nil && strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got %#v, %v", text, got, err)
		}
	}
}
