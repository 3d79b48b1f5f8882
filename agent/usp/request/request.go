// Package request answers the USP messages that read and change the data model. Each
// function takes the model as the controller sees it, and returns a response or an error.
package request

import (
	"context"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/usp/search"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// paths is the paths of one request, and what has come of each.
type paths struct {
	parsed  []search.Path
	results []search.Result
}

// parse reads the paths. One that is bad, or that check refuses, has its error
// as its result. check may be nil.
func parse(texts []string, check func(search.Path) *wire.Error) (*paths, *wire.Error) {
	if len(texts) > maxPaths {
		return nil, tooManyPaths()
	}
	p := &paths{parsed: make([]search.Path, len(texts)), results: make([]search.Result, len(texts))}
	for i, text := range texts {
		p.parsed[i], p.results[i].Err = search.Parse(text)
		if p.results[i].Err == nil && check != nil {
			p.results[i].Err = check(p.parsed[i])
		}
	}
	return p, nil
}

func needObject(path search.Path) *wire.Error {
	if !path.IsObject() {
		return wire.Errorf(wire.InvalidPath, "expected the path of an object, which ends in a dot")
	}
	return nil
}

// find gives each path that has no error the result that finder has for it.
func (p *paths) find(finder func([]search.Path) []search.Result) {
	var valid []search.Path
	for i, path := range p.parsed {
		if p.results[i].Err == nil {
			valid = append(valid, path)
		}
	}
	found := finder(valid)
	for i := range p.results {
		if p.results[i].Err == nil {
			p.results[i], found = found[0], found[1:]
		}
	}
}

func (p *paths) expand(ctx context.Context, model *datamodel.Model) {
	p.find(func(valid []search.Path) []search.Result { return search.Expand(ctx, model, valid) })
}

func (p *paths) resolve(ctx context.Context, model *datamodel.Model, missing wire.Code) {
	p.find(func(valid []search.Path) []search.Result { return search.ResolveAll(ctx, model, valid, missing) })
}

// checkNodes has check judge what each path leads to in the schema, even if it matches nothing at present.
// A path with a reference leads wherever its first match does.
func (p *paths) checkNodes(ctx context.Context, model *datamodel.Model, check func(datamodel.Node) *wire.Error) {
	generics := make([]string, len(p.parsed))
	for i, path := range p.parsed {
		pattern, isWhole := path.Pattern()
		if matches := p.results[i].Paths; len(matches) > 0 {
			pattern, isWhole = matches[0], true
		}
		generics[i] = noName
		if isWhole && p.results[i].Err == nil {
			generics[i] = search.Generic(pattern)
		}
	}
	nodes := model.Nodes(ctx, generics...)
	for i, generic := range generics {
		if node, exists := nodes[generic]; exists {
			if err := check(node); err != nil {
				p.results[i] = search.Result{Err: err}
			}
		}
	}
}

// noName is a path that no model has.
const noName = "-"

// levelsIn counts the objects on the way through a relative path. A table and its row are one.
func levelsIn(below string) (levels int) {
	for rest := datamodel.Path(below); rest != ""; {
		segment, next, isObject := rest.Cut()
		if isObject && !segment.IsRow() {
			levels++
		}
		rest = next
	}
	return levels
}

func paramsOf(values []datamodel.Change) (params wire.Params) {
	for _, value := range values {
		params = append(params, wire.Param{Name: value.Path, Value: value.Value})
	}
	return params
}
