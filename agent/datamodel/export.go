package datamodel

import (
	"context"
	"maps"
	"slices"
)

// Contents is what has been set in a model, without its secrets.
type Contents struct {
	// Values are those that the model stores.
	Values map[string]string `json:"values,omitempty"`
	// LiveValues are those that the box's software keeps, and the operator has written.
	LiveValues map[string]string `json:"live_values,omitempty"`
	// Rows has the numbers in each stored table that is not empty.
	Rows       map[string][]uint32   `json:"rows,omitempty"`
	Attributes map[string]Attributes `json:"attributes,omitempty"`
	// Aliases has, by table, those of the rows that are not stored.
	Aliases map[string][]ChosenAlias `json:"aliases,omitempty"`
}

// Export returns the model's contents, as no transaction is changing them. It leaves
// out a value whose parameter is unknown, since that may be another release's secret.
func (m *Model) Export(ctx context.Context) Contents {
	m.changing.Lock()
	defer m.changing.Unlock()
	saved := m.saved.Get()
	contents := Contents{
		Values: map[string]string{}, LiveValues: map[string]string{}, Rows: map[string][]uint32{}, Attributes: maps.Clone(saved.Attributes),
		Aliases: maps.Clone(saved.Aliases),
	}
	for path, chosen := range contents.Attributes {
		chosen.Lightweight = chosen.lightweight() // Import refuses one that a rollback has left stale.
		contents.Attributes[path] = chosen
	}
	// The error only says that some of the parameters are unknown or unreadable.
	_ = m.Get(ctx, slices.Concat(keysOf(saved.Values), keysOf(saved.Written)), func(p *Param) {
		value, isStored := saved.Values[p.Path]
		switch {
		case p.Secret:
		case p.stored && isStored:
			contents.Values[p.Path] = value
		case !p.stored && saved.Written[p.Path]:
			contents.LiveValues[p.Path] = p.Value
		}
	})
	for table := range m.editableObjects(ctx, TableKind, keysOf(saved.Tables)) {
		if rows := saved.Tables[table].Rows; len(rows) > 0 {
			contents.Rows[table] = slices.Clone(rows)
		}
	}
	return contents
}

func keysOf[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// noteWritten remembers the operator's write to a value that the model does not store.
func (m *Model) noteWritten(saved *savedData, p *Param) {
	if !p.stored && p.Writer.replayed() && !isSubscriber(m.caller) {
		put(&saved.Written, p.Path, true)
	}
}
