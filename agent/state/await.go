package state

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"syscall"
	"time"
)

const (
	// longestWait is how long a box waits for its state before it calls the factory ACS.
	longestWait = 10 * time.Minute

	// The pause between attempts to read the state doubles from the first to the longest.
	firstPause   = 100 * time.Millisecond
	longestPause = 30 * time.Second

	// settleTime lets a script that mounts in several steps finish.
	settleTime = time.Second
)

// Await is Open for a daemon. It waits for the mount, and tries again after an
// error that says nothing about the files' content. waiting is told why each time.
// After ten minutes it returns an empty store, which leaves the files alone.
// Call Watch with the same context next.
func (p Place) Await(ctx context.Context, log *slog.Logger, waiting func(cause error)) (*Folder, error) {
	folder := newFolder(p, log)
	var err error
	folder.changes, err = watchFolder(ctx, p.Dir)
	if err != nil {
		log.Warn("cannot watch state_dir", "error", err)
	}
	if err := folder.await(ctx, waiting); err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return folder, nil
}

func (f *Folder) await(ctx context.Context, waiting func(cause error)) error {
	deadline := time.Now().Add(longestWait)
	for pause := firstPause; ; {
		// The spare may be one write behind, so it stands in only for a file that stays unreadable.
		err := f.load(pause == longestPause)
		if err == nil || isPermanent(err) {
			return err
		}
		left := time.Until(deadline)
		if left <= 0 {
			f.log.Warn("starting from factory settings until the state appears", "error", err)
			_ = f.setErr(err)
			return nil
		}
		waiting(err)
		if !errors.Is(err, errNotMounted) {
			left = min(left, pause)
			pause = min(2*pause, longestPause)
		}
		if err := f.awaitChange(ctx, time.After(left)); err != nil {
			return err
		}
	}
}

// awaitChange returns nil once Dir may lead elsewhere, or at the alarm.
func (f *Folder) awaitChange(ctx context.Context, alarm <-chan time.Time) error {
	select {
	case <-f.changes:
		return sleep(ctx, settleTime)
	case <-alarm:
		return nil
	case <-f.superseded:
		return ErrSuperseded
	case <-ctx.Done():
		return ctx.Err()
	}
}

func sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Watch follows the folder through mounts and renames, and calls changed after
// each. An empty folder gets the state that is in memory. Watch returns
// ErrSuperseded when another state appears, or else ctx's error.
func (f *Folder) Watch(ctx context.Context, changed func()) error {
	for err := f.Err(); ; {
		var retry <-chan time.Time
		if needsRetry(err) {
			retry = time.After(longestPause)
		}
		if err := f.awaitChange(ctx, retry); err != nil {
			return err
		}
		err = f.recheck()
		if errors.Is(err, ErrSuperseded) {
			return err
		}
		changed()
	}
}

// needsRetry reports whether an error may hide a state, and may go away without
// a mount or rename that the kernel would report.
func needsRetry(err error) bool {
	return err != nil && !errors.Is(err, errNotMounted) && !errors.Is(err, syscall.EROFS) && !errors.Is(err, syscall.ENOSPC)
}

// recheck saves the state if the folder at Dir may lack it.
func (f *Folder) recheck() error {
	f.writing.Lock()
	defer f.writing.Unlock()
	isSaved := !f.unsaved && f.Err() == nil
	if f.holdsDir() && (isSaved || f.wasRemoved()) {
		return nil
	}
	return f.record(f.sections)
}

// wasRemoved reports whether the state file has gone since it was read or written.
// A factory reset's hook remounts a read-only flash to remove it, and it must not come back.
func (f *Folder) wasRemoved() bool {
	_, err := os.Lstat(f.file(fileName))
	return f.hasBeenStored() && errors.Is(err, fs.ErrNotExist)
}
