package state

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"
)

// ErrLocked says that another agent is using the state folder.
var ErrLocked = errors.New("another stbagent is using this state folder")

// ErrSuperseded says that the folder holds a state which this Folder has not
// read, such as that of a partition which was mounted late. Open it again.
var ErrSuperseded = errors.New("state_dir holds a state that was not there at the start")

// Place says where the state is kept.
type Place struct {
	Dir string
	// Mount, unless it is empty, is a mount point without which Dir is not the real one.
	// With a Copy it is that folder's, and is needed only while Dir has no state.
	Mount string
	// Copy, unless it is empty, is a folder that outlasts Dir. It gets the state at
	// each start, and gives it back when Dir has none.
	Copy string
}

// Folder is a state folder that this process has to itself.
type Folder struct {
	*Store
	place Place
	log   *slog.Logger

	// handle holds the lock. It is nil while the folder cannot be reached.
	handle *os.File
	// partition is where the locked folder is mounted. If that is unmounted, the
	// folder beneath it must not pass for the state's.
	partition string
	// sum is the digest of the state that was last read or written, and zero before that.
	sum [sha256.Size]byte
	// canSwap says that the last write made both copies and synced their names. Otherwise
	// the spare may be the only good copy, or still be the state file on the flash.
	canSwap bool
	// superseded is closed once another state has been found in the folder.
	superseded chan struct{}
	// changes says that Dir may lead to another folder. Await sets it.
	changes <-chan struct{}
}

func newFolder(place Place, log *slog.Logger) *Folder {
	folder := &Folder{place: place, log: log, superseded: make(chan struct{})}
	folder.Store = newStore(emptyDocument(), folder)
	return folder
}

// Open locks the folder and loads its state. A damaged file is set aside in
// favour of the spare copy, and a folder that cannot be written still gives a
// store, since a box that cannot save must still reach its ACS. An error leaves
// the files as they were. A daemon uses Await, which tries again.
func Open(path string, log *slog.Logger) (*Folder, error) { return Place{Dir: path}.Open(log) }

// Open is the package's Open for a folder that needs a mount.
func (p Place) Open(log *slog.Logger) (*Folder, error) {
	folder := newFolder(p, log)
	if err := folder.load(false); err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	return folder, nil
}

// load fills the Store. With skipUnreadable, one copy will do while the other cannot be read.
func (f *Folder) load(skipUnreadable bool) error {
	if err := f.place.CheckMount(); err != nil && !f.place.canDoWithoutMount() {
		return err
	}
	lockErr := f.lock()
	copies := f.place.readStateOrCopy()
	best := bestCopy(copies)
	if lockErr != nil && (best != nil || isPermanent(lockErr)) {
		return fmt.Errorf("state_dir %s: %w", f.place.Dir, lockErr)
	}
	if err := firstReadErr(copies); err != nil && (best == nil || !skipUnreadable) {
		return err
	}
	for _, file := range copies {
		f.setAside(file, best)
	}
	if best == nil {
		if lockErr != nil {
			f.log.Warn("state folder cannot be made; nothing can be saved", "error", f.setErr(lockErr))
		}
		return nil
	}
	f.publish(best.sections)
	f.sum = sha256.Sum256(best.content)
	f.renewCopy(best.content)
	if best != copies[0] {
		f.log.Warn("state restored from its last good copy")
	} else if best.isSound() && f.isCurrent(spareName) {
		return nil
	}
	if err := f.record(best.sections); err != nil {
		f.log.Warn("state cannot be saved", "error", err)
	}
	return nil
}

// isPermanent reports whether an error needs a person, so that waiting is of no use.
func isPermanent(err error) bool {
	return errors.Is(err, ErrLocked) || errors.Is(err, fs.ErrPermission) ||
		errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP) || errors.Is(err, syscall.ENAMETOOLONG)
}

// setAside keeps a damaged file for inspection, unless it is the best that there is.
func (f *Folder) setAside(file, best *stateFile) {
	switch {
	case file.damage == nil:
	case file == best:
		f.log.Warn("state file is damaged, and is used for want of a better copy", "file", file.path, "error", file.damage)
	default:
		f.log.Warn("state file is damaged and was set aside", "file", file.path+damagedSuffix, "error", file.damage)
		_ = os.Rename(file.path, file.path+damagedSuffix) // On a read-only folder it stays, and is passed over again.
	}
}

func (f *Folder) file(name string) string { return filepath.Join(f.place.Dir, name) }

func (f *Folder) isCurrent(name string) bool {
	found, err := os.ReadFile(f.file(name))
	return err == nil && sha256.Sum256(found) == f.sum
}

// lock takes the lock on the folder itself, which works on a read-only one too.
func (f *Folder) lock() error {
	_ = f.Close() // Nothing is written through the handle.
	f.canSwap = false
	if err := makeDurably(f.place.Dir); err != nil {
		return err
	}
	handle, err := os.Open(f.place.Dir)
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
	f.partition = mountPointOf(f.place.Dir)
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
	handle := f.handle
	if handle == nil {
		return nil
	}
	f.handle = nil
	return handle.Close()
}

// holdsDir reports whether Dir still leads to the folder that is locked.
func (f *Folder) holdsDir() bool { return f.holds(f.place.Dir) }

func (f *Folder) holds(path string) bool {
	if f.handle == nil {
		return false
	}
	held, heldErr := f.handle.Stat()
	found, foundErr := os.Stat(path)
	return heldErr == nil && foundErr == nil && os.SameFile(held, found)
}

// hasBeenStored is false until a state file has been read or written.
func (f *Folder) hasBeenStored() bool { return f.sum != [sha256.Size]byte{} }

// follow moves the lock to the folder that Dir leads to. That may have been
// impossible to make, removed by a factory reset's hook, or mounted over.
func (f *Folder) follow() error {
	select {
	case <-f.superseded:
		return ErrSuperseded
	default:
	}
	holds := f.holdsDir()
	if holds && f.hasBeenStored() {
		return nil
	}
	copies := readCopies(f.place.Dir)
	if !f.hasBeenStored() {
		copies = f.place.readStateOrCopy()
	}
	best := bestCopy(copies)
	if best != nil && sha256.Sum256(best.content) == f.sum {
		return f.lock()
	}
	if err := checkMount(cmp.Or(f.place.Mount, f.partition)); err != nil {
		return err
	}
	// What the ACS set on earlier boots must never be replaced unread.
	if best != nil {
		close(f.superseded)
		return ErrSuperseded
	}
	if err := firstReadErr(copies); err != nil || holds {
		return err
	}
	return f.lock()
}
