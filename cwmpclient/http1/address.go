package http1

import (
	"cmp"
	"net"
	"net/url"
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
