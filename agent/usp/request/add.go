package request

import (
	"context"
	"errors"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/usp/errcode"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// Add creates rows with their values. All that succeeds is stored in one commit.
func Add(ctx context.Context, model *datamodel.Model, request *wire.Add) (*wire.AddResp, *wire.Error) {
	asked, err := entriesOf(ctx, model, request.Objects)
	if err != nil {
		return nil, err
	}
	asked.checkNodes(ctx, model, func(node datamodel.Node) *wire.Error {
		switch {
		case node.Kind != datamodel.TableKind:
			return notATable(node)
		case !node.Writable:
			return wire.Errorf(wire.ObjectNotCreatable, "only the box adds rows to %s", node.Path)
		}
		return nil
	})
	e := &edit{allowPartial: request.AllowPartial}
	for i, entry := range request.Objects {
		// A search without a match gets an empty success (R-MSG.4a).
		if found := asked.results[i]; found.Err != nil || len(found.Paths) == 0 {
			e.addUnit(entry.Path, found.Err)
		}
		for _, table := range asked.results[i].Paths {
			u := e.addUnit(entry.Path, nil)
			u.table = table
			u.addObject(anyRowOf(table), entry.Settings)
		}
	}
	if err := e.run(ctx, model); err != nil {
		return nil, err
	}
	return addResponse(ctx, model, e.units), nil
}

// addRows gives a row to each of the units that is for one.
func addRows(t *datamodel.Transaction, units []*unit) {
	var adding []*unit
	var tables []string
	for _, u := range units {
		if u.table != "" {
			adding = append(adding, u)
			tables = append(tables, u.table)
		}
	}
	if adding == nil {
		return
	}
	rows, refusals := t.AddRows(tables...)
	for i, u := range adding {
		u.noRow = nil
		if refusals[i] == nil {
			u.objects[0].path = rows[i]
			continue
		}
		u.noRow = errcode.Failure(refusals[i])
		// Of the tables that one name in the schema stands for, only some may be stored.
		if refusal, ok := errors.AsType[*datamodel.Error](refusals[i]); ok && refusal.Reason == datamodel.UnknownPath {
			u.noRow.Code = wire.ObjectNotCreatable
		}
	}
}

func addResponse(ctx context.Context, model *datamodel.Model, units []*unit) *wire.AddResp {
	results := make([]wire.AddResult, len(units))
	var rows []string
	for i, u := range units {
		results[i] = wire.AddResult{RequestedPath: u.requestedPath, Failure: u.outcome()}
		if u.outcome() == nil && u.table != "" {
			row := u.objects[0]
			results[i].Path = row.path
			results[i].ParamErrs = row.paramErrs("")
			rows = append(rows, row.path)
		}
	}
	keys := model.KeysOf(ctx, rows...)
	for i := range results {
		results[i].UniqueKeys = paramsOf(keys[results[i].Path])
	}
	return &wire.AddResp{Results: results}
}
