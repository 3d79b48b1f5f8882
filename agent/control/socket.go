package control

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// acceptPause spaces out the attempts while descriptors or memory are short.
const acceptPause = time.Second

// Socket takes the connections to one agent. It listens on a file in run_dir,
// and for the agent's own user also on an abstract address (unix(7)). That needs
// no folder, so the command line works while run_dir is read-only or not mounted.
type Socket struct {
	runDir string
	config Config
	log    *slog.Logger

	connections chan *net.UnixConn
	closed      chan struct{}
	abstract    *net.UnixListener

	mu   sync.Mutex
	file *socketFile
}

// Listen opens the abstract address; OpenFile adds the file. Clients wait until
// Serve or ServeStarting is called.
func Listen(runDir string, config Config, log *slog.Logger) *Socket {
	s := &Socket{runDir: runDir, config: config, log: log, connections: make(chan *net.UnixConn), closed: make(chan struct{})}
	var err error
	s.abstract, err = net.ListenUnix("unix", abstractAddress(SocketPath(runDir)))
	if err != nil {
		log.Warn("the control socket depends on run_dir", "error", err)
		return s
	}
	// An abstract address has no permissions of its own.
	go s.accept(s.abstract, isOwner)
	return s
}

// abstractAddress names the root folder too, because containers may share a
// network namespace and yet have an agent each.
func abstractAddress(path string) *net.UnixAddr {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	var root unix.Stat_t
	_ = unix.Stat("/", &root) // Without it, the path alone names the agent.
	digest := sha256.Sum256(fmt.Appendf(nil, "%d %d %s", root.Dev, root.Ino, path))
	return &net.UnixAddr{Name: fmt.Sprintf("@stbagent-%x", digest[:16])}
}

// OpenFile opens the socket in run_dir, unless it is there already. Call it
// again after that folder may have been mounted over.
func (s *Socket) OpenFile() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != nil && s.file.isInPlace() {
		return nil
	}
	file, err := listenInFolder(s.runDir, s.config)
	if err != nil {
		return err
	}
	if s.file != nil {
		s.file.close()
	}
	s.file = file
	go s.accept(file.listener, func(*net.UnixConn) bool { return true })
	return nil
}

func (s *Socket) accept(listener *net.UnixListener, isAllowed func(*net.UnixConn) bool) {
	for {
		conn, err := listener.AcceptUnix()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			s.log.Warn("control socket cannot accept", "error", err)
			time.Sleep(acceptPause)
		case !isAllowed(conn):
			conn.Close()
		default:
			select {
			case s.connections <- conn:
			case <-s.closed:
				conn.Close()
			}
		}
	}
}

// next returns nil once ctx has ended.
func (s *Socket) next(ctx context.Context) *net.UnixConn {
	select {
	case conn := <-s.connections:
		return conn
	case <-ctx.Done():
		return nil
	}
}

// Close stops listening and removes the file.
func (s *Socket) Close() {
	close(s.closed)
	if s.abstract != nil {
		s.abstract.Close()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file != nil {
		s.file.close()
	}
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
