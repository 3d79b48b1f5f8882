package datamodel

import (
	"context"
	"sync"
)

// Writer takes the writes to the parameters that were declared with it. All of
// one transaction's changes to them arrive in one call. Declare the same Writer
// in every walk, so that its Apply is never called twice at once.
type Writer struct {
	// Check judges the changes together, before anything is stored. It may be nil.
	Check func(changes []Change) Rejection
	// Apply puts committed changes into effect. It is called again after a
	// crash, so it must be idempotent. If it fails, the whole transaction is
	// undone by applying the old values. It may be nil, and must not start
	// another transaction.
	Apply func(ctx context.Context, changes []Change) error
	// Volatile effects die with the process, so they are not replayed. They are
	// applied last and must not fail.
	Volatile bool
	// Unavailable, unless it is nil, refuses every write before anything is stored.
	Unavailable error
	// DeferTo names a hook that applies the writes later, and may undo them. The
	// model then only records them as Deferred, and does not call Apply.
	DeferTo string

	// applying keeps a replay and a transaction from using the Writer at once. It
	// takes the place of the model's lock there, so that an Apply that hangs in a
	// replay holds up no other Writer.
	applying sync.Mutex
}

// batch is the changes of one transaction that share a writer.
type batch struct {
	writer  *Writer
	changes []Change
}

// failed refuses each of the changes, since their Writer does not say which it could not apply.
func (b batch) failed(cause error) (all obstacles) {
	for _, change := range b.changes {
		all = append(all, unavailable(change.Path, cause))
	}
	return all
}

func (w *Writer) replayed() bool { return w != nil && w.Apply != nil && !w.Volatile }

// batchByWriter keeps the order of first mention, with volatile writers last.
func batchByWriter(changes []Change, params map[string]*Param) []batch {
	var batches []batch
	position := map[*Writer]int{}
	for _, volatile := range []bool{false, true} {
		for _, change := range changes {
			param := params[change.Path]
			if param == nil || param.Writer == nil || param.Writer.Volatile != volatile {
				continue
			}
			i, ok := position[param.Writer]
			if !ok {
				i = len(batches)
				position[param.Writer] = i
				batches = append(batches, batch{writer: param.Writer})
			}
			batches[i].changes = append(batches[i].changes, change)
		}
	}
	return batches
}
