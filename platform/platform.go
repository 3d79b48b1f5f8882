// Package platform defines what the agent needs from a box. Its sub-packages
// implement that for Linux and for a simulated box.
package platform

import (
	"context"
	"net"
	"net/netip"
	"time"
)

// Box is the hardware and operating system under one agent. Its methods are
// safe for concurrent use.
type Box interface {
	Identifier
	Clock
	Network

	// BootID changes at every boot and at no other time. It is empty if the
	// box cannot tell, and then every start counts as a boot.
	BootID() string

	// Describe reads the software version afresh each time.
	Describe() Description

	// Watch reports changes until ctx ends. It returns once it is listening and
	// never polls. notify must not block.
	Watch(ctx context.Context, notify func(Change)) error
}

// Identifier finds out which box this is.
type Identifier interface {
	// Identify asks the serial number sources in order. It returns a
	// *NoIdentityError if all are absent; any other error may be temporary.
	Identify(ctx context.Context) (Finding, error)

	// Fingerprint digests facts that differ between boxes and survive a
	// firmware upgrade. It is empty if the box has none. It may be one word that
	// never changes, or have the form that CompareHardware describes.
	Fingerprint() string
}

// Clock tells the time.
type Clock interface {
	// Now is the wall clock. It can step, and has no monotonic reading.
	Now() time.Time

	// ClockTrusted reports whether Now is real time rather than a power-on value.
	// A clock that may trust a stale time also implements ClockSetReporter.
	ClockTrusted() bool

	// Uptime never steps and includes time spent suspended.
	Uptime() time.Duration
}

// ClockSetReporter is an optional part of a Clock. Many systems start from the
// date of their build or of their last shutdown, which is plausible but stale.
type ClockSetReporter interface {
	// ClockSet reports whether a source of time, such as NTP, has set the clock.
	ClockSet() bool
}

// ClockKnownSet reports whether the clock is trusted for a better reason than
// its date. Without a ClockSetReporter, a trusted clock counts as set.
func ClockKnownSet(clock Clock) bool {
	if !clock.ClockTrusted() {
		return false
	}
	reporter, ok := clock.(ClockSetReporter)
	return !ok || reporter.ClockSet()
}

// Yielder is an optional part of a Box, for long work that must not make the picture stutter.
type Yielder interface {
	// Yielding runs work at a low priority. work must start no program, which would inherit that.
	Yielding(work func() error) error
}

// Yielding runs work at a low priority if the box is a Yielder, and otherwise as it is.
func Yielding(box Box, work func() error) error {
	if yielder, ok := box.(Yielder); ok {
		return yielder.Yielding(work)
	}
	return work()
}

// Network finds the box's own address.
type Network interface {
	// Address is the box's address on its route to peer. It sends nothing.
	Address(peer netip.Addr) (netip.Addr, error)
}

// DialFunc has the contract of net.Dialer.DialContext.
type DialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// LookupFunc has the contract of net.Resolver.LookupNetIP.
type LookupFunc func(ctx context.Context, network, host string) ([]netip.Addr, error)

// ListenFunc has the contract of net.ListenConfig.Listen.
type ListenFunc func(ctx context.Context, network, address string) (net.Listener, error)

// Finding is a detected value and where it came from.
type Finding struct {
	Value  string `json:"value"`
	Source string `json:"source"`
}

// Description names the product and its firmware. What is unknown is empty.
type Description struct {
	Model           Finding
	HardwareVersion Finding
	SoftwareVersion Finding
}

// Change is something that happened to the box.
type Change uint8

// The changes that Box.Watch reports.
const (
	// NetworkChanged means that a link, address or route came or went.
	NetworkChanged Change = iota + 1
	// ClockChanged means that the wall clock stepped or the box resumed from suspend.
	ClockChanged
)
