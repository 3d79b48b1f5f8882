package http1

import (
	"cmp"
	"net"
	"net/url"
	"strings"
)

// Port is that of an http or https URL, or else its scheme's.
func Port(target *url.URL) string {
	if target.Scheme == "https" {
		return cmp.Or(target.Port(), "443")
	}
	return cmp.Or(target.Port(), "80")
}

// Address is the host and port to dial for an http or https URL.
func Address(target *url.URL) string { return net.JoinHostPort(target.Hostname(), Port(target)) }

// EscapeQuery encodes the spaces that net/url leaves in a query, since they
// would split the request line (RFC 9112 3).
func EscapeQuery(target *url.URL) {
	target.RawQuery = strings.ReplaceAll(target.RawQuery, " ", "%20")
}
