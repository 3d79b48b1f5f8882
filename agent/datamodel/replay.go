package datamodel

import (
	"context"
	"errors"
	"maps"
	"slices"
)

// Replay applies the writes that a crash left committed but not applied.
// Meanwhile a transaction waits only if it needs the Writer that is at work.
func (m *Model) Replay(ctx context.Context) error {
	paths := slices.Sorted(maps.Keys(m.saved.Get().Unapplied))
	return m.replay(ctx, paths, func() map[string]string { return m.saved.Get().Unapplied })
}

// Reapply is Replay for the stored values of the named settings, in that order.
// It passes over those that were never set.
func (m *Model) Reapply(ctx context.Context, paths []string) error {
	return m.replay(ctx, paths, func() map[string]string { return m.saved.Get().Values })
}

// replay asks for the values anew for each Writer, since a transaction may have
// replaced them while an earlier one was at work.
func (m *Model) replay(ctx context.Context, paths []string, values func() map[string]string) error {
	if len(paths) == 0 {
		return nil
	}
	params := make(map[string]*Param, len(paths))
	// A parameter that does not exist at present keeps its write for a later replay.
	_ = m.Describe(ctx, paths, func(p *Param) { params[p.Path] = new(*p) })
	changes := make([]Change, len(paths))
	for i, path := range paths {
		changes[i].Path = path
	}
	var failures error
	for _, b := range batchByWriter(changes, params) {
		b.writer.applying.Lock()
		failures = errors.Join(failures, m.applyAgain(ctx, b, values()))
		b.writer.applying.Unlock()
	}
	return failures
}

// applyAgain gives a batch's Writer what values has for the batch's parameters.
func (m *Model) applyAgain(ctx context.Context, b batch, values map[string]string) error {
	var changes []Change
	for _, change := range b.changes {
		// A deferred write may be on trial, and must not be overwritten.
		_, isDeferred := m.Deferred()[change.Path]
		if value, ok := values[change.Path]; ok && !isDeferred {
			changes = append(changes, Change{change.Path, value})
		}
	}
	if changes == nil || !b.writer.replayed() {
		return nil
	}
	if err := b.writer.Apply(ctx, changes); err != nil {
		return unavailable(changes[0].Path, err)
	}
	m.markApplied(changes)
	return nil
}
