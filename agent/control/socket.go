package control

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	socketName = "control.sock"
	lockName   = "control.lock"
	// maxSocketPath is what sockaddr_un holds, less the final NUL.
	maxSocketPath = 107
)

// Config is the section "control".
type Config struct {
	// Group, a name or a number, may use the socket besides its owner.
	Group string `key:"group"`
}

// Validate checks that the group exists.
func (c Config) Validate() error {
	_, err := c.groupID()
	return err
}

// groupID is -1 if no group is set.
func (c Config) groupID() (int, error) {
	if c.Group == "" {
		return -1, nil
	}
	if id, err := strconv.ParseUint(c.Group, 10, 31); err == nil {
		return int(id), nil
	}
	group, err := user.LookupGroup(c.Group)
	if err != nil {
		return 0, fmt.Errorf("group: expected a number or a name from /etc/group: %w", err)
	}
	return strconv.Atoi(group.Gid)
}

// SocketPath is where the agent that has this run_dir listens.
func SocketPath(runDir string) string { return filepath.Join(runDir, socketName) }

// Socket is an open control socket.
type Socket struct {
	listener *net.UnixListener
	path     string
	lock     *os.File
}

// Listen makes runDir if need be and opens the socket in it, replacing one that
// a killed agent left. Clients wait until Serve is called.
func Listen(runDir string, config Config) (*Socket, error) {
	s := &Socket{path: SocketPath(runDir)}
	if err := s.open(runDir, config); err != nil {
		s.Close()
		return nil, fmt.Errorf("control socket %s: %w", s.path, err)
	}
	return s, nil
}

func (s *Socket) open(runDir string, config Config) error {
	group, err := config.groupID()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(runDir, 0o700); err != nil {
		return err
	}
	if s.lock, err = os.OpenFile(filepath.Join(runDir, lockName), os.O_RDONLY|os.O_CREATE|unix.O_NOFOLLOW, 0o600); err != nil {
		return err
	}
	if err := unix.Flock(int(s.lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		return errors.New("another stbagent is using this run_dir")
	} else if err != nil {
		return err
	}
	if err := os.Remove(s.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// The file takes its mode from the socket, so it is never open to others.
	private := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) (err error) {
		return errors.Join(raw.Control(func(fd uintptr) { err = unix.Fchmod(int(fd), 0o600) }), err)
	}}
	err = withShortPath(s.path, func(path string) error {
		listener, err := private.Listen(context.Background(), "unix", path)
		if err == nil {
			s.listener = listener.(*net.UnixListener)
			s.listener.SetUnlinkOnClose(false)
		}
		return err
	})
	if err != nil || group < 0 {
		return err
	}
	return errors.Join(os.Chown(s.path, -1, group), os.Chmod(s.path, 0o660), letThrough(runDir, group))
}

// letThrough lets the group pass through a private folder, but not list it.
func letThrough(folder string, group int) error {
	info, err := os.Stat(folder)
	if err != nil || info.Mode()&0o001 != 0 {
		return err
	}
	return errors.Join(os.Chown(folder, -1, group), os.Chmod(folder, info.Mode()|0o010))
}

// Close stops listening and removes the socket. It may be called more than once.
func (s *Socket) Close() {
	if s.listener != nil && s.listener.Close() == nil {
		os.Remove(s.path)
	}
	s.lock.Close()
}

// withShortPath reaches a socket whose path is too long through its folder's descriptor.
func withShortPath(path string, use func(path string) error) error {
	if len(path) <= maxSocketPath {
		return use(path)
	}
	folder, err := os.OpenFile(filepath.Dir(path), unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer folder.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), filepath.Base(path)))
}

// isOwner asks the kernel whether the peer is the agent's own user or root.
func isOwner(conn *net.UnixConn) bool {
	raw, err := conn.SyscallConn()
	if err != nil {
		return false
	}
	owner := false
	err = raw.Control(func(fd uintptr) {
		peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
		owner = err == nil && (peer.Uid == 0 || peer.Uid == uint32(os.Geteuid()))
	})
	return err == nil && owner
}
