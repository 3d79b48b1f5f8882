package declared

import (
	"context"
	"slices"
	"sort"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/external"
)

// request is one walk over the vendor's tree. It passes twice: a rehearsal finds
// the sources that are needed, which are read side by side before the real pass.
type request struct {
	*Vendor
	rehearsing bool
	needed     []*source
	readings   map[*source]*reading
	// present has the rows of standard tables that have been looked for.
	present map[*node]bool
}

// builtInOnly is the context key of a walk that leaves the vendor's tree out.
type builtInOnly struct{}

// declare is the vendor's datamodel.Part.
func (v *Vendor) declare(device *datamodel.Object) {
	if device.Context().Value(builtInOnly{}) != nil {
		return
	}
	r := &request{Vendor: v, rehearsing: true}
	device.Rehearse(func() { r.children(device, v.tree.root) })
	r.rehearsing = false
	if len(r.needed) > 0 {
		v.gather(device.Context(), r.needed, func(s *source, result reading) { *r.readings[s] = result })
	}
	r.children(device, v.tree.root)
}

// readingOf returns an empty reading during the rehearsal.
func (r *request) readingOf(s *source) *reading {
	if r.readings[s] == nil {
		if r.readings == nil {
			r.readings = map[*source]*reading{}
		}
		r.needed, r.readings[s] = append(r.needed, s), &reading{err: errNotRead}
	}
	return r.readings[s]
}

func (r *request) children(o *datamodel.Object, parent *node) {
	if r.rehearsing && !parent.hasSources {
		return
	}
	for _, n := range wanted(o, parent) {
		switch {
		case r.rehearsing && !n.hasSources:
		case n.kind.isParameter():
			r.parameter(o, n)
		case n.kind.isTable():
			r.table(o, n)
		default:
			o.Object(n.name, func(child *datamodel.Object) { r.children(child, n) })
		}
	}
}

// wanted returns the children that the request touches, in declared order.
func wanted(o *datamodel.Object, parent *node) []*node {
	names := o.Requested()
	if names == nil {
		return parent.children
	}
	var nodes []*node
	for name := range names {
		if n := parent.byName[name]; n != nil {
			nodes = append(nodes, n)
		}
	}
	sort.Slice(nodes, func(i, j int) bool { return nodes[i].order < nodes[j].order })
	return slices.Compact(nodes)
}

func (r *request) table(o *datamodel.Object, n *node) {
	columns := func(row *datamodel.Object, _ uint32) { r.children(row, n.children[0]) }
	switch n.kind {
	case storedTable:
		o.StoredTable(n.name, datamodel.TableSpec{MaxRows: n.maxRows}, columns)
	case publishedTable:
		r.env.Feed.Rows(o, n.name, columns)
	case commandTable:
		r.commandTable(o, n)
	default:
		if !n.standard {
			o.Uint(n.name+countSuffix, uint32(len(n.children)))
		}
		o.Table(n.name, func(t datamodel.Table) {
			for _, child := range n.children {
				if number, _ := external.RowNumber(child.name); !n.standard || r.isPresent(o, n, child) {
					t.Row(number, func(row *datamodel.Object) { r.children(row, child) })
				}
			}
		})
	}
}

// isPresent keeps a vendor parameter from conjuring up the row of a standard
// table, whose hardware may come and go.
func (r *request) isPresent(o *datamodel.Object, table, row *node) bool {
	present, known := r.present[row]
	if !known {
		ctx := context.WithValue(o.Context(), builtInOnly{}, true)
		_, err := r.env.Model.Names(ctx, o.Path()+table.name+"."+row.name+".", true)
		if present = err == nil; r.present == nil {
			r.present = map[*node]bool{}
		}
		r.present[row] = present
	}
	return present
}

func (r *request) commandTable(o *datamodel.Object, n *node) {
	list := func() ([]uint32, error) {
		reading := r.readingOf(n.source)
		return reading.rows[(o.Path() + n.name + ".")[len(n.source.path):]], reading.err
	}
	if r.rehearsing {
		// The rows are not known yet, but nothing in them has another source.
		if o.NeedsValues() && o.Wants(n.name+countSuffix) {
			r.readingOf(n.source)
		}
		o.Table(n.name, func(datamodel.Table) { r.readingOf(n.source) })
		return
	}
	datamodel.Rows(o, n.name, list, func(t datamodel.Table, _ int, number uint32) {
		t.Row(number, func(row *datamodel.Object) { r.children(row, n.children[0]) })
	})
}

func (r *request) parameter(o *datamodel.Object, n *node) {
	var writer *datamodel.Writer
	if n.applier != nil {
		writer = &n.applier.writer
	}
	switch {
	case n.kind == constant:
		o.Value(n.name, n.spec, *n.value)
	case n.kind == stored:
		o.Setting(n.name, n.spec, *n.value, writer)
	case n.kind == published:
		r.published(o, n)
	case n.spec.Secret || !o.NeedsValues():
		o.Live(n.name, n.spec, "", writer)
	default:
		value, err := r.readingOf(n.source).valueOf((o.Path() + n.name)[len(n.source.path):])
		o.Unreadable(err, func() { o.Live(n.name, n.spec, value, writer) })
	}
}

func (r *request) published(o *datamodel.Object, n *node) {
	switch f := r.env.Feed; {
	case n.value == nil && n.writable:
		f.OptionalWritable(o, n.name, n.spec)
	case n.value == nil:
		f.Optional(o, n.name, n.spec)
	case n.writable:
		f.Writable(o, n.name, n.spec, *n.value)
	default:
		f.Param(o, n.name, n.spec, *n.value)
	}
}
