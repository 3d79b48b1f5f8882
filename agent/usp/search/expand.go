package search

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// Result is what one path stands for.
type Result struct {
	Paths []string
	// Err is nil if the path is valid, even if it matches nothing.
	Err *wire.Error
}

// Expand settles the expressions and references in paths. What it returns for each
// is what the model takes: paths with numbers and wildcards, which need not exist.
// However many paths and rows there are, it walks the model once for each step of the longest path.
func Expand(ctx context.Context, model *datamodel.Model, paths []Path) []Result {
	results := make([]Result, len(paths))
	var pending []int
	for i, path := range paths {
		if path.steps == nil {
			results[i].Paths = []string{path.tail}
		} else {
			pending = append(pending, i)
		}
	}
	if pending == nil {
		return results
	}
	check(ctx, model, paths, pending, results)
	s := &searcher{readings: map[string][]reading{}, lacking: map[string]bool{}, columns: map[columnName]*column{}}
	for len(pending) > 0 {
		s.read(ctx, model)
		pending = slices.DeleteFunc(pending, func(i int) (isDone bool) {
			if results[i].Err != nil {
				return true
			}
			results[i].Paths, isDone = s.matches(paths[i])
			if s.isTooHigh() {
				results[i] = Result{Err: tooMuch()}
				return true
			}
			return isDone
		})
	}
	return results
}

// reading is one parameter's value.
type reading struct {
	path, value string
	kind        datamodel.Type
}

// searcher follows paths as far as its readings go, and notes those that it lacks.
// One walk then serves all the paths, and they are followed again.
type searcher struct {
	// readings is by the path that was asked for, which may have wildcards.
	readings map[string][]reading
	lacking  map[string]bool
	columns  map[columnName]*column
	cost
}

func (s *searcher) read(ctx context.Context, model *datamodel.Model) {
	if len(s.lacking) == 0 || s.isTooHigh() {
		return
	}
	paths := slices.Collect(maps.Keys(s.lacking))
	clear(s.lacking)
	found := make([][]reading, len(paths))
	var index Index[int]
	for i, path := range paths {
		index.Add(path, i)
	}
	model.Visit(ctx, paths, datamodel.Visitor{Param: func(p *datamodel.Param) {
		if p.Err != nil || p.Secret || s.isTooHigh() {
			return
		}
		for i := range index.Covering(p.Path) {
			found[i] = append(found[i], reading{p.Path, p.Value, p.Type})
			s.held += readingSize + len(p.Path)
		}
	}})
	for i, path := range paths {
		s.readings[path] = found[i]
	}
}

// values returns the readings of a path. isKnown is false until the next walk has taken them.
func (s *searcher) values(path string) (readings []reading, isKnown bool) {
	readings, isKnown = s.readings[path]
	if !isKnown && !s.lacking[path] && s.holdPath("", path) {
		s.lacking[path] = true
	}
	return readings, isKnown
}

// holdPath counts the memory of a path that goes on from an object, and reports whether there is room for it.
func (s *searcher) holdPath(object, rest string) bool {
	if !s.isTooHigh() {
		s.held += pathSize + len(object) + len(rest) + levelSize*strings.Count(rest, ".")
	}
	return !s.isTooHigh()
}

// matches returns where a path leads.
func (s *searcher) matches(path Path) (ends []string, isKnown bool) {
	objects, isKnown := s.follow([]string{""}, path.steps)
	for _, object := range objects {
		if s.holdPath(object, path.tail) {
			ends = append(ends, object+path.tail)
		}
	}
	return ends, isKnown
}

// follow returns the objects that steps lead to from each of some others.
func (s *searcher) follow(objects []string, steps []step) (ends []string, isKnown bool) {
	for _, step := range steps {
		var next []string
		isKnown = true
		for _, object := range objects {
			if s.isTooHigh() {
				return nil, false
			}
			found, ok := s.take(object+step.lead, step)
			next = append(next, found...)
			isKnown = isKnown && ok
		}
		if !isKnown {
			return nil, false
		}
		objects = distinct(next)
	}
	return objects, true
}

// take returns the objects that one step leads to from a table or a reference.
func (s *searcher) take(from string, step step) (objects []string, isKnown bool) {
	if step.terms != nil {
		return s.matchingRows(from, step.terms)
	}
	references, isKnown := s.values(from)
	for _, reference := range references {
		objects = append(objects, s.targets(reference.value, step.item)...)
	}
	return objects, isKnown
}

// targets returns the objects that one item of a list of references names, or that all do.
func (s *searcher) targets(list string, wanted uint32) (objects []string) {
	s.readList(list)
	var position uint32
	for item := range strings.SplitSeq(list, ",") {
		position++
		if wanted != everyItem && wanted != position {
			continue
		}
		object := datamodel.Path(strings.TrimSuffix(strings.TrimSpace(item), ".") + ".")
		if object.IsRooted() && object.IsExact() {
			objects = append(objects, string(object))
		}
	}
	return objects
}

// distinct keeps the order.
func distinct(paths []string) []string {
	if len(paths) < 2 {
		return paths
	}
	seen := make(map[string]bool, len(paths))
	return slices.DeleteFunc(paths, func(path string) bool {
		isRepeat := seen[path]
		seen[path] = true
		return isRepeat
	})
}
