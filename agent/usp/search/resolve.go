package search

import (
	"context"
	"slices"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// ResolveAll returns, for each path, the objects, parameters, commands or events that it
// names at present, with instance numbers. An object stands for itself, not for its subtree.
// missing is as for Explain.
func ResolveAll(ctx context.Context, model *datamodel.Model, paths []Path, missing wire.Code) []Result {
	results := Expand(ctx, model, paths)
	patterns, index := Merge(results)
	found := make([][]string, len(paths))
	matches := 0
	for _, exact := range model.Resolve(ctx, patterns...) {
		for i := range index.Naming(exact) {
			found[i] = append(found[i], exact)
			matches++
		}
		if matches > maxMatches {
			return slices.Repeat([]Result{{Err: tooMuch()}}, len(paths))
		}
	}
	var empty []int
	for i := range results {
		if found[i] == nil && results[i].Err == nil {
			empty = append(empty, i)
		}
	}
	Explain(ctx, model, paths, empty, results, missing)
	for i := range results {
		results[i].Paths = found[i]
	}
	return results
}

// Resolve parses one path and returns what it names, as ResolveAll does. A search may
// match nothing, but any other path that names nothing is an error.
func Resolve(ctx context.Context, model *datamodel.Model, text string) ([]string, *wire.Error) {
	path, err := Parse(text)
	if err != nil {
		return nil, err
	}
	result := ResolveAll(ctx, model, []Path{path}, wire.ObjectDoesNotExist)[0]
	return result.Paths, result.Err
}

// Merge returns the paths of all results, and an index that has each one's position in results.
func Merge(results []Result) (paths []string, index *Index[int]) {
	index = &Index[int]{}
	for i, result := range results {
		paths = append(paths, result.Paths...)
		for _, path := range result.Paths {
			index.Add(path, i)
		}
	}
	return paths, index
}

// Covers reports whether the path names exact, or an object above it. A wildcard or a
// subtree also covers rows that are yet to come or have gone. For many paths, Merge what Expand returns.
func (p Path) Covers(ctx context.Context, model *datamodel.Model, exact string) bool {
	if !p.MayCover(exact) {
		return false
	}
	_, index := Merge(Expand(ctx, model, []Path{p}))
	return index.Covers(exact)
}

// NeedsReading reports whether what the path covers depends on values, as it does with an expression or a reference.
func (p Path) NeedsReading() bool { return p.steps != nil }
