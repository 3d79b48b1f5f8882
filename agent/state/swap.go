package state

import (
	"bytes"
	"errors"
	"io"
	"os"
	"syscall"
)

// sectorSize is the unit in which a file is compared and written.
const sectorSize = 512

var errSharedFile = errors.New("the file has another name, whose content must not change")

// swapIn writes to the spare what it lacks of content, and has the two copies change
// names. The state file is never written to, and is at no instant missing, so a power
// cut leaves it whole for a release that checks no checksum. After an error, both
// copies hold what they held, or the spare is gone.
func (f *Folder) swapIn(content []byte) error {
	// The link keeps the old state file, to be the next spare. RENAME_EXCHANGE would need
	// none, but JFFS2 lacks it. Every release replaces a file of this name in its next
	// write, so one that a power cut leaves behind does not outlast a factory reset.
	kept := f.file(spareName + draftSuffix)
	if err := os.Link(f.file(fileName), kept); err != nil {
		return err
	}
	err := patch(f.file(spareName), content, true)
	if err == nil {
		err = os.Rename(f.file(spareName), f.file(fileName))
	}
	if err != nil {
		_ = os.Remove(kept) // Otherwise the next write removes it.
		f.restoreSpare()
		return err
	}
	_ = os.Rename(kept, f.file(spareName)) // Otherwise renewSpare makes a new one.
	return nil
}

// restoreSpare takes a refused change out of the spare. It keeps the
// file if it can, because on a full flash that is the only room for a write.
func (f *Folder) restoreSpare() {
	content, err := os.ReadFile(f.file(fileName))
	if err != nil || patch(f.file(spareName), content, false) != nil {
		_ = os.Remove(f.file(spareName)) // If this fails too, the next start renews it.
	}
}

// patch gives a file the content, by writing only the sectors that differ.
func patch(path string, content []byte, sync bool) error {
	file, err := os.OpenFile(path, os.O_RDWR|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return err
	}
	err = writeDifference(file, content)
	if err == nil && sync {
		err = syncData(file)
	}
	return errors.Join(err, file.Close())
}

func writeDifference(file *os.File, content []byte) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Sys().(*syscall.Stat_t).Nlink != 1 {
		return errSharedFile
	}
	// What is past the end of content is cut off, so it need not be read.
	found := make([]byte, min(info.Size(), int64(len(content))))
	if _, err := io.ReadFull(file, found); err != nil {
		return err
	}
	// Each round writes one run of sectors that differ, which may be empty, and skips the equal one after it.
	for start := 0; start < len(content); start += sectorSize {
		end := start
		for !bytes.Equal(sectorAt(found, end), sectorAt(content, end)) {
			end += sectorSize
		}
		if _, err := file.WriteAt(content[start:min(end, len(content))], int64(start)); err != nil {
			return err
		}
		start = end
	}
	if info.Size() > int64(len(content)) {
		return file.Truncate(int64(len(content)))
	}
	return nil
}

// sectorAt is short at the end of content, and empty past it.
func sectorAt(content []byte, offset int) []byte {
	return content[min(offset, len(content)):min(offset+sectorSize, len(content))]
}
