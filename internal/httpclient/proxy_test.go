package httpclient

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/internal/proxy"
)

func TestTheGuardHoldsThroughAProxyOnTheBox(t *testing.T) {
	const refused = "127.0.0.1 [::1] [::ffff:127.0.0.1] 0.0.0.0 169.254.7.7 127.0.0.1. localhost LocalHost. a.localhost " +
		"127.1 2130706433 0x7f000001 0177.0.0.1 ｌocalhost inner.test mixed.test "
	const permitted = "192.0.2.1 [2001:db8::1] example.com unknown.test 1.cdn.test"
	for _, scheme := range []string{"http://", "https://"} {
		for host := range strings.FieldsSeq(refused + permitted) {
			var dialed string
			client := Client{Proxy: &proxy.Proxy{Host: "inner.test", Address: "inner.test:3128"}, Guard: Guard{
				Lookup: lookup,
				ACS:    func() netip.Addr { return netip.Addr{} },
				Dial: func(_ context.Context, _, address string) (net.Conn, error) {
					dialed = address
					return nil, errors.New("no network")
				},
			}}
			_, err := fetch(t, &client, Request{URL: scheme + host + "/"})
			if slices.Contains(strings.Fields(refused), host) {
				if !errors.Is(err, ErrRefused) || dialed != "" {
					t.Errorf("%s%s: dialed %q, %v", scheme, host, dialed, err)
				}
			} else if !errors.Is(err, ErrUnreachable) || dialed != "127.0.0.1:3128" || !strings.Contains(err.Error(), "the proxy inner.test:3128") {
				t.Errorf("%s%s: dialed %q, %v", scheme, host, dialed, err)
			}
		}
	}
}

func TestARefusedProxyLoginIsNotTheServers(t *testing.T) {
	refuse := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusProxyAuthRequired) }
	withServers(t, refuse, func(t *testing.T, client *Client) {
		client.Proxy = &proxy.Proxy{Host: "other.test", Address: "other.test:80"}
		for _, url := range []string{"http://example.com/", "https://example.com/"} {
			_, err := fetch(t, client, Request{URL: url})
			if !errors.Is(err, ErrUnreachable) || !strings.Contains(err.Error(), "the proxy other.test:80 asks for a login") {
				t.Errorf("%s: got %v", url, err)
			}
		}
	})
}
