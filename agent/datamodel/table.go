package datamodel

import (
	"slices"
	"strconv"
)

// CountSuffix follows a table's name in the parameter that counts its rows.
const CountSuffix = "NumberOfEntries"

// Table is a multi-instance object during a walk.
type Table struct {
	*tableWalk
	// anyNumber is set in the schema where the rows come from a list.
	anyNumber bool
}

// tableWalk is what a table's rows share during a walk.
type tableWalk struct {
	object  *Object
	declare func(Table)
	// aliases is by the path of each row, and nil until one is needed.
	aliases map[string]string
}

// Table declares a read-only table. declare runs only if the request goes inside.
// It calls Row for rows that are fixed, and Each for rows that come and go.
func (o *Object) Table(name string, declare func(Table)) { o.enterTable(name, nil, declare) }

func (o *Object) enterTable(name string, editable *TableSpec, declare func(Table)) {
	if child := o.enter(name, TableKind, editable); child != nil {
		declare(Table{tableWalk: &tableWalk{object: child, declare: declare}})
	}
}

// Row declares an instance. Its number is at least 1, and should stay with the
// same thing for as long as that exists.
func (t Table) Row(number uint32, declare func(*Object)) { t.row(number, false, declare) }

// PublishedRow is Row where the box's software adds rows by publishing values in them.
func (t Table) PublishedRow(number uint32, declare func(*Object)) { t.row(number, true, declare) }

func (t Table) row(number uint32, published bool, declare func(*Object)) {
	if !t.object.IsSchema() && !t.mayWant(number) {
		return
	}
	name := strconv.FormatUint(uint64(number), 10)
	if !t.object.IsSchema() {
		t.enter(name, declare)
		return
	}
	t.enter(string(AnyRow), declare)
	w := t.object.walk
	outer := w.needsRow
	for _, name := range t.numbersAskedFor(name) {
		if !published {
			w.needsRow = t.object.path + name + "."
		}
		t.enter(name, declare)
	}
	w.needsRow = outer
}

// mayWant lets a request for one row pass thousands of others without allocating for each.
func (t Table) mayWant(number uint32) bool {
	name := strconv.AppendUint(make([]byte, 0, len("4294967295")), uint64(number), 10)
	for _, s := range t.object.selectors {
		if s.hasAlias || s.children[Segment(name)] != nil || s.children[Wildcard] != nil {
			return true
		}
	}
	return t.object.whole
}

// numbersAskedFor lists the numbers that a request for the schema names and that a row can have.
func (t Table) numbersAskedFor(own string) (names []string) {
	if !t.anyNumber {
		if t.object.isNamed(own) {
			names = append(names, own)
		}
		return names
	}
	for name := range t.object.named {
		if _, isNumber := name.Number(); isNumber {
			names = append(names, string(name))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (t Table) enter(name string, declare func(*Object)) {
	if row := t.object.enter(name, RowKind, t.object.editable); row != nil {
		row.table = t.tableWalk
		declare(row)
	}
}

// Each calls row, which calls Table.Row, for each item. In the schema it calls
// row once with the zero T, so that a table has its columns even when empty.
func Each[T any](t Table, items []T, row func(t Table, index int, item T)) {
	if t.object.IsSchema() {
		t.anyNumber = true
		items = make([]T, 1)
	}
	for i, item := range items {
		row(t, i, item)
	}
}

// Rows declares a read-only table and its NumberOfEntries parameter from one
// list, which is read at most once and only if the request needs it. row is as
// for Each.
func Rows[T any](o *Object, name string, list func() ([]T, error), row func(t Table, index int, item T)) {
	if !o.Wants(name) && !o.Wants(name+CountSuffix) {
		return
	}
	var items []T
	var err error
	mustList := !o.IsSchema()
	listOnce := func() ([]T, error) {
		if mustList {
			mustList = false
			items, err = list()
		}
		return items, err
	}
	Group(o, listOnce, func(all []T) { o.Uint(name+CountSuffix, uint32(len(all))) })
	o.Table(name, func(t Table) {
		if _, err := listOnce(); err != nil {
			t.object.Fail(err)
			return
		}
		Each(t, items, row)
	})
}

// TableSpec describes a table whose rows are added and deleted by request.
type TableSpec struct {
	MaxRows int
	// Fill, unless it is nil, gives a new row values that are stored with it, by their
	// names in the row. They are not checked, and so can be those of read-only columns.
	// What the request itself writes takes their place. An error refuses the row.
	Fill func(by Caller, number uint32) (map[string]string, error)
}

type savedTable struct {
	// Last is the highest number ever given, so that none is reused (TR-069 A.2.2.1).
	Last uint32   `json:"last"`
	Rows []uint32 `json:"rows"`
}

// StoredTable declares a table whose rows the model stores, and its
// NumberOfEntries parameter. In the schema, number is zero.
func (o *Object) StoredTable(name string, spec TableSpec, declare func(row *Object, number uint32)) {
	count := name + CountSuffix
	if !o.Wants(name) && !o.Wants(count) {
		return
	}
	rows := o.walk.saved.Tables[o.path+name+"."].Rows
	o.Uint(count, uint32(len(rows)))
	o.enterTable(name, &spec, func(t Table) {
		Each(t, rows, func(t Table, _ int, number uint32) {
			t.Row(number, func(row *Object) { declare(row, number) })
		})
	})
}
