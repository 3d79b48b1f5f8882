package request

import (
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/usp/errcode"
	"github.com/stbagent/stbagent/agent/usp/search"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// Get answers each path by itself, from one walk of the model.
func Get(ctx context.Context, model *datamodel.Model, request *wire.Get) (*wire.GetResp, *wire.Error) {
	asked, err := parse(request.Paths, func(path search.Path) *wire.Error {
		if path.IsCommand() || path.IsEvent() {
			return wire.Errorf(wire.InvalidPath, "a command or an event has no value")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	asked.expand(ctx, model)
	v := &values{
		reading: newReading(asked, int(min(request.MaxDepth, datamodel.MaxPathLength))),
		results: make([]wire.GetResult, len(request.Paths)),
		last:    make([]lastValue, len(request.Paths)),
	}
	v.walk(ctx, model, wire.InvalidPath, datamodel.Visitor{Param: v.add, Object: v.noteObject})
	if v.isSpent() {
		return nil, tooLarge()
	}
	for i, text := range request.Paths {
		result := &v.results[i]
		result.RequestedPath = text
		if err := asked.results[i].Err; err != nil {
			result.Code, result.Message = err.Code, err.Message
		}
	}
	return &wire.GetResp{Results: v.results}, nil
}

// reading is one walk for expanded paths.
type reading struct {
	*paths
	budget
	patterns []string
	// index has the position of each pattern's path.
	index *search.Index[int]
	// levels is as for a Visitor.
	levels  int
	isFound []bool
}

func newReading(asked *paths, levels int) reading {
	patterns, index := search.Merge(asked.results)
	return reading{paths: asked, patterns: patterns, index: index, levels: levels, isFound: make([]bool, len(asked.results))}
}

// takers yields the position of each path whose result takes exact. That may lie too far
// below a path, since the walk can have come there for another.
func (r *reading) takers(exact string) iter.Seq2[int, string] {
	return r.index.Within(exact, func(below string) bool { return r.levels == 0 || levelsIn(below) < r.levels })
}

func (r *reading) noteObject(path string, _ datamodel.Kind) {
	if r.isSpent() {
		return
	}
	for i := range r.index.Naming(path) {
		r.isFound[i] = true
	}
}

// walk visits the patterns, and gives an error to each path that deserves one for finding nothing.
func (r *reading) walk(ctx context.Context, model *datamodel.Model, missing wire.Code, visitor datamodel.Visitor) {
	visitor.Levels = r.levels
	whyNot := model.Visit(ctx, r.patterns, visitor)
	var empty []int
	for i, path := range r.parsed {
		if r.isFound[i] || r.results[i].Err != nil {
			continue
		}
		refusal := whyNot(path.String())
		if refusal != nil && refusal.Reason == datamodel.Unavailable && model.Permit(datamodel.Read, path.String()) == nil {
			r.results[i].Err = errcode.Error(refusal)
		} else {
			empty = append(empty, i)
		}
	}
	search.Explain(ctx, model, r.parsed, empty, r.results, missing)
}

// values sorts parameters into the results of a Get.
type values struct {
	reading
	results []wire.GetResult
	last    []lastValue
	// positions has the place of each object in its result, since a walk can return to an object.
	positions map[resultObject]int
	// names holds each name once, so that no parameter keeps its whole path in memory.
	names map[string]string
}

// lastValue is the parameter that a result took last, and the position of its object.
type lastValue struct {
	path, object string
	position     int
}

type resultObject struct {
	result int
	path   string
}

func (v *values) add(p *datamodel.Param) {
	if v.isSpent() {
		// The rest of the walk may need the memory.
		v.results, v.positions = nil, nil
		return
	}
	if p.Err != nil {
		return
	}
	object, name := datamodel.Path(p.Path).Split()
	name = v.shared(name)
	for i := range v.takers(p.Path) {
		last := &v.last[i]
		// References can lead one path to an object and to its child.
		if last.path == p.Path || !v.spend(len(p.Value)) {
			continue
		}
		if last.object != object {
			last.object = object
			last.position = v.positionOf(i, object)
		}
		last.path = p.Path
		v.isFound[i] = true
		params := &v.results[i].Objects[last.position].Params
		*params = append(*params, wire.Param{Name: name, Value: p.Value})
	}
}

func (v *values) shared(name string) string {
	if v.names == nil {
		v.names = map[string]string{}
	}
	if known, isKnown := v.names[name]; isKnown {
		return known
	}
	name = strings.Clone(name)
	v.names[name] = name
	return name
}

func (v *values) positionOf(result int, object string) int {
	if position, isListed := v.positions[resultObject{result, object}]; isListed {
		return position
	}
	if v.positions == nil {
		v.positions = map[resultObject]int{}
	}
	objects := &v.results[result].Objects
	position := len(*objects)
	v.positions[resultObject{result, object}] = position
	v.spend(len(object))
	// The rows of a table are alike, so the object before says how much room this one needs.
	var params wire.Params
	if position > 0 {
		params = slices.Grow(params, len((*objects)[position-1].Params))
	}
	*objects = append(*objects, wire.ResolvedObject{Path: object, Params: params})
	return position
}
