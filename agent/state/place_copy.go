package state

import (
	"os"
	"path/filepath"
)

// canDoWithoutMount reports whether only Copy is on the mount, and is not needed.
func (p Place) canDoWithoutMount() bool {
	return p.Copy != "" && bestCopy(readCopies(p.Dir)) != nil
}

// readStateOrCopy returns Dir's files and, if they hold no state, those in Copy too.
func (p Place) readStateOrCopy() []*stateFile {
	copies := readCopies(p.Dir)
	if p.Copy == "" || bestCopy(copies) != nil || firstReadErr(copies) != nil || p.CheckMount() != nil {
		return copies
	}
	return append(copies, readCopies(p.Copy)...)
}

// renewCopy is called only at the start, when a disk that holds Copy is still spinning.
func (f *Folder) renewCopy(content []byte) {
	if f.place.Copy == "" || f.place.CheckMount() != nil {
		return
	}
	other := &Folder{place: Place{Dir: f.place.Copy}, sum: f.sum}
	if other.isCurrent(fileName) {
		return
	}
	defer other.Close()
	err := other.lock()
	if err == nil {
		err = other.Replace(content)
	}
	if err != nil {
		f.log.Warn("state_copy cannot be renewed", "error", err)
	}
}

// removeCopy keeps what a reset has forgotten from coming back.
func (f *Folder) removeCopy() {
	if f.place.Copy == "" || f.holds(f.place.Copy) {
		return
	}
	for _, name := range []string{spareName, fileName, spareName + damagedSuffix, fileName + damagedSuffix} {
		_ = os.Remove(filepath.Join(f.place.Copy, name)) // If this fails, the next start overwrites it.
	}
}
