// Package httpclient makes the requests to addresses that the ACS chose: those of
// transfers, diagnostics and bulk data. It keeps them away from services that
// trust the box itself.
package httpclient

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"syscall"
	"time"

	"github.com/stbagent/stbagent/platform"
)

// The kinds of failure, for errors.Is. An error of none of these kinds is a
// connection that broke, a malformed response or the end of the context.
var (
	ErrBadURL      = errors.New("unusable URL")
	ErrScheme      = errors.New("the URL is neither http nor https")
	ErrRefused     = errors.New("refused target")
	ErrUnreachable = errors.New("cannot reach the server")
	// ErrUnresolved is also an ErrUnreachable.
	ErrUnresolved = fmt.Errorf("%w: cannot resolve its name", ErrUnreachable)
	ErrTLS        = errors.New("TLS handshake failed")
	ErrAuth       = errors.New("authentication failed")
	ErrRedirect   = errors.New("redirect not followed")
	ErrStalled    = errors.New("the server stalled")
)

// IsLocalOutage reports whether a connection failed before it could leave the box's own network.
func IsLocalOutage(err error) bool {
	_, unresolved := errors.AsType[*net.DNSError](err)
	return unresolved || errors.Is(err, syscall.ENETUNREACH) || errors.Is(err, syscall.EHOSTUNREACH) || errors.Is(err, syscall.EADDRNOTAVAIL)
}

const (
	maxAddresses = 6
	// A dead address must leave time for the next one.
	connectTimeout = 10 * time.Second
)

// Guard refuses targets on the box itself (loopback and unspecified addresses)
// and link-local ones, unless the ACS is at an address of the same kind. Every
// exported field is required.
type Guard struct {
	// Dial is only ever given an IP address that has been checked.
	Dial   platform.DialFunc
	Lookup platform.LookupFunc
	// ACS returns the ACS's address, or an invalid one if that is not known yet.
	ACS func() netip.Addr

	permitsAll bool
}

// restriction names the kind of a guarded address, and is empty for others.
func restriction(address netip.Addr) string {
	switch address = address.Unmap().WithZone(""); {
	case address.IsLoopback(), address.IsUnspecified(), address.IsInterfaceLocalMulticast():
		return "the box itself"
	case address.IsLinkLocalUnicast(), address.IsLinkLocalMulticast():
		return "link-local"
	}
	return ""
}

// Check returns an ErrRefused if target is out of bounds.
func (g Guard) Check(target netip.Addr) error {
	if !target.IsValid() {
		return fmt.Errorf("%w: not an address", ErrRefused)
	}
	if kind := restriction(target); kind != "" && !g.permitsAll && kind != restriction(g.ACS()) {
		return fmt.Errorf("%w: %s is %s", ErrRefused, target, kind)
	}
	return nil
}

// Resolve returns the permitted addresses of a name or literal; at least one.
// network is "ip", "ip4" or "ip6".
func (g Guard) Resolve(ctx context.Context, network, host string) ([]netip.Addr, error) {
	literal, err := netip.ParseAddr(host)
	found := []netip.Addr{literal}
	if err != nil {
		if found, err = g.Lookup(ctx, network, host); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrUnresolved, err)
		}
	}
	var permitted []netip.Addr
	var refusal error
	for _, address := range found {
		address = address.Unmap()
		if network == "ip4" && !address.Is4() || network == "ip6" && !address.Is6() {
			continue
		}
		if err := g.Check(address); err != nil {
			refusal = err
		} else {
			permitted = append(permitted, address)
		}
	}
	switch {
	case permitted != nil:
		return permitted, nil
	case refusal != nil:
		return nil, refusal
	}
	return nil, fmt.Errorf("%w: %q has no %s address", ErrUnresolved, host, network)
}

// DialContext is a platform.DialFunc. It connects to the very address that it
// checked, so a name cannot change its meaning in between.
func (g Guard) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrBadURL, err)
	}
	family := "ip"
	if network != "tcp" && network != "udp" {
		family += network[len(network)-1:]
	}
	targets, err := g.Resolve(ctx, family, host)
	if err != nil {
		return nil, err
	}
	var failures error
	for _, target := range targets[:min(len(targets), maxAddresses)] {
		attempt, cancel := context.WithTimeout(ctx, connectTimeout)
		conn, err := g.Dial(attempt, network, net.JoinHostPort(target.String(), port))
		cancel()
		if err == nil {
			return conn, nil
		}
		failures = errors.Join(failures, err)
	}
	return nil, fmt.Errorf("%w: %w", ErrUnreachable, failures)
}
