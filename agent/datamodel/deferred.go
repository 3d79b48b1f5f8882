package datamodel

import (
	"maps"
	"slices"
)

// DeferredWrite is a committed write that its Writer leaves to someone else to
// apply. The parameter reads as Value until Settle.
type DeferredWrite struct {
	Value string `json:"value"`
	// Hook is the Writer's DeferTo.
	Hook string `json:"hook"`
	// Stored is set for a setting whose value the model keeps.
	Stored bool `json:"stored,omitempty"`
	// Local is set if software on the box made the write.
	Local bool `json:"local,omitempty"`
}

func (w *Writer) defers() bool { return w != nil && w.DeferTo != "" }

// deferWrites records the changes whose Writers defer them. Their stored values
// stay as they were before, for the undo.
func (m *Model) deferWrites(saved, before *savedData, changes []Change, params map[string]*Param) {
	for _, change := range changes {
		param := params[change.Path]
		if !param.Writer.defers() {
			continue
		}
		write := DeferredWrite{Value: change.Value, Hook: param.Writer.DeferTo, Stored: param.stored, Local: isSubscriber(m.caller)}
		put(&saved.Deferred, change.Path, write)
		saved.keepValue(before, change.Path)
	}
}

// keepValue has a setting stored as it was before.
func (s *savedData) keepValue(before *savedData, path string) {
	delete(s.Values, path)
	if old, isStored := before.Values[path]; isStored {
		put(&s.Values, path, old)
	}
}

// Deferred returns the writes that are not settled, by path. The caller must not change the map.
func (m *Model) Deferred() map[string]DeferredWrite { return m.saved.Get().Deferred }

// HasDeferred reports whether one of the changes is committed but not settled.
func (m *Model) HasDeferred(changes []Change) bool {
	deferred := m.Deferred()
	return slices.ContainsFunc(changes, func(change Change) bool { return deferred[change.Path].Hook != "" })
}

// Settle ends deferred writes. If they are kept, the settings among them are
// stored. A later write of another value stays deferred. It is idempotent.
func (m *Model) Settle(writes map[string]DeferredWrite, kept bool) error {
	m.changing.Lock()
	defer m.changing.Unlock()
	if !kept {
		defer m.announcePaths(ValuesSet, slices.Sorted(maps.Keys(writes))...)
	}
	return m.saved.SaveBestEffort(func(saved *savedData) {
		for path, write := range writes {
			// A write that is missing is settled already, or its row was deleted.
			latest, isDeferred := saved.Deferred[path]
			if isDeferred && kept && write.Stored {
				put(&saved.Values, path, write.Value)
			}
			if latest == write {
				delete(saved.Deferred, path)
			}
		}
	})
}

// WithoutDeferred returns the same tree, with the values that it would have
// without the deferred writes.
func (m Model) WithoutDeferred() *Model {
	m.withoutDeferred = true
	return &m
}

// Restorable returns the value that p has, if that can be known. A secret is
// known only if the model stores it.
func (m *Model) Restorable(p *Param) (value string, known bool) { return p.restorable(m.saved.Get()) }
