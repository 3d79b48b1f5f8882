package proxy

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/internal/digest"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]Proxy{
		"http://proxy.test":                  {Host: "proxy.test", Address: "proxy.test:80"},
		"HTTP://[2001:db8::1]:3128/":         {Host: "2001:db8::1", Address: "[2001:db8::1]:3128"},
		"http://box:a@b:%2F@proxy.test:8080": {"proxy.test", "proxy.test:8080", digest.Credentials{Username: "box", Password: "a@b:/"}},
	} {
		if got, err := Parse(" " + text + "\r\n"); err != nil || *got != want {
			t.Errorf("%q: got %#v, %v", text, got, err)
		}
	}
	for _, text := range []string{
		"proxy.test:3128", "https://box:halibut@proxy.test", "socks5://proxy.test", "http://proxy.test:0", "http://proxy.test:65536",
		"http://box:1/halibut@proxy.test", "http://box:1#halibut@proxy.test", "http://box:%halibut@proxy.test", "http://",
	} {
		if _, err := Parse(text); err == nil || strings.Contains(err.Error(), "halibut") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestTunnel(t *testing.T) {
	p := &Proxy{Address: "proxy.test:3128", Login: digest.Credentials{Username: "box", Password: "halibut"}}
	for answer, want := range map[string]string{
		"HTTP/1.0 200 Connection established\r\n\r\n":          "",
		"HTTP/1.1 403 halibut\r\n\r\n":                         "did not connect to acs.test:443: HTTP 403 Forbidden",
		"HTTP/1.1 407 No\r\nProxy-Authenticate: Basic\r\n\r\n": "refused the login",
		"HTTP/1.1 407 No\r\nProxy-Authenticate: NTLM\r\n\r\n":  "does not offer Basic",
		"halibut\r\n": "gave no HTTP response",
		"HTTP/1.1 200 OK\r\nA: " + strings.Repeat("x", maxHeaderBytes): "gave no HTTP response",
		"": "waiting for the proxy proxy.test:3128",
	} {
		synctest.Test(t, func(t *testing.T) {
			client, server := net.Pipe()
			defer client.Close()
			go func() {
				request, err := http.ReadRequest(bufio.NewReader(server))
				if err != nil || request.RequestURI != "acs.test:443" || request.Header.Get("Proxy-Authorization") != "Basic Ym94OmhhbGlidXQ=" {
					t.Errorf("request %+v, %v", request, err)
				}
				_, _ = io.WriteString(server, answer)
			}()
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			err := p.Tunnel(ctx, client, "acs.test:443")
			if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "halibut")) {
				t.Errorf("%.40q: got %v, want %q", answer, err, want)
			}
		})
	}
}
