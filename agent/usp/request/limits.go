package request

import "github.com/stbagent/stbagent/internal/usp/wire"

// A short request can name a large table many times, so the size of its record does not bound its memory.
const (
	// maxPaths is about as many real paths as fit in a record.
	maxPaths = 5000
	// maxResponse bounds the bytes that a response takes in memory.
	maxResponse = 5 << 20
	// maxWrites bounds the objects and values of a Set or an Add after its searches, and
	// maxWritten the bytes of their paths and values.
	maxWrites  = 10_000
	maxWritten = 2 << 20
)

// entrySize is what an entry of a response takes besides its text.
const entrySize = 48

// budget is how much of maxResponse has been used.
type budget int

// spend counts an entry with so many bytes of text, and reports whether there is room for it.
func (b *budget) spend(text int) bool {
	if !b.isSpent() {
		*b += budget(entrySize + text)
	}
	return !b.isSpent()
}

func (b *budget) isSpent() bool { return *b > maxResponse }

func tooLarge() *wire.Error {
	return wire.Errorf(wire.ResourcesExceeded, "the response would be too large; ask for less at a time")
}

func tooManyPaths() *wire.Error {
	return wire.Errorf(wire.ResourcesExceeded, "one request may have %d paths", maxPaths)
}

// checkWrites takes the entries of a Set or an Add, and the objects that each names.
func checkWrites(entries []wire.ObjectSettings, asked *paths) *wire.Error {
	var writes, written int
	for i, entry := range entries {
		for _, object := range asked.results[i].Paths {
			writes += 1 + len(entry.Settings)
			written += len(entry.Path)
			for _, setting := range entry.Settings {
				written += len(object) + len(setting.Param) + len(setting.Value)
			}
			if writes > maxWrites || written > maxWritten {
				return wire.Errorf(wire.ResourcesExceeded, "one message may change %d objects and values, of %d bytes together", maxWrites, maxWritten)
			}
		}
	}
	return nil
}
