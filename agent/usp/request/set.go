package request

import (
	"context"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// Set changes parameters. All that succeeds is stored in one commit.
func Set(ctx context.Context, model *datamodel.Model, request *wire.Set) (*wire.SetResp, *wire.Error) {
	asked, err := entriesOf(ctx, model, request.Objects)
	if err != nil {
		return nil, err
	}
	e := &edit{allowPartial: request.AllowPartial}
	for i, entry := range request.Objects {
		u := e.addUnit(entry.Path, asked.results[i].Err)
		for _, path := range asked.results[i].Paths {
			u.addObject(path, entry.Settings)
		}
	}
	if err := e.run(ctx, model); err != nil {
		return nil, err
	}
	response := &wire.SetResp{}
	for _, u := range e.units {
		response.Results = append(response.Results, u.setResult())
	}
	return response, nil
}

func (u *unit) setResult() wire.SetResult {
	result := wire.SetResult{RequestedPath: u.requestedPath, Failure: u.failure}
	for _, o := range u.objects {
		updated := wire.UpdatedObject{Path: o.path, ParamErrs: o.paramErrs("")}
		for _, w := range o.writes {
			if w.failure == nil && u.failure == nil {
				updated.Params = append(updated.Params, wire.Param{Name: w.Param, Value: w.result})
			}
		}
		if u.failure == nil || updated.ParamErrs != nil {
			result.Objects = append(result.Objects, updated)
		}
	}
	return result
}
