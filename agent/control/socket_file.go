package control

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	socketName = "control.sock"
	lockName   = "control.lock"
	// maxSocketPath is what sockaddr_un holds, less the final NUL.
	maxSocketPath = 107
)

// SocketPath is where the agent that has this run_dir listens.
func SocketPath(runDir string) string { return filepath.Join(runDir, socketName) }

// socketFile is the socket in run_dir.
type socketFile struct {
	listener *net.UnixListener
	path     string
	lock     *os.File
}

// listenInFolder makes runDir if need be and opens the socket in it, replacing
// one that a killed agent left.
func listenInFolder(runDir string, config Config) (*socketFile, error) {
	s := &socketFile{path: SocketPath(runDir)}
	if err := s.open(runDir, config); err != nil {
		s.close()
		return nil, fmt.Errorf("control socket %s: %w", s.path, err)
	}
	return s, nil
}

func (s *socketFile) open(runDir string, config Config) error {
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

// isInPlace is false once the folder has been removed or mounted over.
func (s *socketFile) isInPlace() bool {
	held, heldErr := s.lock.Stat()
	found, foundErr := os.Stat(s.lock.Name())
	return heldErr == nil && foundErr == nil && os.SameFile(held, found)
}

func (s *socketFile) close() {
	if s.listener != nil && s.listener.Close() == nil && s.isInPlace() {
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
