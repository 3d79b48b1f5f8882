package notify

import (
	"context"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/usp/search"
)

// watch is a subscription to values or rows.
type watch struct {
	*subscription
	needsPolling bool
	// last is nil until the first scan.
	last *view
}

// view is what a subscription's references stand for at one moment.
type view struct {
	// paths are what is read, and read has the same. matched has what the searches among them match.
	paths         []string
	read, matched search.Index[struct{}]
}

func (s *subscription) isAboutChanges() bool {
	return s.kind == valueChange || s.kind == objectCreation || s.kind == objectDeletion
}

// mayBeAffected reports whether a change of the parameter or row at path is a reason to read the model.
func (s *subscription) mayBeAffected(path string) bool {
	// A row that comes or goes changes a count, and takes its children and the references to it along.
	isRow := datamodel.Path(path).IsObject()
	return s.isAboutChanges() && slices.ContainsFunc(s.references, func(reference search.Path) bool {
		return isRow || reference.MayCover(path)
	})
}

func newWatch(ctx context.Context, model *datamodel.Model, s *subscription) *watch {
	w := &watch{subscription: s}
	for _, reference := range s.references {
		pattern, isWhole := reference.Pattern()
		w.needsPolling = w.needsPolling || !isWhole || w.canChangeUnannounced(ctx, model, pattern)
	}
	return w
}

// canChangeUnannounced reports whether only a reading can tell that something under pattern has changed.
func (w *watch) canChangeUnannounced(ctx context.Context, model *datamodel.Model, pattern string) bool {
	if w.kind != valueChange {
		row := search.Generic(w.target(pattern))
		return !model.Nodes(ctx, row)[row].Writable
	}
	nodes, _ := model.Schema(ctx, search.Generic(pattern)) // What the schema lacks can only be published.
	return slices.ContainsFunc(nodes, func(node datamodel.Node) bool {
		return node.Kind == datamodel.ParamKind && !node.Stored && !node.IgnoresValueChange()
	})
}

// target returns the path to read. For a subscription to rows, a table stands for its rows.
func (w *watch) target(path string) string {
	_, last := datamodel.Path(path).Split()
	if w.kind == valueChange || datamodel.Segment(last).IsRow() || strings.HasSuffix(path, anyRow) {
		return path
	}
	return path + anyRow
}

const anyRow = string(datamodel.Wildcard) + "."

func (w *watch) look(ctx context.Context, model *datamodel.Model) (v view) {
	for i, result := range search.Expand(ctx, model, w.references) {
		read := result.Paths
		if pattern, isWhole := w.references[i].Pattern(); isWhole {
			read = []string{pattern}
		}
		for _, path := range read {
			v.paths = append(v.paths, w.target(path))
			v.read.Add(w.target(path), struct{}{})
		}
		for _, path := range result.Paths {
			v.matched.Add(w.target(path), struct{}{})
		}
	}
	return v
}

// selects reports whether the subscription is to hear of a changed parameter or row.
func (w *watch) selects(now view, path string) bool {
	if w.last == nil {
		return false
	}
	switch w.kind {
	case objectCreation:
		return names(&now.matched, path) && names(&w.last.read, path)
	case objectDeletion:
		return names(&w.last.matched, path)
	}
	return now.matched.Covers(path)
}

// names is false for a row that merely lies below one of the paths.
func names(paths *search.Index[struct{}], row string) bool {
	for _, below := range paths.Covering(row) {
		if below == "" {
			return true
		}
	}
	return false
}
