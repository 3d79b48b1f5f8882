package cwmpclient

import (
	"errors"
	"net"
	"syscall"
)

// hasInput reports whether a read would return at once. A deadline cannot
// find that out, because Go does not even try a read whose deadline is past.
func hasInput(socket net.Conn) (ready bool) {
	file, ok := socket.(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := file.SyscallConn()
	if err != nil {
		return true
	}
	err = raw.Control(func(fd uintptr) {
		var first [1]byte
		_, _, err := syscall.Recvfrom(int(fd), first[:], syscall.MSG_PEEK) // Go's sockets never block
		ready = !errors.Is(err, syscall.EAGAIN)
	})
	return ready || err != nil
}
