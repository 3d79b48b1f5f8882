package datamodel

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
)

// Change gives a parameter a new value.
type Change struct {
	Path, Value string
}

// Request is a Change as someone asked for it.
type Request struct {
	Change
	// SentAs is the type that the sender gave. String passes for any type,
	// because some servers send everything as one.
	SentAs Type
}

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

// PathsOf lists the paths of changes.
func PathsOf(changes []Change) []string {
	paths := make([]string, len(changes))
	for i, change := range changes {
		paths[i] = change.Path
	}
	return paths
}

// batch is the changes of one transaction that share a writer.
type batch struct {
	writer  *Writer
	changes []Change
}

// Set validates, commits and applies requests: all of them or none, also over
// a crash. It returns them in canonical form. Bad parameters give a Rejection.
func (m *Model) Set(ctx context.Context, requests []Request) ([]Change, error) {
	m.changing.Lock()
	defer m.changing.Unlock()

	added := m.planRows(ctx)
	if m.autoCreate {
		if err := added.addMissing(requests); err != nil {
			return nil, err
		}
	}
	return added.view.set(ctx, requests, added)
}

// set is Set on a view from planRows, with the rows that come with it.
func (m *Model) set(ctx context.Context, requests []Request, added *newRows) ([]Change, error) {
	requests = added.withAliases(ctx, requests)
	found, err := m.findTargets(ctx, requests)
	if err != nil {
		return nil, err
	}
	changes, err := m.validate(requests, found)
	if err != nil {
		return nil, err
	}
	batches := batchByWriter(changes, found.params)
	if rejection := m.checkTogether(ctx, found.keys, changes, batches); rejection != nil {
		return nil, rejection.asRequested(requests, found.paths)
	}
	chosen := found.chooseAliases(changes, m.data())
	err = m.commit(ctx, changes, batches, found.params, func(saved *savedData) {
		added.store(saved)
		saved.storeAliases(chosen)
		m.storeReferences(saved, requests, changes, found.params)
		m.storeNote(saved)
	})
	if err != nil {
		added.forget()
		return nil, err
	}
	m.announceValues(changes, found.params)
	if added.rows != nil {
		m.announcePaths(RowAdded, added.rows...)
	}
	return changes, nil
}

// checkTogether judges changes that are each valid by themselves.
func (m *Model) checkTogether(ctx context.Context, keys []rowKey, changes []Change, batches []batch) Rejection {
	rejection := m.checkKeys(ctx, keys, changes)
	for _, b := range batches {
		if b.writer.Check != nil {
			rejection = append(rejection, b.writer.Check(b.changes)...)
		}
	}
	return rejection
}

func (m *Model) announceValues(changes []Change, params map[string]*Param) {
	announced := make([]Changed, len(changes))
	for i, change := range changes {
		announced[i] = Changed{Path: change.Path, Value: change.Value, HasValue: !params[change.Path].Secret}
	}
	m.announce(ValuesSet, announced)
}

// commit stores changes, and with them whatever also changes, and has their writers apply them.
func (m *Model) commit(ctx context.Context, changes []Change, batches []batch, params map[string]*Param, also func(*savedData)) error {
	batches = slices.DeleteFunc(slices.Clone(batches), func(b batch) bool { return b.writer.defers() })
	for _, b := range batches {
		if b.writer.replayed() {
			b.writer.applying.Lock()
			defer b.writer.applying.Unlock()
		}
	}
	before := m.saved.Get()
	err := m.grow(func(saved *savedData) error {
		for _, change := range changes {
			param := params[change.Path]
			if param.stored {
				put(&saved.Values, change.Path, change.Value)
			}
			if param.Writer.replayed() && !param.Writer.defers() {
				put(&saved.Unapplied, change.Path, change.Value)
			}
			m.noteWritten(saved, param)
		}
		also(saved)
		m.deferWrites(saved, before, changes, params)
		return nil
	})
	if err != nil {
		return err
	}
	for i, b := range batches {
		if b.writer.Apply == nil {
			continue
		}
		if err := b.writer.Apply(ctx, b.changes); err != nil {
			return errors.Join(unavailable(b.changes[0].Path, err), m.undo(ctx, before, batches[:i+1], params))
		}
	}
	if slices.ContainsFunc(batches, func(b batch) bool { return b.writer.replayed() }) {
		m.markApplied(changes)
	}
	return nil
}

func (w *Writer) replayed() bool { return w != nil && w.Apply != nil && !w.Volatile }

func (m *Model) storeNote(saved *savedData) {
	if m.note.Path != "" && saved.Values[m.note.Path] != m.note.Value {
		put(&saved.Values, m.note.Path, m.note.Value)
	}
}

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

// undo commits the old values, then gives them to the writers that saw the new ones.
func (m *Model) undo(ctx context.Context, before *savedData, touched []batch, params map[string]*Param) error {
	err := m.saved.SaveBestEffort(func(saved *savedData) {
		*saved = *before
		saved.Unapplied = maps.Clone(before.Unapplied)
		for _, b := range touched {
			for _, change := range b.changes {
				old, known := params[change.Path].restorable(before)
				if known && b.writer.replayed() {
					put(&saved.Unapplied, change.Path, old)
				}
			}
		}
	})
	for _, b := range touched {
		// The failure that is being reported covers a writer that fails again; the
		// old value stays on record for the next Replay.
		_ = m.applyAgain(ctx, b, m.saved.Get().Unapplied)
	}
	return err
}

// restorable returns the value that the parameter had, if that can be known.
func (p *Param) restorable(before *savedData) (string, bool) {
	if value, ok := before.Values[p.Path]; ok && p.stored {
		return value, true
	}
	return p.Value, p.Err == nil && !p.Secret
}

func (m *Model) markApplied(changes []Change) {
	// If this cannot be saved, the changes are applied once more after a restart.
	_ = m.saved.SaveBestEffort(func(saved *savedData) {
		for _, change := range changes {
			delete(saved.Unapplied, change.Path)
		}
	})
}

// Restore durably replaces settings without asking their writers. A nil value
// returns the setting to its factory value.
func (m *Model) Restore(values map[string]*string) error {
	m.changing.Lock()
	defer m.changing.Unlock()
	// The change stays in memory even if it cannot be saved.
	defer m.announcePaths(ValuesSet, slices.Sorted(maps.Keys(values))...)
	return m.saved.SaveBestEffort(func(saved *savedData) {
		for path, value := range values {
			if value == nil {
				delete(saved.Values, path)
			} else {
				put(&saved.Values, path, *value)
			}
		}
	})
}
