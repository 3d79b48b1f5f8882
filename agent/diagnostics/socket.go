package diagnostics

import (
	"errors"
	"net"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// socketOptions steer and mark a test's packets.
type socketOptions struct {
	device         string
	dscp, priority int
}

func (o socketOptions) apply(fd int, ipv6 bool) error {
	var err error
	if o.device != "" {
		err = unix.BindToDevice(fd, o.device)
	}
	if ipv6 {
		err = errors.Join(err, unix.SetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_TCLASS, o.dscp<<2))
	} else {
		err = errors.Join(err, unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_TOS, o.dscp<<2))
	}
	// This comes last because IP_TOS sets a priority too.
	if o.priority != 0 {
		err = errors.Join(err, unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_PRIORITY, o.priority))
	}
	return os.NewSyscallError("setsockopt", err)
}

func (o socketOptions) dialer() *net.Dialer {
	return &net.Dialer{Control: func(network, _ string, conn syscall.RawConn) error {
		var err error
		closed := conn.Control(func(fd uintptr) { err = o.apply(int(fd), strings.HasSuffix(network, "6")) })
		return errors.Join(closed, err)
	}}
}
