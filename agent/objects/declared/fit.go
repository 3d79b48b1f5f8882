package declared

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/external"
)

// fitting joins the declared tree to the built-in one. Where both have a name, two
// objects or two tables are merged. Otherwise the declaration replaces what is
// built in, unless that is reserved.
type fitting struct {
	*Vendor
	// schema is the built-in one, by generic path.
	schema   map[string]datamodel.Node
	replaced []string
}

// fit hides from the model what the declarations replace.
func (v *Vendor) fit(ctx context.Context) error {
	var topLevel []string
	for name := range v.tree.root.byName {
		topLevel = append(topLevel, datamodel.RootPath+name, datamodel.RootPath+name+".")
	}
	nodes, _ := v.builtIn.Schema(ctx, topLevel...) // Most of these are not built in.
	f := &fitting{Vendor: v, schema: map[string]datamodel.Node{}}
	for _, node := range nodes {
		f.schema[node.Path] = node
	}
	if err := f.children(ctx, v.tree.root, datamodel.RootPath); err != nil {
		return err
	}
	for _, p := range v.config.Parameters {
		if f.mayBeMisspelt(p.Name) {
			v.env.Log.Warn("a declared name has no X_ part and lies in a built-in object; check its spelling", "parameter", p.Name)
		}
	}
	v.env.Model.Replace(f.replaced...)
	return nil
}

func (f *fitting) builtInAt(path string) (node datamodel.Node, exists bool) {
	node, exists = f.schema[datamodel.Path(path).Generic()]
	return node, exists
}

func (f *fitting) isReserved(path string) bool {
	return f.env.IsReserved(datamodel.Path(path).Generic())
}

// children fits what is declared in an object that both trees have.
func (f *fitting) children(ctx context.Context, parent *node, path string) error {
	for _, child := range parent.children {
		if err := f.child(ctx, child, path+child.name); err != nil {
			return err
		}
	}
	return nil
}

// child takes a path without a final dot.
func (f *fitting) child(ctx context.Context, n *node, path string) error {
	if err := f.replace(path); err != nil {
		return err
	}
	object, exists := f.builtInAt(path + ".")
	isTable := object.Kind == datamodel.TableKind
	if exists && !n.kind.isParameter() && f.isReserved(path+".") {
		return f.reservedObject(ctx, n, path+".", isTable)
	}
	if _, hasCount := f.builtInAt(path + datamodel.CountSuffix); hasCount && (isTable || n.kind.isTable()) {
		f.replaced = append(f.replaced, path+datamodel.CountSuffix)
	}
	if !exists || n.kind.isParameter() || n.kind.isTable() != isTable || n.hasAnyRow() {
		return f.replace(path + ".")
	}
	if isTable {
		n.rows = mergedRows
	}
	return f.children(ctx, n, path+".")
}

// replace does nothing if the path is not built in.
func (f *fitting) replace(path string) error {
	if _, exists := f.builtInAt(path); !exists {
		return nil
	}
	if f.isReserved(path) {
		return fmt.Errorf("%s is built in already", path)
	}
	f.env.Log.Warn("a declaration replaces a built-in name", "path", path)
	f.replaced = append(f.replaced, path)
	return nil
}

func (f *fitting) reservedObject(ctx context.Context, n *node, path string, isTable bool) error {
	switch {
	case isTable && n.hasAnyRow():
		return fmt.Errorf("%s: %w", path, errNeedsNumber)
	case isTable && n.kind.isTable():
		return f.reservedRows(ctx, n, path)
	case isTable:
		// The first release served these while the table was empty, and a new row must not stop the agent.
		f.env.Log.Warn("vendor parameters are declared in a table; expected a row's number after it", "table", path)
	case n.kind.isTable():
		return fmt.Errorf("%s: expected a row's number after a table, and only there", path)
	}
	return f.children(ctx, n, path)
}

var errNeedsNumber = errors.New("a row of a built-in table needs its number, not {i}")

// reservedRows fits the rows of a table that only the agent fills. A row may be
// absent on this box, and then nothing in it may stop the agent.
func (f *fitting) reservedRows(ctx context.Context, table *node, path string) error {
	table.rows = builtInRows
	var usable []*node
	for _, row := range table.children {
		rowPath := path + row.name + "."
		isAbsent := len(external.Find(ctx, f.builtIn, rowPath)) == 0
		if isAbsent {
			f.env.Log.Warn("vendor parameters are declared in an object that this box lacks", "object", rowPath)
		}
		switch err := f.children(ctx, row, rowPath); {
		case err == nil:
			usable = append(usable, row)
		case isAbsent:
			f.env.Log.Warn("vendor parameters are left out", "object", rowPath, "error", err)
		default:
			return err
		}
	}
	table.children = usable
	return nil
}

// mayBeMisspelt is true of a name that looks like a standard one, in a part of the
// tree that the agent serves.
func (f *fitting) mayBeMisspelt(name string) bool {
	if strings.Contains(name, ".X_") || slices.Contains(f.replaced, name) {
		return false
	}
	first, _, isObject := datamodel.Path(strings.TrimPrefix(name, datamodel.RootPath)).Cut()
	_, isServed := f.builtInAt(datamodel.RootPath + string(first) + ".")
	return isServed || !isObject
}
