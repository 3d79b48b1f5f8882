package declared

import (
	"cmp"
	"slices"

	"github.com/stbagent/stbagent/agent/datamodel"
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

// declare is the vendor's datamodel.Part.
func (v *Vendor) declare(device *datamodel.Object) {
	r := &request{Vendor: v, rehearsing: true, present: map[*node]bool{}, readings: map[*source]*reading{}}
	if !device.IsSchema() {
		device.Rehearse(func() { r.children(device, v.tree.root) })
	}
	r.rehearsing = false
	if len(r.needed) > 0 {
		v.gather(device.Context(), device.Wait(), r.needed, func(s *source, result reading) { *r.readings[s] = result })
	}
	r.children(device, v.tree.root)
}

// readingOf returns an empty reading during the rehearsal.
func (r *request) readingOf(s *source) *reading {
	if r.readings[s] == nil {
		r.needed = append(r.needed, s)
		r.readings[s] = &reading{err: errNotRead}
	}
	return r.readings[s]
}

func (r *request) children(o *datamodel.Object, parent *node) { r.childrenBut(o, parent, nil) }

func (r *request) childrenBut(o *datamodel.Object, parent, leftOut *node) {
	if r.rehearsing && !parent.hasSources {
		return
	}
	for _, n := range wanted(o, parent) {
		switch {
		case n == leftOut, r.rehearsing && !n.hasSources:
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
		if n := parent.byName[string(name)]; n != nil {
			nodes = append(nodes, n)
		}
	}
	slices.SortFunc(nodes, func(a, b *node) int { return cmp.Compare(a.order, b.order) })
	return slices.Compact(nodes)
}

func (r *request) table(o *datamodel.Object, n *node) {
	columns := func(row *datamodel.Object, _ uint32) { r.row(row, n, n.children[0]) }
	switch n.kind {
	case storedTable:
		o.StoredTable(n.name, datamodel.TableSpec{MaxRows: n.maxRows}, columns)
	case publishedTable:
		r.env.External.Rows(o, n.name, nil, columns)
	case commandTable:
		r.commandTable(o, n)
	default:
		if n.rows != builtInRows {
			count := func() (uint32, error) { return r.countRows(o, n), nil }
			datamodel.Group(o, count, func(rows uint32) { o.Uint(n.name+datamodel.CountSuffix, rows) })
		}
		o.Table(n.name, func(t datamodel.Table) {
			for _, child := range n.children {
				if n.rows != builtInRows || o.IsSchema() || r.isPresent(o, n, child) {
					number, _ := datamodel.Segment(child.name).Number()
					t.Row(number, func(row *datamodel.Object) {
						// A row that the agent has too has its Alias already.
						if n.rows == builtInRows || n.rows == mergedRows && (o.IsSchema() || r.isPresent(o, n, child)) {
							r.children(row, child)
						} else {
							r.row(row, n, child)
						}
					})
				}
			}
		})
	}
}

func (r *request) countRows(o *datamodel.Object, table *node) uint32 {
	count := uint32(len(table.children))
	if table.rows != mergedRows {
		return count
	}
	for _, row := range r.builtIn.Resolve(o.Context(), o.Path()+table.name+"."+string(datamodel.Wildcard)+".") {
		if _, number := datamodel.Path(row).Split(); table.byName[number] == nil {
			count++
		}
	}
	return count
}

// isPresent keeps a vendor parameter from creating the row of a standard
// table, whose hardware may come and go.
func (r *request) isPresent(o *datamodel.Object, table, row *node) bool {
	present, known := r.present[row]
	if !known {
		present = r.builtIn.Resolve(o.Context(), o.Path()+table.name+"."+row.name+".") != nil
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
		if o.NeedsValues() && o.Wants(n.name+datamodel.CountSuffix) {
			r.readingOf(n.source)
		}
		o.Table(n.name, func(datamodel.Table) { r.readingOf(n.source) })
		return
	}
	datamodel.Rows(o, n.name, list, func(t datamodel.Table, _ int, number uint32) {
		t.Row(number, func(row *datamodel.Object) { r.row(row, n, n.children[0]) })
	})
}

func (r *request) parameter(o *datamodel.Object, n *node) {
	writer := n.writer()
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
		o.Declare(n.name, datamodel.Param{Spec: n.spec, Value: value, Err: err, Writer: writer})
	}
}

// writer is nil if nothing outside the agent takes the parameter's writes.
func (n *node) writer() *datamodel.Writer {
	if n.applier == nil {
		return nil
	}
	return &n.applier.writer
}

func (r *request) published(o *datamodel.Object, n *node) {
	switch values := r.env.External; {
	case n.value == nil && n.writable:
		values.OptionalWritable(o, n.name, n.spec)
	case n.value == nil:
		values.Optional(o, n.name, n.spec)
	case n.writable:
		values.Writable(o, n.name, n.spec, *n.value)
	default:
		values.Param(o, n.name, n.spec, *n.value)
	}
}
