package datamodel

import (
	"context"
	"maps"
	"slices"
)

// DropInvalid returns each stored value or notification level that Set would
// have refused to its default, and lists their paths. A value whose parameter
// this release does not have stays, for the release that has it.
func (m *Model) DropInvalid(ctx context.Context) (paths []string) {
	m.changing.Lock()
	defer m.changing.Unlock()
	saved := m.saved.Get()

	var values, levels []string
	// The error only says that some of the parameters are unknown.
	_ = m.Describe(ctx, slices.Collect(maps.Keys(saved.Values)), func(p *Param) {
		value, stored := saved.Values[p.Path]
		if !stored || !p.stored {
			return
		}
		if _, err := p.Canonical(value); err != nil {
			values = append(values, p.Path)
		}
	})
	for path, chosen := range saved.Attributes {
		if chosen.Notification != nil && *chosen.Notification > Active {
			levels = append(levels, path)
		}
	}
	if values == nil && levels == nil {
		return nil
	}
	// If this cannot be saved, it is done again at the next start.
	_ = m.saved.SaveBestEffort(func(saved *savedData) {
		for _, path := range values {
			delete(saved.Values, path)
			delete(saved.Unapplied, path)
		}
		for _, path := range levels {
			saved.Attributes[path] = Attributes{OperatorOnly: saved.Attributes[path].OperatorOnly}
		}
	})
	return append(values, levels...)
}
