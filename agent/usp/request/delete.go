package request

import (
	"context"
	"slices"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/usp/errcode"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// Delete removes rows, in one commit. A row that does not exist is no error (R-DEL.2a).
func Delete(ctx context.Context, model *datamodel.Model, request *wire.Delete) (*wire.DeleteResp, *wire.Error) {
	asked, tooMany := parse(request.Paths, needObject)
	if tooMany != nil {
		return nil, tooMany
	}
	asked.resolve(ctx, model, 0)
	asked.checkNodes(ctx, model, func(node datamodel.Node) *wire.Error {
		switch {
		case node.Kind != datamodel.RowKind:
			return wire.Errorf(wire.NotATable, "%s is not a row of a table", node.Path)
		case !node.Writable:
			return wire.Errorf(wire.DeleteFailure, "only the box deletes %s", node.Path)
		}
		return nil
	})
	// The rows inside a row go with it, and are affected too.
	r := newReading(asked, 0)
	affected := r.rows(ctx, model, 0)
	if r.isSpent() {
		return nil, tooLarge()
	}
	var results []wire.DeleteResult
	_, err := model.Transact(ctx, func(t *datamodel.Transaction) error {
		refusals := t.DeleteRows(r.patterns...)
		for i, text := range request.Paths {
			rows := asked.results[i].Paths
			result := deleteResult(rows, refusals[:len(rows)], affected[i])
			refusals = refusals[len(rows):]
			result.RequestedPath = text
			if err := asked.results[i].Err; err != nil {
				result.Failure = errcode.Failure(err)
			}
			results = append(results, result)
		}
		if request.AllowPartial {
			return nil
		}
		return allDeleted(results)
	})
	if err != nil {
		return nil, errcode.Error(err)
	}
	return &wire.DeleteResp{Results: results}, nil
}

// deleteResult takes a refusal, or nil, for each of rows. affected has them and the rows inside them.
func deleteResult(rows []string, refusals []error, affected []string) (result wire.DeleteResult) {
	stays := map[string]bool{}
	for i, refusal := range refusals {
		if refusal != nil {
			failure := errcode.Failure(refusal)
			if failure.Code == wire.InvalidPath {
				failure.Code = wire.DeleteFailure
			}
			result.Unaffected = append(result.Unaffected, wire.PathError{Path: rows[i], Code: failure.Code, Message: failure.Message})
			stays[rows[i]] = true
		}
	}
	result.AffectedPaths = slices.DeleteFunc(affected, func(row string) bool {
		for parent := range datamodel.Path(row).Segments() {
			if stays[parent] {
				return true
			}
		}
		return stays[row]
	})
	return result
}

// allDeleted returns the error of a Delete that must succeed as a whole and cannot.
func allDeleted(results []wire.DeleteResult) error {
	var failed []wire.PathError
	for _, result := range results {
		if result.Failure != nil {
			failed = append(failed, wire.PathError{Path: result.RequestedPath, Code: result.Failure.Code, Message: result.Failure.Message})
		}
		failed = append(failed, result.Unaffected...)
	}
	if failed == nil {
		return nil
	}
	return &wire.Error{Code: failed[0].Code, Message: failed[0].Message, ParamErrs: failed}
}
