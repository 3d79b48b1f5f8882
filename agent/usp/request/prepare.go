package request

import (
	"context"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/usp/search"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// prepare does what the schema calls for before the model is asked to write.
func (e *edit) prepare(ctx context.Context, model *datamodel.Model) *wire.Error {
	writes := map[string][]*write{}
	var generics []string
	for _, u := range e.units {
		for _, o := range u.objects {
			parent := search.Generic(o.path)
			if u.table != "" {
				generics = append(generics, parent)
			}
			for i := range o.writes {
				w := &o.writes[i]
				if name := datamodel.Path(w.Param); !name.IsParam() || !name.IsExact() || len(name) > datamodel.MaxPathLength {
					w.fail(wire.UnsupportedParam, "expected the name of a parameter")
					continue
				}
				generic := parent + search.Generic(w.Param)
				if writes[generic] == nil {
					generics = append(generics, generic)
				}
				writes[generic] = append(writes[generic], w)
			}
		}
	}
	nodes := model.Nodes(ctx, generics...)
	var references []*write
	for path, node := range nodes {
		// Only the rows of an Add were asked for. Their keys count as required (TR-369 7.4.5).
		for _, key := range node.Keys {
			for _, column := range key.Columns {
				for _, w := range writes[path+column] {
					w.Required = true
				}
			}
		}
		for _, w := range writes[path] {
			w.kind = node.Type
		}
		if node.Reference && (node.Writable || node.Claimable) {
			references = append(references, writes[path]...)
		}
	}
	return resolveReferences(ctx, model, references)
}

// resolveReferences gives strong references instance numbers in place of keys, and
// fails those that refer to nothing (R-ARC.11, R-ARC.12).
func resolveReferences(ctx context.Context, model *datamodel.Model, writes []*write) *wire.Error {
	if writes == nil {
		return nil
	}
	// A reference to an object may lack its final dot, and one to a parameter has none.
	var texts []string
	position := map[string]int{}
	for _, w := range writes {
		for _, item := range splitReferences(w.Value) {
			if _, isListed := position[item]; !isListed && len(texts) <= maxPaths {
				position[item] = len(texts)
				texts = append(texts, item+".", item)
			}
		}
	}
	asked, err := parse(texts, nil)
	if err != nil {
		return wire.Errorf(err.Code, "one message may refer to %d things", maxPaths/2)
	}
	asked.resolve(ctx, model, 0)
	for _, w := range writes {
		items := splitReferences(w.Value)
		for i, item := range items {
			targets := slices.Concat(asked.results[position[item]].Paths, asked.results[position[item]+1].Paths)
			if len(targets) != 1 {
				w.fail(wire.InvalidValue, "a reference must name one thing that exists")
				break
			}
			items[i] = strings.TrimSuffix(targets[0], ".")
		}
		if w.failure == nil {
			w.Value = strings.Join(items, ",")
		}
	}
	return nil
}

// splitReferences returns the items of a list without their final dots. A comma in a key's value stays.
func splitReferences(list string) (items []string) {
	isQuoted := false
	start := 0
	for i, character := range list + "," {
		if character == '"' {
			isQuoted = !isQuoted
		}
		if character == ',' && !isQuoted || i == len(list) {
			if item := strings.TrimSpace(list[start:i]); item != "" {
				items = append(items, strings.TrimSuffix(item, "."))
			}
			start = i + 1
		}
	}
	return items
}
