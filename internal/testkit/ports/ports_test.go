package ports

import (
	"errors"
	"net"
	"syscall"
	"testing"
)

func TestAPortStaysTakenBetweenServers(t *testing.T) {
	address := ForTest(t)
	for range 2 {
		server, err := net.Listen("tcp", address.String())
		if err != nil {
			t.Fatal(err)
		}
		server.Close()
		// A dialer binds without SO_REUSEADDR, so it meets what a search for a free port does.
		other := net.Dialer{LocalAddr: net.TCPAddrFromAddrPort(address)}
		if _, err := other.Dial("tcp", address.String()); !errors.Is(err, syscall.EADDRINUSE) {
			t.Fatalf("got %v, want the port to be in use", err)
		}
	}
}
