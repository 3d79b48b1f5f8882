package datamodel

import (
	"context"
	"fmt"
	"maps"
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
	// Referrer, if set, is the path of a setting that names one of the rows. Deleting
	// that row empties it (TR-106 3.2.3).
	Referrer string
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

// findEditable finds a stored table, or one of its rows, that the caller may change.
func (m *Model) findEditable(ctx context.Context, path string, kind Kind) (exact string, spec *TableSpec, err error) {
	if exact, refusal := m.resolveOne(ctx, path); refusal == nil {
		m.walk(ctx, []string{exact}, &walk{depth: noLevel, object: func(o *Object) {
			if o.kind == kind && o.editable != nil {
				spec = o.editable
			}
		}})
		if spec != nil {
			return exact, spec, m.permit(Write, exact)
		}
	}
	if kind == RowKind {
		return "", nil, &Error{Path: path, Reason: UnknownPath, Detail: "not a row that can be deleted"}
	}
	return "", nil, &Error{Path: path, Reason: UnknownPath, Detail: "not a table that takes new rows"}
}

// AddRow durably adds a row with default values and returns its number. The
// table's path may be followed by the alias that the row is to have (TR-069 A.3.2.6).
func (m *Model) AddRow(ctx context.Context, path string) (number uint32, err error) {
	m.changing.Lock()
	defer m.changing.Unlock()
	if table, last := Path(path).Split(); Segment(last).IsAlias() && Path(path).IsObject() {
		return m.addNamedRow(ctx, table, Segment(last))
	}
	table, spec, err := m.findEditable(ctx, path, TableKind)
	if err != nil {
		return 0, err
	}
	err = m.grow(func(saved *savedData) error {
		m.storeNote(saved)
		number, err = saved.addRow(table, spec)
		return err
	})
	if err != nil {
		return 0, err
	}
	m.announcePaths(RowAdded, RowPath(table, number))
	return number, nil
}

func (s *savedData) addRow(table string, spec *TableSpec) (number uint32, err error) {
	rows := s.Tables[table]
	if len(rows.Rows) >= spec.MaxRows {
		return 0, tableFull(table, spec)
	}
	number = rows.Last + 1
	put(&s.Tables, table, savedTable{Last: number, Rows: append(slices.Clip(rows.Rows), number)})
	return number, nil
}

func tableFull(table string, spec *TableSpec) *Error {
	return &Error{Path: table, Reason: TableFull, Detail: fmt.Sprintf("the table holds at most %d rows", spec.MaxRows)}
}

// DeleteRow durably removes a row with its values, attributes and children.
func (m *Model) DeleteRow(ctx context.Context, path string) error {
	m.changing.Lock()
	defer m.changing.Unlock()
	row, spec, err := m.findEditable(ctx, path, RowKind)
	if err != nil {
		return err
	}
	table, _ := Path(row).Split()
	reference, _ := m.Stored(spec.Referrer)
	isReferredTo := RefersTo(reference, row)
	err = m.saved.Commit(func(saved *savedData) error {
		rows := saved.Tables[table]
		rows.Rows = slices.DeleteFunc(rows.Rows, func(number uint32) bool { return RowPath(table, number) == row })
		saved.Tables[table] = rows
		saved.dropUnder(objectSet{row: true})
		if isReferredTo {
			delete(saved.Values, spec.Referrer)
			delete(saved.References, spec.Referrer)
		}
		m.storeNote(saved)
		return nil
	})
	if err != nil {
		return err
	}
	m.announcePaths(RowDeleted, row)
	if isReferredTo {
		m.announcePaths(ValuesSet, spec.Referrer)
	}
	return nil
}

// dropUnder removes all that is stored in some rows, but leaves them in their tables' lists.
func (s *savedData) dropUnder(rows objectSet) {
	deleteUnder(s.Values, rows)
	deleteUnder(s.Tables, rows)
	deleteUnder(s.Attributes, rows)
	deleteUnder(s.Unapplied, rows)
	deleteUnder(s.Written, rows)
	deleteUnder(s.Deferred, rows)
	deleteUnder(s.Aliases, rows)
	deleteUnder(s.References, rows)
}

func deleteUnder[V any](m map[string]V, objects objectSet) {
	maps.DeleteFunc(m, func(path string, _ V) bool { return objects.covers(path) })
}
