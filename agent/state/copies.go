package state

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	fileName      = "state.json"
	spareName     = "state.json.spare"
	draftSuffix   = ".new"
	damagedSuffix = ".damaged"
)

var errChecksum = errors.New("its checksum does not match")

// stateFile is one of the two copies, as it was found.
type stateFile struct {
	path    string
	content []byte
	// sections is nil unless the content is a state.
	sections document
	// damage is what is wrong with the content.
	damage error
	// readErr is a failure that says nothing about the content.
	readErr error
}

func readStateFile(path string) *stateFile {
	file := &stateFile{path: path}
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return file
	}
	if err != nil {
		file.readErr = err
		return file
	}
	file.content = content
	file.sections, file.damage = parse(content)
	if file.damage == nil && failsChecksum(content) {
		file.damage = errChecksum
	}
	return file
}

func (f *stateFile) isSound() bool { return f.sections != nil && f.damage == nil }

// readCopies returns the state file and, unless that is sound, the spare.
func readCopies(dir string) []*stateFile {
	main := readStateFile(filepath.Join(dir, fileName))
	if main.isSound() {
		return []*stateFile{main}
	}
	return []*stateFile{main, readStateFile(filepath.Join(dir, spareName))}
}

// firstReadErr is nil if every copy was read or is absent.
func firstReadErr(copies []*stateFile) error {
	for _, file := range copies {
		if file.readErr != nil {
			return file.readErr
		}
	}
	return nil
}

// bestCopy prefers a sound copy, but takes one that only fails its checksum
// rather than none: a wrong bit costs less than the factory settings would. It
// returns nil if no copy holds a state.
func bestCopy(copies []*stateFile) *stateFile {
	var best *stateFile
	for _, file := range copies {
		if file.isSound() {
			return file
		}
		if best == nil && file.sections != nil {
			best = file
		}
	}
	return best
}

// Peek loads the folder's state into memory without locking or changing it.
func Peek(path string) (*Store, error) {
	copies := readCopies(path)
	// A running agent may make the file its spare and write to it, while it is being
	// read. Only damage that a second reading shows too is real.
	for earlier := []byte(nil); copies[0].damage != nil && !bytes.Equal(copies[0].content, earlier); {
		earlier = copies[0].content
		copies = readCopies(path)
	}
	if err := firstReadErr(copies); err != nil {
		return nil, err
	}
	if best := bestCopy(copies); best != nil {
		return newStore(best.sections, nil), nil
	}
	return InMemory(), nil
}
