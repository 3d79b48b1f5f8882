package state

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// watchFolder signals, until ctx ends, whenever dir may have come to lead to
// another folder. It never polls. If the kernel refuses to report on mounts or
// on folders, the error says so and the other is still watched.
func watchFolder(ctx context.Context, dir string) (<-chan struct{}, error) {
	changes := make(chan struct{}, 1)
	path := &pathWatch{dir: dir}
	changed := func() {
		path.aim()
		select {
		case changes <- struct{}{}:
		default:
		}
	}
	pathErr := path.start(ctx, changed)
	return changes, errors.Join(pathErr, watchMounts(ctx, changed))
}

// watchMounts relies on the mount table, which wakes its pollers at each change
// (proc_pid_mounts(5)). Go's poller is edge-triggered, so it sleeps between them.
func watchMounts(ctx context.Context, changed func()) error {
	table, err := os.Open("/proc/self/mounts")
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = table.Close() })
	poller, err := table.SyscallConn()
	if err != nil {
		return err
	}
	go func() {
		// It returns only when the table is closed.
		_ = poller.Read(func(uintptr) (done bool) {
			changed()
			return false
		})
	}()
	return nil
}

// pathWatch has inotify report when a folder is moved away or, while it is
// missing, when something appears in its nearest parent. Writes cause no report.
type pathWatch struct {
	dir string

	mu      sync.Mutex
	inotify syscall.RawConn
	// watch is the descriptor of the one path that is watched.
	watch int
}

func (w *pathWatch) start(ctx context.Context, changed func()) error {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return os.NewSyscallError("inotify_init1", err)
	}
	events := os.NewFile(uintptr(fd), "inotify")
	context.AfterFunc(ctx, func() { _ = events.Close() })
	w.inotify, err = events.SyscallConn()
	if err != nil {
		return err
	}
	w.aim()
	go func() {
		buffer := make([]byte, unix.SizeofInotifyEvent+unix.NAME_MAX+1)
		for {
			if _, err := events.Read(buffer); err != nil {
				return
			}
			changed()
		}
	}()
	return nil
}

// aim moves the watch to what is at the path now.
func (w *pathWatch) aim() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.inotify == nil {
		return
	}
	// It fails only once the watch has ended.
	_ = w.inotify.Control(func(fd uintptr) {
		// A folder may appear between the look and the watch, so look again.
		for watched := ""; watched != nearestExisting(w.dir); {
			watched = nearestExisting(w.dir)
			w.move(int(fd), watched)
		}
	})
}

func (w *pathWatch) move(fd int, path string) {
	mask := uint32(unix.IN_MOVE_SELF)
	if path != w.dir {
		mask |= unix.IN_CREATE | unix.IN_MOVED_TO
	}
	watch, err := unix.InotifyAddWatch(fd, path, mask)
	if err != nil || watch == w.watch {
		return // After an error, the next write still finds out what is at the path.
	}
	_, _ = unix.InotifyRmWatch(fd, uint32(w.watch)) // There may be none.
	w.watch = watch
}

func nearestExisting(path string) string {
	for path != filepath.Dir(path) {
		if _, err := os.Stat(path); err == nil {
			break
		}
		path = filepath.Dir(path)
	}
	return path
}
