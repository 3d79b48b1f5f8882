package httpclient

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/internal/digest"
	"github.com/stbagent/stbagent/internal/testkit/memnet"
)

// lookup is the only resolver here, and every dialer is fake or in memory.
func lookup(_ context.Context, _, host string) (found []netip.Addr, _ error) {
	for text := range strings.FieldsSeq(map[string]string{
		"example.com": "192.0.2.1", "other.test": "192.0.2.2", "inner.test": "127.0.0.1",
		"mixed.test": "::1 192.0.2.9 192.0.2.1",
	}[host]) {
		found = append(found, netip.MustParseAddr(text))
	}
	if found == nil {
		return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
	}
	return found, nil
}

func TestGuard(t *testing.T) {
	const local = "127.0.0.1 127.9.9.9 ::1 ::1%lo 0.0.0.0 :: ::%lo ::ffff:127.0.0.1 ::ffff:0.0.0.0 inner.test "
	const link = "169.254.7.7 ::ffff:169.254.7.7 fe80::7 fe80::7%eth0 224.0.0.7 "
	const others = "192.0.2.1 10.0.0.1 2001:db8::1 example.com "
	for acs, permitted := range map[string]string{"": others, "192.0.2.5": others, "::ffff:127.0.0.1": others + local, "fe80::1%eth0": others + link} {
		for host := range strings.FieldsSeq(local + link + others) {
			dialed := false
			guard := Guard{
				Lookup: lookup,
				ACS:    func() netip.Addr { address, _ := netip.ParseAddr(acs); return address },
				Dial:   func(context.Context, string, string) (net.Conn, error) { dialed = true; return nil, nil },
			}
			_, err := guard.DialContext(t.Context(), "tcp", net.JoinHostPort(host, "80"))
			if want := strings.Contains(" "+permitted, " "+host+" "); dialed != want || errors.Is(err, ErrRefused) == want {
				t.Errorf("ACS at %q, target %s: dialed %t, %v", acs, host, dialed, err)
			}
		}
	}
}

// withServers runs test with handler at both named hosts, and over TLS at example.com.
func withServers(t *testing.T, handler http.HandlerFunc, test func(*testing.T, *Client)) {
	synctest.Test(t, func(t *testing.T) {
		var network memnet.Network
		roots := x509.NewCertPool()
		for _, address := range []string{"192.0.2.1:80", "192.0.2.1:81", "192.0.2.2:80", "127.0.0.1:80", "192.0.2.1:443"} {
			listener, _ := network.Listen(t.Context(), "tcp", address)
			server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}}
			if strings.HasSuffix(address, ":443") {
				server.StartTLS()
				roots.AddCert(server.Certificate())
			} else {
				server.Start()
			}
			// Only the listener is closed: a connection that the client left open deadlocks the test.
			defer listener.Close()
		}
		test(t, &Client{
			Guard: Guard{Dial: network.Dial, Lookup: lookup, ACS: func() netip.Addr { return netip.Addr{} }},
			TLS: func(string) *tls.Config {
				return &tls.Config{RootCAs: roots, Time: func() time.Time { return time.Unix(2e9, 0) }}
			},
		})
		time.Sleep(time.Hour) // for servers that linger
	})
}

