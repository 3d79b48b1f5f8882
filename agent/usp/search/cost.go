package search

import "github.com/stbagent/stbagent/internal/usp/wire"

// The limits on the searches of one request.
const (
	// maxWork bounds their time, as the values that they look at.
	maxWork = 1_000_000
	// maxHeld bounds their memory, in bytes.
	maxHeld = 8 << 20
	// maxMatches bounds what ResolveAll lists, wildcards included.
	maxMatches = 10_000
)

// What things take in memory besides their text.
const (
	readingSize = 48
	cellSize    = 24
	// groupedSize is for a cell that can be looked up by its value or its row.
	groupedSize = 80
	// pathSize is for a path while the model walks and answers it, and levelSize for each of its further names.
	pathSize  = 1000
	levelSize = 64
)

// listBytesPerValue is the length of list that takes as long to go through as one value to compare.
const listBytesPerValue = 16

// cost is how much of the limits has been used.
type cost struct{ work, held int }

func (c *cost) isTooHigh() bool { return c.work > maxWork || c.held > maxHeld }

func (c *cost) readList(list string) { c.work += 1 + len(list)/listBytesPerValue }

func tooMuch() *wire.Error {
	return wire.Errorf(wire.ResourcesExceeded, "the searches look at too much or match too much; ask for less at a time")
}
