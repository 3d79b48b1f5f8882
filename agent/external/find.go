package external

import (
	"context"
	"slices"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// Find lists what exists at and below paths, or can come to exist. That is the
// schema, less the rows that this box lacks and that no publication can add.
func Find(ctx context.Context, model *datamodel.Model, paths ...string) []datamodel.Node {
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return len(path) > datamodel.MaxPathLength || !datamodel.Path(path).IsExact()
	})
	if len(paths) == 0 {
		return nil
	}
	nodes, _ := model.Schema(ctx, paths...) // An unknown path has no node.
	var needed []string
	for _, node := range nodes {
		if node.NeedsRow != "" {
			needed = append(needed, node.NeedsRow)
		}
	}
	exists := map[string]bool{}
	for _, row := range model.Resolve(ctx, needed...) {
		exists[row] = true
	}
	return slices.DeleteFunc(nodes, func(node datamodel.Node) bool { return node.NeedsRow != "" && !exists[node.NeedsRow] })
}

// FindParams is Find for parameters that are named in full, by path.
func FindParams(ctx context.Context, model *datamodel.Model, paths []string) map[string]datamodel.Node {
	paths = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return datamodel.Path(path).IsObject() })
	params := map[string]datamodel.Node{}
	for _, node := range Find(ctx, model, paths...) {
		if node.Kind == datamodel.ParamKind {
			params[node.Path] = node
		}
	}
	return params
}

// CheckClaim returns an error if a claim on prefix could never get a write.
func CheckClaim(ctx context.Context, model *datamodel.Model, prefix string) error {
	nodes := Find(ctx, model, prefix)
	switch {
	case slices.ContainsFunc(nodes, func(node datamodel.Node) bool { return node.Claimable }):
		return nil
	case len(nodes) > 0:
		return &datamodel.Error{Path: prefix, Reason: datamodel.ReadOnly, Detail: "nothing here has writes that other software can take"}
	}
	return &datamodel.Error{Path: prefix, Reason: datamodel.UnknownPath, Detail: "no such parameter or object (an object's path ends in a dot)"}
}