func fetch(t *testing.T, client *Client, request Request) (string, error) {
	response, err := client.Do(t.Context(), request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func TestOutcomes(t *testing.T) {
	server := digest.NewServer(digest.ServerConfig{Uptime: func() time.Duration { return 0 }})
	handler := func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, refusal := server.Verify(r.Header.Get("Authorization"), r.Method, r.RequestURI, func(string) (string, bool) { return "secret", true })
		_, password, _ := r.BasicAuth()
		challenge := func(value string) {
			w.Header().Set("WWW-Authenticate", value)
			http.Error(w, "who is it?", http.StatusUnauthorized)
		}
		switch path := r.URL.Path; {
		case path == "/digest" && refusal != nil:
			challenge(server.Challenge(refusal))
		case path == "/basic" && password != "secret":
			challenge(`Basic realm="files"`)
		case path == "/stale":
			challenge(server.Challenge(digest.ErrStale))
		case path == "/ntlm":
			challenge("NTLM")
		case path == "/to":
			http.Redirect(w, r, r.URL.RawQuery, http.StatusFound)
		case path == "/loop":
			http.Redirect(w, r, path, http.StatusTemporaryRedirect)
		case path == "/silent":
			<-r.Context().Done()
		case path == "/halfway":
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		case r.Header.Get("Accept-Encoding") != "identity":
			w.WriteHeader(http.StatusNotAcceptable)
		default:
			_, _ = io.WriteString(w, r.Method+" "+string(body))
		}
	}
	withServers(t, handler, func(t *testing.T, client *Client) {
		for url, want := range map[string]error{
			"http://example.com/digest?a=b":                        nil,
			"https://example.com/basic":                            nil,
			"http://mixed.test/":                                   nil,
			"http://example.com/to?/digest":                        nil,
			"http://example.com/to?https://example.com/basic":      nil,
			"http://example.com/to?http://other.test/":             nil,
			"http://example.com/to?http://other.test/basic":        ErrAuth,
			"http://example.com/to?http://example.com:81/basic":    ErrAuth,
			"http://example.com/stale":                             ErrAuth,
			"http://example.com/ntlm":                              ErrAuth,
			"http://example.com/to?http://inner.test/":             ErrRefused,
			"http://example.com/to?http://[::ffff:127.0.0.1]/":     ErrRefused,
			"https://example.com/to?http://example.com/":           ErrRedirect,
			"http://example.com/to?file:///etc/hostname":           ErrRedirect,
			"http://example.com/to?http://user:token@example.com/": ErrRedirect,
			"http://example.com/loop":                              ErrRedirect,
			"http://example.com:82/?token":                         ErrUnreachable,
			"http://nowhere.test/":                                 ErrUnresolved,
			"https://mixed.test/":                                  ErrTLS,
			"http://example.com/silent":                            ErrStalled,
			"https://example.com/halfway":                          ErrStalled,
			"ftp://example.com/":                                   ErrScheme,
			"http://user:token@example.com/":                       ErrBadURL,
			"http://example.com:token/":                            ErrBadURL,
		} {
			got, err := fetch(t, client, Request{
				Method: http.MethodPut, URL: url, Credentials: digest.Credentials{Username: "box", Password: "secret"},
				Length: 3, Body: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("log")), nil },
			})
			if !errors.Is(err, want) || err == nil && got != "PUT log" || err != nil && strings.Contains(err.Error(), "token") {
				t.Errorf("%s: got %q, %v; want %v", url, got, err, want)
			}
		}
		wrong := Request{URL: "http://example.com/digest", Credentials: digest.Credentials{Username: "box", Password: "guess"}}
		if _, err := fetch(t, client, wrong); !errors.Is(err, ErrAuth) {
			t.Errorf("wrong password: %v", err)
		}
	})
}

func TestSlowUploadIsNoStall(t *testing.T) {
	handler := func(_ http.ResponseWriter, r *http.Request) {
		for err := error(nil); err == nil; _, err = io.CopyN(io.Discard, r.Body, 32<<10) {
			time.Sleep(20 * time.Second)
		}
	}
	withServers(t, handler, func(t *testing.T, client *Client) {
		body := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(strings.Repeat("x", 1<<20))), nil }
		if _, err := fetch(t, client, Request{Method: http.MethodPut, URL: "http://example.com/", Body: body, Length: -1}); err != nil {
			t.Error(err)
		}
	})
}

func TestHeaderLimit(t *testing.T) {
	handler := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Big", strings.Repeat("x", 2*maxHeaderBytes))
	}
	withServers(t, handler, func(t *testing.T, client *Client) {
		if _, err := fetch(t, client, Request{URL: "http://example.com/"}); !errors.Is(err, errBadHeaders) {
			t.Error(err)
		}
	})
}
