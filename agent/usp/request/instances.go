package request

import (
	"context"
	"slices"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// GetInstances lists the rows at and below each path, with their unique keys.
func GetInstances(ctx context.Context, model *datamodel.Model, request *wire.GetInstances) (*wire.GetInstancesResp, *wire.Error) {
	asked, err := parse(request.Paths, needObject)
	if err != nil {
		return nil, err
	}
	asked.expand(ctx, model)
	asked.checkNodes(ctx, model, func(node datamodel.Node) *wire.Error {
		if node.Kind == datamodel.ObjectKind {
			return notATable(node)
		}
		return nil
	})
	levels := 0
	if request.FirstLevelOnly {
		levels = 1
	}
	r := newReading(asked, levels)
	rows := r.rows(ctx, model, wire.ObjectDoesNotExist)
	if r.isSpent() {
		return nil, tooLarge()
	}
	keys := model.KeysOf(ctx, slices.Concat(rows...)...)

	results := make([]wire.InstancesResult, len(request.Paths))
	for i, text := range request.Paths {
		result := &results[i]
		result.RequestedPath = text
		if err := asked.results[i].Err; err != nil {
			result.Code, result.Message = err.Code, err.Message
		}
		result.Instances = slices.Grow(result.Instances, len(rows[i]))
		for _, row := range rows[i] {
			for _, key := range keys[row] {
				if !r.spend(len(key.Path) + len(key.Value)) {
					return nil, tooLarge()
				}
			}
			result.Instances = append(result.Instances, wire.Instance{Path: row, UniqueKeys: paramsOf(keys[row])})
		}
	}
	return &wire.GetInstancesResp{Results: results}, nil
}

func notATable(node datamodel.Node) *wire.Error {
	return wire.Errorf(wire.NotATable, "%s is not a table", node.Path)
}

// rows returns, for each path, the rows at and below it.
func (r *reading) rows(ctx context.Context, model *datamodel.Model, missing wire.Code) [][]string {
	rows := make([][]string, len(r.results))
	// Several Parts can declare one row.
	isListed := map[string]bool{}
	r.walk(ctx, model, missing, datamodel.Visitor{Object: func(path string, kind datamodel.Kind) {
		r.noteObject(path, kind)
		if kind != datamodel.RowKind || r.isSpent() || isListed[path] {
			return
		}
		isListed[path] = true
		for i := range r.takers(path) {
			// References can lead one path to a row and to its parent.
			isRepeat := len(rows[i]) > 0 && rows[i][len(rows[i])-1] == path
			if !isRepeat && r.spend(entrySize+len(path)) {
				rows[i] = append(rows[i], path)
			}
		}
	}})
	return rows
}
