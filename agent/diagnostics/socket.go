package diagnostics

import (
	"errors"
	"net"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

func (j *job) setSocketOptions(fd int, ipv6 bool) error {
	var err error
	if j.device != "" {
		err = unix.BindToDevice(fd, j.device)
	}
	if ipv6 {
		err = errors.Join(err, unix.SetsockoptInt(fd, unix.IPPROTO_IPV6, unix.IPV6_TCLASS, int(j.DSCP)<<2))
	} else {
		err = errors.Join(err, unix.SetsockoptInt(fd, unix.IPPROTO_IP, unix.IP_TOS, int(j.DSCP)<<2))
	}
	// This comes last because IP_TOS sets a priority too.
	if j.EthernetPriority != 0 {
		err = errors.Join(err, unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_PRIORITY, int(j.EthernetPriority)))
	}
	return os.NewSyscallError("setsockopt", err)
}

func (j *job) dialer() *net.Dialer {
	return &net.Dialer{Control: func(network, _ string, conn syscall.RawConn) error {
		var err error
		closed := conn.Control(func(fd uintptr) { err = j.setSocketOptions(int(fd), strings.HasSuffix(network, "6")) })
		return errors.Join(closed, err)
	}}
}
