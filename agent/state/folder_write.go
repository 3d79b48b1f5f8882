package state

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// Replace implements Medium.
func (f *Folder) Replace(content []byte) error {
	if err := f.follow(); err != nil {
		return err
	}
	swapped := f.canSwap && f.swapIn(content) == nil
	f.canSwap = false
	if !swapped {
		if err := f.writeWhole(content); err != nil {
			return err
		}
	}
	f.sum = sha256.Sum256(content)
	if err := f.handle.Sync(); err != nil {
		return fmt.Errorf("%w: %w", errMayBeStored, err)
	}
	f.canSwap = f.renewSpare(content, swapped)
	return nil
}

// writeWhole makes a new state file. It leaves the spare, which may be the only good
// copy, alone unless the state file is good too.
func (f *Folder) writeWhole(content []byte) error {
	err := f.install(fileName, content, true)
	if errors.Is(err, syscall.ENOSPC) && f.takeRoomOfSpare(len(content)) {
		return f.install(fileName, content, true)
	}
	return err
}

// renewSpare reports whether the spare has the content. It needs no sync, because
// Open renews a spare that a power cut spoiled.
func (f *Folder) renewSpare(content []byte, inPlace bool) bool {
	if inPlace && patch(f.file(spareName), content, false) == nil {
		return true
	}
	if f.install(spareName, content, false) == nil {
		return true
	}
	// A stale one must go: it could bring back what a factory reset removed.
	_ = os.Remove(f.file(spareName))
	return false
}

// takeRoomOfSpare removes the spare if a file of the given size fits in its
// blocks. The old state file then gives the room back, so a flash that another
// program has filled still takes writes.
func (f *Folder) takeRoomOfSpare(size int) bool {
	const blockSize = 512 // The unit of st_blocks.
	var spare syscall.Stat_t
	path := f.file(spareName)
	if syscall.Stat(path, &spare) != nil || int64(size) > spare.Blocks*blockSize || !f.isCurrent(fileName) {
		return false
	}
	return os.Remove(path) == nil
}

func (f *Folder) install(name string, content []byte, sync bool) error {
	final := f.file(name)
	// A draft that a power cut left may be another name of the state file, so it must
	// not be truncated: swapIn makes such a link, and so does a rename on JFFS2.
	_ = syscall.Unlink(final + draftSuffix) // Mostly there is none.
	draft, err := os.OpenFile(final+draftSuffix, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = draft.Write(content)
	if err == nil && sync {
		err = draft.Sync()
	}
	err = errors.Join(err, draft.Close())
	if err == nil {
		err = os.Rename(draft.Name(), final)
	}
	if err != nil {
		_ = os.Remove(draft.Name()) // Gives the space back; the cause is already in err.
	}
	return err
}

// erase removes both copies, for a reset that cannot write.
func (f *Folder) erase() error {
	if err := f.follow(); errors.Is(err, ErrSuperseded) || errors.Is(err, ErrLocked) || errors.Is(err, errNotMounted) {
		return err
	}
	f.removeCopy()
	for _, name := range []string{spareName + draftSuffix, fileName + draftSuffix, spareName, fileName} {
		// A read-only file system refuses to remove even what is not there.
		if _, err := os.Lstat(f.file(name)); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := os.Remove(f.file(name)); err != nil {
			return err
		}
	}
	if f.handle != nil {
		_ = f.handle.Sync() // If this fails too, the flash is beyond help.
	}
	return nil
}

// removeDamaged removes the files that were set aside and those in Copy, which may
// hold what a reset is to forget.
func (f *Folder) removeDamaged() {
	f.removeCopy()
	for _, name := range []string{fileName, spareName} {
		_ = os.Remove(f.file(name + damagedSuffix)) // Mostly there is none.
	}
}
