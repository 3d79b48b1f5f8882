// Package notify finds the parameter changes that the ACS must hear of
// (TR-069 A.3.2.4, A.3.3.1).
package notify

import (
	"context"
	"maps"
	"slices"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/valuewatch"
)

// Watcher compares parameters with their last known values. It is not safe for
// concurrent use.
type Watcher struct {
	model *datamodel.Model
	// forced parameters are in every Inform, so their changes always count.
	forced []string
	// whileSet parameters are in every Inform while they have a value.
	whileSet []string
	known    valuewatch.Known
	changed  map[string]bool
	// backlog has those of changed that an Inform had no room for.
	backlog map[string]bool
	// sizeLimit bounds a Report's OptionalSize.
	sizeLimit int
}

// New returns a watcher. reported has values that the ACS saw in an earlier run.
func New(model *datamodel.Model, forced []string, reported map[string]string) *Watcher {
	known := make(valuewatch.Known, len(forced))
	maps.Copy(known, reported)
	return &Watcher{model: model, forced: forced, known: known, changed: map[string]bool{}, sizeLimit: maxOptionalSize}
}

// ListWhileSet puts parameters in every Inform while they have a value. Their
// notification is on by default, and their owner says when they change.
func (w *Watcher) ListWhileSet(paths []string) { w.whileSet = paths }

// isAlwaysRead is true of the parameters that are compared even if the ACS has chosen no notification.
func (w *Watcher) isAlwaysRead(path string) bool {
	return slices.Contains(w.forced, path) || slices.Contains(w.whileSet, path)
}

// NeedsPolling reports whether the ACS wants to hear at once of a value that
// may change without anyone saying so.
func (w *Watcher) NeedsPolling() bool {
	for path, level := range w.model.Watched() {
		if level == datamodel.Active && !w.isAlwaysRead(path) {
			return true
		}
	}
	return false
}

// Scan reads the watched parameters, and reports whether an actively notified
// one has changed since the last reading. It passes over what except selects.
func (w *Watcher) Scan(ctx context.Context, wait datamodel.Wait, except ...string) (active bool) {
	return w.read(ctx, wait, nil, except, func(*datamodel.Param) {})
}

func selected(paths []string, param string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return datamodel.Path(path).Selects(param) })
}

func (w *Watcher) read(ctx context.Context, wait datamodel.Wait, also, except []string, visit func(*datamodel.Param)) (active bool) {
	paths := slices.Concat(w.forced, w.whileSet, also)
	watched := map[string]bool{}
	for path := range w.model.Watched() {
		paths = append(paths, path)
		watched[path] = true
	}
	for _, path := range slices.Concat(w.forced, w.whileSet) {
		watched[path] = true
	}
	w.known.Keep(func(path string) bool { return watched[path] })

	// A parameter that is gone or unreadable has not changed value, and must not stop the Inform.
	_ = w.model.WithWait(wait).Get(ctx, paths, func(p *datamodel.Param) {
		if watched[p.Path] && !selected(except, p.Path) && w.known.Note(p) {
			level, _ := w.model.AttributesOf(p)
			if level != datamodel.Off || !slices.Contains(w.whileSet, p.Path) {
				w.changed[p.Path] = true
			}
			active = active || level == datamodel.Active
		}
		visit(p)
	})
	return active
}

// Known returns the newest values of the given parameters.
func (w *Watcher) Known(paths ...string) map[string]string {
	values := make(map[string]string, len(paths))
	for _, path := range paths {
		if value, ok := w.known[path]; ok {
			values[path] = value
		}
	}
	return values
}

// Pending lists the parameters whose changes are not yet delivered.
func (w *Watcher) Pending() []string { return slices.Sorted(maps.Keys(w.changed)) }

// MarkChanged marks changes as pending, such as those that an earlier run left. The
// next reading of each counts as a change.
func (w *Watcher) MarkChanged(paths []string) {
	for _, path := range paths {
		w.changed[path] = true
		w.known.MarkChanged(path)
	}
}

// DropUnwatched forgets the pending changes whose notification the ACS has turned off.
func (w *Watcher) DropUnwatched() {
	for path := range w.changed {
		if !w.model.IsWatched(path) && !w.isAlwaysRead(path) {
			delete(w.changed, path)
			delete(w.backlog, path)
		}
	}
}

// Forget drops the pending changes and the known values, so that the next
// reading is no change.
func (w *Watcher) Forget() {
	clear(w.changed)
	clear(w.backlog)
	clear(w.known)
}

// Accept takes the values that the ACS has just written as known: its own
// writes are never notified.
func (w *Watcher) Accept(ctx context.Context, written []string) {
	written = slices.DeleteFunc(slices.Clone(written), func(path string) bool { return !w.known.Has(path) })
	if len(written) > 0 {
		// An unreadable one keeps its old value.
		_ = w.model.Get(ctx, written, func(p *datamodel.Param) { w.known.Note(p) })
	}
}
