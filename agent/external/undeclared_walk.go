package external

import (
	"slices"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// undeclaredWalk is one request's pass over the undeclared names. No such name
// creates a row of a declared table, so a rehearsal lists the rows to look for.
type undeclaredWalk struct {
	*Values
	rehearsing bool
	neededRows []string
	present    map[string]bool
}

// declareUndeclared is a datamodel.Part.
func (v *Values) declareUndeclared(device *datamodel.Object) {
	root := &v.undeclared.root
	children := v.childrenOf(root)
	if len(children) == 0 {
		return
	}
	w := &undeclaredWalk{Values: v, present: map[string]bool{}}
	if !device.IsSchema() {
		w.rehearsing = true
		device.Rehearse(func() { w.object(device, children) })
		w.rehearsing = false
	}
	if w.neededRows != nil {
		for _, row := range v.declared.Resolve(device.Context(), w.neededRows...) {
			w.present[row] = true
		}
	}
	w.object(device, children)
}

// childrenOf returns a copy, since the lock cannot be held during a walk.
func (v *Values) childrenOf(n *nameNode) []*nameNode {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return slices.Clone(n.children)
}

func (w *undeclaredWalk) object(o *datamodel.Object, nodes []*nameNode) {
	for _, n := range nodes {
		if !o.Wants(n.name) && !o.Wants(n.name+datamodel.CountSuffix) {
			continue
		}
		switch children := w.childrenOf(n); {
		case isTable(children):
			w.table(o, n, children)
		case len(children) > 0:
			o.Object(n.name, func(child *datamodel.Object) { w.object(child, children) })
		case !n.isDeclared:
			w.OptionalWritable(o, n.name, undeclaredSpec(n.name))
		}
	}
}

func (w *undeclaredWalk) table(o *datamodel.Object, table *nameNode, rows []*nameNode) {
	count := table.name + datamodel.CountSuffix
	if _, isPublished := w.Value(o.Path() + count); !isPublished && !table.isDeclared {
		o.Uint(count, uint32(len(rows)))
	}
	o.Table(table.name, func(t datamodel.Table) {
		for _, n := range rows {
			if table.isDeclared && !o.IsSchema() && !w.hasRow(o.Path()+table.name+"."+n.name+".") {
				continue
			}
			t.PublishedRow(n.number, func(row *datamodel.Object) { w.object(row, w.childrenOf(n)) })
		}
	})
}

// hasRow is true of every row during the rehearsal.
func (w *undeclaredWalk) hasRow(path string) bool {
	if w.rehearsing {
		w.neededRows = append(w.neededRows, path)
	}
	return w.rehearsing || w.present[path]
}
