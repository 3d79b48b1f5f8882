// Package httpurl checks http and https URLs.
package httpurl

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strings"
)

// The reasons for which a URL is refused. Each completes a sentence that begins
// with the URL's name. None quotes the URL, which may hold a password or token.
var (
	ErrMalformed = errors.New("is not a valid URL")
	ErrNoScheme  = errors.New("must begin with http:// or https://")
	ErrScheme    = errors.New("has another scheme, but must begin with http:// or https://")
	ErrNoHost    = errors.New("names no host")
	ErrUser      = errors.New("holds a user name")
)

// Parse accepts an http or https URL that has a host and no user name.
func Parse(text string) (*url.URL, error) {
	target, err := check(url.Parse(text))
	if err == nil && target.User != nil {
		return nil, ErrUser
	}
	return target, err
}

// Resolve is like Parse, but takes a reference relative to base, which may be
// nil, and accepts a user name.
func Resolve(base *url.URL, reference string) (*url.URL, error) {
	if reference == "" {
		return nil, ErrMalformed
	}
	return check(cmp.Or(base, &url.URL{}).Parse(reference))
}

func check(target *url.URL, parseErr error) (*url.URL, error) {
	switch {
	case parseErr != nil:
		return nil, ErrMalformed
	case target.Scheme == "":
		return nil, ErrNoScheme
	case target.Scheme != "http" && target.Scheme != "https":
		return nil, ErrScheme
	case target.Hostname() == "":
		return nil, ErrNoHost
	}
	// net/url leaves spaces in a query, where they would split the request line (RFC 9112 3).
	target.RawQuery = strings.ReplaceAll(target.RawQuery, " ", "%20")
	return target, nil
}

// Port returns the URL's port, or else the default of its scheme.
func Port(target *url.URL) string {
	if target.Scheme == "https" {
		return cmp.Or(target.Port(), "443")
	}
	return cmp.Or(target.Port(), "80")
}

// Address returns the host and port to dial.
func Address(target *url.URL) string { return net.JoinHostPort(target.Hostname(), Port(target)) }

// SameOrigin reports whether two URLs have the same scheme, host and port.
func SameOrigin(a, b *url.URL) bool {
	return a.Scheme == b.Scheme && strings.EqualFold(Address(a), Address(b))
}
