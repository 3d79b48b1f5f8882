// Package lightnotify finds the changes that go in lightweight notifications, and
// sends them (TR-069 Annex M). It is independent of the notifications in Informs.
package lightnotify

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/valuewatch"
	"github.com/stbagent/stbagent/internal/redact"
)

// maxTaken bounds the parameters that are sent at one time.
const maxTaken = 200

// Watcher compares the parameters at levels 3 to 6 with their last known values.
// The zero value is ready. It is not safe for concurrent use.
type Watcher struct {
	// known is nil until the first Scan.
	known   valuewatch.Known
	pending map[string]datamodel.Param
	// due says that what is pending is to be sent as soon as possible.
	due bool
}

// HasScanned reports whether there are values to compare with.
func (w *Watcher) HasScanned() bool { return w.known != nil }

// Scan reads the parameters, but for those that except selects.
func (w *Watcher) Scan(ctx context.Context, model *datamodel.Model, except ...string) {
	levels := maps.Collect(model.LightweightLevels())
	if len(levels) == 0 {
		*w = Watcher{}
		return
	}
	if !w.HasScanned() {
		w.known = valuewatch.Known{}
		w.pending = map[string]datamodel.Param{}
	}
	w.known.Keep(func(path string) bool { return levels[path] != datamodel.Off })
	maps.DeleteFunc(w.pending, func(path string, _ datamodel.Param) bool { return levels[path] == datamodel.Off })

	// A parameter that is gone or unreadable has not changed value.
	_ = model.Get(ctx, slices.Collect(maps.Keys(levels)), func(p *datamodel.Param) {
		if p.Secret || slices.ContainsFunc(except, func(path string) bool { return datamodel.Path(path).Selects(p.Path) }) {
			return
		}
		if w.known.Note(p) {
			w.pending[p.Path] = *p
			w.due = w.due || levels[p.Path].IsActiveLightweight()
		}
	})
}

// MarkChanged has the next Scan take these parameters for changed.
func (w *Watcher) MarkChanged(paths []string) {
	for _, path := range paths {
		if w.known.Has(path) {
			w.known.MarkChanged(path)
		}
	}
}

// Accept takes the values that the ACS has just written as known.
func (w *Watcher) Accept(ctx context.Context, model *datamodel.Model, written []string) {
	var watched []string
	for _, path := range written {
		if w.known.Has(path) {
			watched = append(watched, path)
			delete(w.pending, path)
		}
	}
	if watched != nil {
		// An unreadable one keeps its old value.
		_ = model.Get(ctx, watched, func(p *datamodel.Param) { w.known.Note(p) })
	}
}

// Trigger makes the passive changes due.
func (w *Watcher) Trigger() { w.due = len(w.pending) > 0 }

// IsDue reports whether Take should be called.
func (w *Watcher) IsDue() bool { return w.due && len(w.pending) > 0 }

// Take returns pending changes, and forgets them. A datagram is in clear text, so
// the login and the query of a URL are hidden.
func (w *Watcher) Take() (params []datamodel.Param) {
	// A map's order is random, so values that never stop changing cannot crowd out others.
	for path, p := range w.pending {
		if len(params) == maxTaken {
			break
		}
		p.Value = redact.URL(p.Value)
		params = append(params, p)
		delete(w.pending, path)
	}
	w.due = len(w.pending) > 0
	slices.SortFunc(params, func(a, b datamodel.Param) int { return strings.Compare(a.Path, b.Path) })
	return params
}
