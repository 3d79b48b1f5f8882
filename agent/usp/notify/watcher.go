package notify

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/valuewatch"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// watcher finds the values and rows that have changed for one controller. It reads every row
// that a search could match, so that a row which merely begins to match is not taken for new.
type watcher struct {
	model   *datamodel.Model
	watches []*watch
	values  valuewatch.Known
	rows    map[string]bool
}

// follow takes the present subscriptions, and reports whether what is watched has changed.
func (w *watcher) follow(ctx context.Context, subscriptions []*subscription) (changed bool) {
	before := w.watches
	w.watches = nil
	for _, s := range subscriptions {
		i := slices.IndexFunc(before, func(old *watch) bool { return old.subject() == s.subject() })
		switch {
		case i >= 0:
			before[i].subscription = s
			w.watches = append(w.watches, before[i])
		case s.isAboutChanges():
			w.watches = append(w.watches, newWatch(ctx, w.model, s))
			changed = true
		}
	}
	return changed || len(w.watches) != len(before)
}

func (w *watcher) needsPolling() bool {
	return slices.ContainsFunc(w.watches, func(each *watch) bool { return each.needsPolling })
}

// expect takes the paths that were published, and whether each was a pulse. It reports whether
// they call for a scan, which the counters that a player publishes every second do not.
func (w *watcher) expect(ctx context.Context, published map[string]bool) (needsScan bool) {
	model := w.model.WithWait(datamodel.Wait{Length: datamodel.NoWait})
	// A path that was withdrawn is unknown, and stays in the list.
	_ = model.Describe(ctx, slices.Collect(maps.Keys(published)), func(p *datamodel.Param) {
		if p.IgnoresValueChange() {
			delete(published, p.Path)
		}
	})
	for path, isPulse := range published {
		// A pulse and a first value are changes that no comparison can show.
		if w.values != nil && (isPulse || !w.values.Has(path)) {
			w.values.MarkChanged(path)
		}
	}
	return len(published) > 0
}

// scan reports new rows, then values, then the rows that have gone.
func (w *watcher) scan(ctx context.Context, wait datamodel.Wait, report func(*subscription, wire.Notification)) {
	if w.watches == nil {
		*w = watcher{model: w.model}
		return
	}
	model := w.model.WithWait(wait)
	views := make([]view, len(w.watches))
	var valuePaths, rowPaths []string
	for i, each := range w.watches {
		views[i] = each.look(ctx, model)
		if each.kind == valueChange {
			valuePaths = append(valuePaths, views[i].paths...)
		} else {
			rowPaths = append(rowPaths, views[i].paths...)
		}
	}
	created, deleted := w.compareRows(ctx, model, rowPaths)
	changed := w.compareValues(ctx, model, valuePaths)

	tell := func(kind notifType, path string, what wire.Notification) {
		for i, each := range w.watches {
			if each.kind == kind && each.selects(views[i], path) {
				report(each.subscription, what)
			}
		}
	}
	keys := model.KeysOf(ctx, created...)
	for _, row := range created {
		creation := &wire.ObjectCreation{Path: row}
		for _, key := range keys[row] {
			creation.UniqueKeys = append(creation.UniqueKeys, wire.Param{Name: key.Path, Value: key.Value})
		}
		tell(objectCreation, row, creation)
	}
	for _, change := range changed {
		tell(valueChange, change.Path, change)
	}
	for _, row := range deleted {
		tell(objectDeletion, row, &wire.ObjectDeletion{Path: row})
	}
	for i, each := range w.watches {
		each.last = &views[i]
	}
}

func (w *watcher) compareValues(ctx context.Context, model *datamodel.Model, paths []string) (changed []*wire.ValueChange) {
	if w.values == nil {
		w.values = valuewatch.Known{}
	}
	seen := make(map[string]bool, len(w.values))
	model.Visit(ctx, paths, datamodel.Visitor{Param: func(p *datamodel.Param) {
		if p.IgnoresValueChange() {
			return
		}
		seen[p.Path] = true
		if p.Err == nil && w.values.Note(p) {
			changed = append(changed, &wire.ValueChange{Path: p.Path, Value: p.Value})
		}
	}})
	w.values.Keep(func(path string) bool { return seen[path] })
	return changed
}

func (w *watcher) compareRows(ctx context.Context, model *datamodel.Model, paths []string) (created, deleted []string) {
	rows := map[string]bool{}
	for _, row := range model.Resolve(ctx, paths...) {
		rows[row] = true
		if !w.rows[row] {
			created = append(created, row)
		}
	}
	missing := w.rows
	w.rows = rows
	maps.DeleteFunc(missing, func(row string, _ bool) bool { return rows[row] })
	for _, row := range model.Resolve(ctx, slices.Collect(maps.Keys(missing))...) {
		delete(missing, row) // It is merely no longer watched.
	}
	// One row tells whether its table can be listed at present.
	isListed := map[string]bool{}
	for _, row := range slices.Sorted(maps.Keys(missing)) {
		table, _ := datamodel.Path(row).Split()
		if _, isKnown := isListed[table]; !isKnown {
			isListed[table] = isAbsent(ctx, model, row)
		}
		if isListed[table] {
			deleted = append(deleted, row)
		} else {
			rows[row] = true
		}
	}
	return created, deleted
}

func isAbsent(ctx context.Context, model *datamodel.Model, row string) bool {
	refusal, isRefused := errors.AsType[*datamodel.Error](model.Describe(ctx, []string{row}, func(*datamodel.Param) {}))
	return isRefused && refusal.Reason == datamodel.UnknownPath
}
