// Package diagnostics runs ping, trace route, name look-up, and TR-143's download
// and upload tests. It runs no outside command and stores nothing.
//
// Service runs the tests and knows no protocol. New returns the feature that
// binds it to DiagnosticsState and the other parameters of TR-181 and TR-106, and
// to the commands that USP has in their place.
package diagnostics

import (
	"context"
	"errors"
	"net/netip"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/objects/tr181"
)

// longestRun bounds a test, whatever its inputs and its server.
const longestRun = 10 * time.Minute

// Service is safe for concurrent use. Tests run one after another, so that none
// disturbs another's figures. A test that fails returns an *Error, with what it
// had found by then. One that is canceled returns the context's error.
type Service struct {
	host    *feature.Host
	running *semaphore.Weighted
	// linuxName turns a reference such as Device.IP.Interface.1 into an interface's name.
	linuxName func(reference string) (name string, ok bool)
	// lookupAddr names a route's hops.
	lookupAddr func(ctx context.Context, address string) ([]string, error)
	dnsPort    uint16
}

// NewService starts nothing. Tests check their targets with the guard of
// host.HTTP, but open their own sockets, since they measure the real network.
func NewService(host *feature.Host) *Service {
	linuxName := func(reference string) (string, bool) {
		if host.System == nil {
			return "", false
		}
		return tr181.InterfaceName(host.System, reference)
	}
	return &Service{host: host, running: semaphore.NewWeighted(1), linuxName: linuxName, lookupAddr: host.Resolver.LookupAddr, dnsPort: 53}
}

// Options steer and mark a test's packets. The zero value leaves that to the system.
type Options struct {
	// Interface is a reference such as Device.IP.Interface.1.
	Interface string
	// ProtocolVersion limits the addresses of the target. A name look-up ignores it.
	ProtocolVersion        ProtocolVersion
	DSCP, EthernetPriority uint8
}

// ProtocolVersion is IPv4 or IPv6. Any other value allows both.
type ProtocolVersion string

// The protocol versions.
const (
	IPv4 ProtocolVersion = "IPv4"
	IPv6 ProtocolVersion = "IPv6"
)

// network turns "ip" or "tcp" into the name that package net has for this version.
func (v ProtocolVersion) network(base string) string {
	switch v {
	case IPv4:
		return base + "4"
	case IPv6:
		return base + "6"
	}
	return base
}

// job is one run of a test.
type job struct {
	*Service
	Options
	// device is the Linux name of Interface.
	device string
	// source is the address that the last echo request was sent from.
	source netip.Addr
}

// run does what is common to every test.
func run[Result any](ctx context.Context, s *Service, name string, options Options, test func(context.Context, *job) (Result, error)) (result Result, err error) {
	if err := s.running.Acquire(ctx, 1); err != nil {
		return result, err
	}
	defer s.running.Release(1)
	ctx, cancel := context.WithTimeout(ctx, longestRun)
	defer cancel()

	device, err := s.deviceOf(s.host.Model.WithNumbers(ctx, options.Interface))
	if err == nil {
		result, err = test(ctx, &job{Service: s, Options: options, device: device})
	}
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		s.host.Log.Info("diagnostic canceled", "test", name)
		return result, ctx.Err()
	case err != nil:
		failure := classify(err, ErrorOther)
		s.host.Log.Warn("diagnostic failed", "test", name, "state", failure.Status, "error", failure.Cause)
		return result, failure
	}
	s.host.Log.Info("diagnostic complete", "test", name)
	return result, nil
}

// deviceOf returns the Linux name of an interface, which is empty if the reference is.
func (s *Service) deviceOf(reference string) (string, error) {
	if reference == "" {
		return "", nil
	}
	device, ok := s.linuxName(reference)
	if !ok {
		return "", errors.New("no such interface")
	}
	return device, nil
}

// resolve returns a host's first address, unless the guard refuses it.
func (j *job) resolve(ctx context.Context, network, host string) (netip.Addr, error) {
	found, err := j.host.HTTP.Guard.Resolve(ctx, network, host)
	if err != nil {
		return netip.Addr{}, err
	}
	return found[0], nil
}
