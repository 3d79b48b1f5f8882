// Package ports reserves TCP ports for servers that must be told their port in advance.
package ports

import (
	"errors"
	"net/netip"
	"os"
	"syscall"
	"testing"
)

// Reservation is a socket on 127.0.0.1 that is bound, but does not listen. Linux
// then gives its port to nobody who asks for a free one, and refuses connections to
// it. A server that sets SO_REUSEADDR, as nearly all do, can listen there any number of times.
type Reservation struct {
	netip.AddrPort
	socket *os.File
}

// Reserve finds a free port, and holds it until Release.
func Reserve() (*Reservation, error) {
	descriptor, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	socket := os.NewFile(uintptr(descriptor), "reserved port")
	loopback := [4]byte{127, 0, 0, 1}
	optionErr := syscall.SetsockoptInt(descriptor, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
	bindErr := syscall.Bind(descriptor, &syscall.SockaddrInet4{Addr: loopback})
	bound, nameErr := syscall.Getsockname(descriptor)
	if err := errors.Join(optionErr, bindErr, nameErr); err != nil {
		socket.Close()
		return nil, err
	}
	port := uint16(bound.(*syscall.SockaddrInet4).Port)
	return &Reservation{netip.AddrPortFrom(netip.AddrFrom4(loopback), port), socket}, nil
}

// Release gives the port up. It may be called more than once.
func (r *Reservation) Release() { r.socket.Close() }

// ForTest holds a port until the test ends.
func ForTest(t testing.TB) netip.AddrPort {
	t.Helper()
	reserved, err := Reserve()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(reserved.Release)
	return reserved.AddrPort
}
