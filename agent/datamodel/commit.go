package datamodel

import (
	"context"
	"errors"
	"maps"
	"slices"
)

// commit stores changes, and with them whatever also changes, and has their writers apply them.
func (m *Model) commit(ctx context.Context, changes []Change, params map[string]*Param, also func(*savedData)) error {
	batches := slices.DeleteFunc(batchByWriter(changes, params), func(b batch) bool { return b.writer.defers() })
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
			if param.storedAs != "" {
				put(&saved.Values, param.storedAs, change.Value)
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
			return errors.Join(b.failed(err), m.undo(ctx, before, batches[:i+1], params))
		}
	}
	if slices.ContainsFunc(batches, func(b batch) bool { return b.writer.replayed() }) {
		m.markApplied(changes)
	}
	return nil
}

func (m *Model) storeNote(saved *savedData) {
	if m.note.Path != "" && saved.Values[m.note.Path] != m.note.Value {
		put(&saved.Values, m.note.Path, m.note.Value)
	}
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
