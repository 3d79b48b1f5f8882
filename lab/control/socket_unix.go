//go:build unix

package control

import (
	"net"
	"os"
	"syscall"
)

const errRefused = syscall.ECONNREFUSED

func isPrivateFolder(info os.FileInfo) bool {
	return info.Mode() == os.ModeDir|0o700 && int(info.Sys().(*syscall.Stat_t).Uid) == os.Getuid()
}

func listenPrivately(path string) (net.Listener, error) {
	// A chmod afterwards would leave the socket open to others for a moment.
	defer syscall.Umask(syscall.Umask(0o077))
	return net.Listen("unix", path)
}
