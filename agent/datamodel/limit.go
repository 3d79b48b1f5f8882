package datamodel

import "fmt"

// MaxStored bounds the bytes that values, rows and attributes take in the
// state. A write holds several copies of it in memory.
const MaxStored = 1 << 20

const (
	// entrySize covers an entry's punctuation, and its slot in a map.
	entrySize = 32
	// rowSize is far more than a row's number takes, because a row also adds
	// its columns to every reading of the tree.
	rowSize = 256
)

// grow commits a change that may need room. A state that is past the
// limit, as another release may leave it, still takes what does not enlarge it.
func (m *Model) grow(change func(*savedData) error) error {
	return m.saved.Commit(func(saved *savedData) error {
		room := max(MaxStored, saved.size())
		if err := change(saved); err != nil {
			return err
		}
		if saved.size() > room {
			return noRoom()
		}
		return nil
	})
}

func noRoom() *Error {
	return &Error{Path: RootPath, Reason: TableFull, Detail: fmt.Sprintf("stored values, rows and attributes may take at most %d bytes", MaxStored)}
}

func (s *savedData) size() (size int) {
	for path, value := range s.Values {
		size += valueSize(path, value)
	}
	for path, value := range s.Unapplied {
		// A setting does not count twice while it is being applied.
		if s.Values[path] != value {
			size += valueSize(path, value)
		}
	}
	for path, write := range s.Deferred {
		size += valueSize(path, write.Value) + len(write.Hook)
	}
	for path, table := range s.Tables {
		size += entrySize + len(path) + rowSize*len(table.Rows)
	}
	for path := range s.Written {
		// Nor does a parameter whose write is still unapplied.
		if _, counted := s.Unapplied[path]; !counted {
			size += entrySize + len(path)
		}
	}
	for table, aliases := range s.Aliases {
		size += entrySize + len(table)
		for _, chosen := range aliases {
			size += chosen.size()
		}
	}
	for path, reference := range s.References {
		size += valueSize(path, reference.Value) + valueSize("", reference.As)
	}
	for path := range s.Attributes {
		size += attributesSize(path)
	}
	return size
}

func valueSize(path, value string) int { return entrySize + len(path) + escapedSize(value) }

func attributesSize(path string) int { return 2*entrySize + len(path) }

// escapedSize is no less than what text takes as a JSON string.
func escapedSize(text string) int {
	size := len(text)
	for _, r := range text {
		switch {
		case r == '"', r == '\\', r == '\n':
			size++
		case r < ' ', r == '<', r == '>', r == '&', r == '\u2028', r == '\u2029':
			size += len(`u0000`)
		}
	}
	return size
}
