package declared

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/external"
)

// checkFit holds the vendor's names against the built-in schema.
func (v *Vendor) checkFit(ctx context.Context) error {
	var topLevel []string
	for name := range v.tree.root.byName {
		topLevel = append(topLevel, datamodel.RootPath+name, datamodel.RootPath+name+".")
	}
	schema, _ := v.builtIn.Schema(ctx, topLevel...) // Most of these are not built in.
	builtIn := map[string]datamodel.Node{datamodel.RootPath: {Kind: datamodel.ObjectKind}}
	for _, node := range schema {
		builtIn[node.Path] = node
	}
	return v.checkObject(ctx, builtIn, v.tree.root, datamodel.RootPath)
}

// checkObject checks a standard object that has vendor names below it. What is
// in a row may be absent on this box, which must not stop its agent.
func (v *Vendor) checkObject(ctx context.Context, builtIn map[string]datamodel.Node, n *node, path string) error {
	generic := datamodel.Path(path).Generic()
	object, exists := builtIn[generic]
	isTable := object.Kind == datamodel.TableKind
	switch inRow := generic != path; {
	case inRow && len(external.Find(ctx, v.builtIn, path)) == 0:
		v.env.Log.Warn("vendor parameters are declared in an object that this box lacks", "object", path)
		return nil
	case !exists:
		return fmt.Errorf("%s is not an object of this agent; only names with X_ can be added", path)
	case isTable && !n.kind.isTable() && (object.Writable || !v.hasRows(ctx, path)):
		// The first release served these, and a row that the ACS adds must not stop the agent.
		v.env.Log.Warn("vendor parameters are declared in a table; expected a row's number after it", "table", path)
	case n.kind.isTable() != isTable:
		return fmt.Errorf("%s: expected a row's number after a table, and only there", path)
	}
	for _, name := range slices.Sorted(maps.Keys(n.byName)) {
		_, isParam := builtIn[generic+name]
		_, isObject := builtIn[generic+name+"."]
		if child := n.byName[name]; child.standard {
			if err := v.checkObject(ctx, builtIn, child, path+name+"."); err != nil {
				return err
			}
		} else if isParam || isObject {
			return fmt.Errorf("%s%s is built in already", path, name)
		}
	}
	return nil
}

func (v *Vendor) hasRows(ctx context.Context, table string) bool {
	return v.builtIn.Resolve(ctx, table+string(datamodel.Wildcard)+".") != nil
}

func (v *Vendor) checkInformParameters(ctx context.Context, model *datamodel.Model) error {
	found := external.FindParams(ctx, model, v.config.InformParameters)
	for i, path := range v.config.InformParameters {
		switch _, exists := found[path]; {
		case exists:
		case v.isSourced(path): // Only its command could tell whether the row exists.
		case len(external.Find(ctx, model, path+".")) > 0:
			return fmt.Errorf("inform_parameters[%d]: %s is an object; expected one parameter", i, path)
		case datamodel.Path(path).Generic() != path:
			v.env.Log.Warn("Inform parameter does not exist at present", "parameter", path)
		default:
			return fmt.Errorf("inform_parameters[%d]: %s: no such parameter", i, path)
		}
	}
	return nil
}
