package mtp

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/stbagent/stbagent/internal/httpurl"
)

// URL is the address of a WebSocket server.
type URL struct {
	// Host is in lower case, and without brackets.
	Host string
	Port uint16
	TLS  bool
	// Path and Query are percent-encoded. Either may hold a password.
	Path, Query string
}

// UnmarshalText reads ws://host[:port][/path] or wss://host[:port][/path]. Its error
// never quotes the text.
func (u *URL) UnmarshalText(text []byte) error {
	parsed, err := url.Parse(strings.TrimSpace(string(text)))
	if err != nil || parsed.Scheme != "ws" && parsed.Scheme != "wss" || parsed.Hostname() == "" || parsed.User != nil || parsed.Fragment != "" {
		return errors.New("expected ws://host:port/path or wss://host:port/path, without credentials")
	}
	secure := parsed.Scheme == "wss"
	defaultPort := uint16(80)
	if secure {
		defaultPort = 443
	}
	port, err := httpurl.PortNumber(parsed, defaultPort)
	if err != nil {
		return err
	}
	*u = URL{
		Host: strings.ToLower(parsed.Hostname()), Port: port, TLS: secure,
		Path: parsed.EscapedPath(), Query: strings.ReplaceAll(parsed.RawQuery, " ", "%20"),
	}
	return nil
}

// Address is host:port.
func (u URL) Address() string { return net.JoinHostPort(u.Host, strconv.Itoa(int(u.Port))) }

// String leaves out the path and the query.
func (u URL) String() string {
	origin := url.URL{Scheme: "ws", Host: u.Address()}
	if u.TLS {
		origin.Scheme = "wss"
	}
	return origin.String()
}

// withEndpoint returns the whole URL, with an endpoint's ID in the query (R-WS.10b, R-WS.10c).
func (u URL) withEndpoint(id string) string {
	// Colons stay, as in the standard's examples, for a server that does not decode the query.
	query := "eid=" + strings.ReplaceAll(url.QueryEscape(id), "%3A", ":")
	if u.Query != "" {
		query = u.Query + "&" + query
	}
	return u.String() + cmp.Or(u.Path, "/") + "?" + query
}
