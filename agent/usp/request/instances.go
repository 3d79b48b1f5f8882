package request

import (
	"context"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// GetInstances lists the rows at and below each path, with their unique keys.
func GetInstances(ctx context.Context, model *datamodel.Model, request *wire.GetInstances) (*wire.GetInstancesResp, *wire.Error) {
	asked := parse(request.Paths, needObject)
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
	var all []string
	for _, some := range rows {
		all = append(all, some...)
	}
	keys := model.KeysOf(ctx, all...)

	results := make([]wire.InstancesResult, len(request.Paths))
	for i, text := range request.Paths {
		result := &results[i]
		result.RequestedPath = text
		if err := asked.results[i].Err; err != nil {
			result.Code, result.Message = err.Code, err.Message
		}
		for _, row := range rows[i] {
			r.spend(len(keys[row]) * entrySize)
			result.Instances = append(result.Instances, wire.Instance{Path: row, UniqueKeys: paramsOf(keys[row])})
		}
	}
	if r.isSpent() {
		return nil, tooLarge()
	}
	return &wire.GetInstancesResp{Results: results}, nil
}

func notATable(node datamodel.Node) *wire.Error {
	return wire.Errorf(wire.NotATable, "%s is not a table", node.Path)
}

// rows returns, for each path, the rows at and below it.
func (r *reading) rows(ctx context.Context, model *datamodel.Model, missing wire.Code) [][]string {
	rows := make([][]string, len(r.results))
	isListed := map[resultObject]bool{}
	r.walk(ctx, model, missing, datamodel.Visitor{Object: func(path string, kind datamodel.Kind) {
		r.noteObject(path, kind)
		if kind != datamodel.RowKind || r.isSpent() {
			return
		}
		for i, below := range r.index.Covering(path) {
			if !r.isTooDeep(below) && !isListed[resultObject{i, path}] && r.spend(len(path)) {
				isListed[resultObject{i, path}] = true
				rows[i] = append(rows[i], path)
			}
		}
	}})
	return rows
}
