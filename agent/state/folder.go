package state

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"
)

const (
	fileName      = "state.json"
	spareName     = "state.json.spare"
	damagedSuffix = ".damaged"
)

// ErrLocked says that another agent is using the state folder.
var ErrLocked = errors.New("another stbagent is using this state folder")

var errUnreadState = errors.New("state_dir now holds a state that was not there at the start; restart the agent once it is mounted")

// Folder is a state folder that this process has to itself.
type Folder struct {
	*Store
	path string
	// handle holds the lock. It is nil while the folder cannot be made.
	handle *os.File
	// sum is the digest of the state that was last read or written.
	sum [sha256.Size]byte
}

// Open locks the folder and loads its state. A damaged file is set aside in
// favour of the spare copy, and a folder that cannot be written still gives a
// store, since a box that cannot save must still reach its ACS.
func Open(path string, log *slog.Logger) (*Folder, error) {
	folder := &Folder{path: path}
	if err := folder.lock(); errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.ENOSPC) {
		log.Warn("state folder cannot be made; nothing can be saved", "error", err)
	} else if err != nil {
		return nil, fmt.Errorf("state_dir %s: %w", path, err)
	}
	store, content, err := load(path, folder, func(file string, cause error) {
		log.Warn("state file is damaged and was set aside", "file", file+damagedSuffix, "error", cause)
		_ = os.Rename(file, file+damagedSuffix) // On a read-only folder it stays, and is passed over again.
	})
	if err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	folder.Store, folder.sum = store, sha256.Sum256(content)
	if content != nil && (!folder.isCurrent(fileName) || !folder.isCurrent(spareName)) {
		log.Warn("state restored from its last good copy")
		if err := folder.Replace(content); err != nil {
			log.Warn("state cannot be saved", "error", err)
		}
	}
	return folder, nil
}

// Peek loads the folder's state into memory without locking or changing it.
func Peek(path string) (*Store, error) {
	store, _, err := load(path, nil, func(string, error) {})
	return store, err
}

func load(path string, medium Medium, damaged func(file string, cause error)) (*Store, []byte, error) {
	for _, name := range []string{fileName, spareName} {
		file := filepath.Join(path, name)
		content, err := os.ReadFile(file)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case errors.Is(err, fs.ErrPermission):
			return nil, nil, err
		case err == nil:
			var store *Store
			if store, err = New(content, medium); err == nil {
				return store, content, nil
			}
		}
		damaged(file, err)
	}
	store, err := New(nil, medium)
	return store, nil, err
}

func (f *Folder) isCurrent(name string) bool {
	found, err := os.ReadFile(filepath.Join(f.path, name))
	return err == nil && sha256.Sum256(found) == f.sum
}

// lock takes the lock on the folder itself, which works on a read-only one too.
func (f *Folder) lock() error {
	if err := makeDurably(f.path); err != nil {
		return err
	}
	handle, err := os.Open(f.path)
	if err != nil {
		return err
	}
	if err := syscall.Flock(int(handle.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		if errors.Is(err, syscall.EWOULDBLOCK) {
			err = ErrLocked
		}
		return errors.Join(err, handle.Close())
	}
	f.handle = handle
	return nil
}

// makeDurably makes a folder whose own entry survives a power cut.
func makeDurably(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(filepath.Clean(path))
	if err := makeDurably(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	handle, err := os.Open(parent)
	if err != nil {
		return err
	}
	return errors.Join(handle.Sync(), handle.Close())
}

// Close releases the lock.
func (f *Folder) Close() error {
	if f.handle == nil {
		return nil
	}
	return f.handle.Close()
}

// Replace implements Medium.
func (f *Folder) Replace(content []byte) error {
	if err := f.follow(); err != nil {
		return err
	}
	if err := f.install(fileName, content, true); err != nil {
		return err
	}
	f.sum = sha256.Sum256(content)
	if err := f.handle.Sync(); err != nil {
		return err
	}
	// The spare needs no sync, because Open renews one that a power cut spoiled.
	// A stale one must go: it could bring back what a factory reset removed.
	if f.install(spareName, content, false) != nil {
		_ = os.Remove(filepath.Join(f.path, spareName))
	}
	return nil
}

// follow moves the lock to the folder that is at the path now. It may have been
// impossible to make, removed by a factory reset's hook, or mounted over.
func (f *Folder) follow() error {
	if f.handle != nil {
		held, _ := f.handle.Stat()
		if found, err := os.Stat(f.path); err == nil && os.SameFile(held, found) {
			return nil
		}
		_ = f.Close() // Nothing is written through the handle.
		f.handle = nil
	}
	// What the ACS set on earlier boots must not be replaced by factory settings.
	if _, err := os.Stat(filepath.Join(f.path, fileName)); err == nil && !f.isCurrent(fileName) {
		return errUnreadState
	}
	return f.lock()
}

// purge removes the damaged files, which may hold what a reset is to forget.
func (f *Folder) purge() {
	for _, name := range []string{fileName, spareName} {
		_ = os.Remove(filepath.Join(f.path, name+damagedSuffix)) // Mostly there is none.
	}
}

func (f *Folder) install(name string, content []byte, sync bool) error {
	final := filepath.Join(f.path, name)
	draft, err := os.OpenFile(final+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if _, err = draft.Write(content); err == nil && sync {
		err = draft.Sync()
	}
	if err = errors.Join(err, draft.Close()); err == nil {
		err = os.Rename(draft.Name(), final)
	}
	if err != nil {
		_ = os.Remove(draft.Name()) // Gives the space back; the cause is already in err.
	}
	return err
}
