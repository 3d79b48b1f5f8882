package datamodel

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Table is a multi-instance object during a walk.
type Table struct{ object *Object }

// Table declares a read-only table. declare runs only if the request goes inside.
func (o *Object) Table(name string, declare func(Table)) { o.table(name, nil, declare) }

func (o *Object) table(name string, editable *TableSpec, declare func(Table)) {
	if child := o.enter(name, false, editable); child != nil {
		for _, s := range child.selectors {
			s.isTable = true
		}
		declare(Table{child})
	}
}

// Row declares an instance. Its number is at least 1, and should stay with the
// same thing for as long as that exists.
func (t Table) Row(number uint32, declare func(*Object)) {
	if row := t.object.enter(strconv.FormatUint(uint64(number), 10), true, t.object.editable); row != nil {
		declare(row)
	}
}

// Fail says that the rows could not be listed.
func (t Table) Fail(err error) { t.object.Fail(err) }

// Rows declares a read-only table and its NumberOfEntries parameter from one
// list, which is read at most once and only if the request needs it. row calls
// Table.Row for one item.
func Rows[T any](o *Object, name string, list func() ([]T, error), row func(t Table, index int, item T)) {
	var items []T
	var err error
	listed := false
	once := func() ([]T, error) {
		if !listed {
			listed = true
			items, err = list()
		}
		return items, err
	}
	Group(o, once, func(all []T) { o.Uint(name+"NumberOfEntries", uint32(len(all))) })
	o.Table(name, func(t Table) {
		if _, err := once(); err != nil {
			t.Fail(err)
			return
		}
		for i, item := range items {
			row(t, i, item)
		}
	})
}

// TableSpec describes a table whose rows are added and deleted by request.
type TableSpec struct {
	MaxRows int
}

type savedTable struct {
	// Last is the highest number ever given, so that none is reused (TR-069 A.2.2.1).
	Last uint32   `json:"last"`
	Rows []uint32 `json:"rows"`
}

// StoredTable declares a table whose rows the model stores, and its
// NumberOfEntries parameter.
func (o *Object) StoredTable(name string, spec TableSpec, declare func(row *Object, number uint32)) {
	count := name + "NumberOfEntries"
	if !o.Wants(name) && !o.Wants(count) {
		return
	}
	rows := o.walk.saved.Tables[o.path+name+"."].Rows
	o.Uint(count, uint32(len(rows)))
	o.table(name, &spec, func(t Table) {
		for _, number := range rows {
			t.Row(number, func(row *Object) { declare(row, number) })
		}
	})
}

// StoredRows returns the instance numbers of a stored table, in rising order.
// The caller must not change them.
func (m *Model) StoredRows(table string) []uint32 { return m.saved.Get().Tables[table].Rows }

// editableAt finds a stored table or one of its rows.
func (m *Model) editableAt(ctx context.Context, path string, wantRow bool) (*TableSpec, error) {
	var spec *TableSpec
	m.walk(ctx, []string{path}, &walk{param: func(*Param) {}, object: func(o *Object) {
		if o.path == path && o.isRow == wantRow && o.editable != nil {
			spec = o.editable
		}
	}})
	switch {
	case spec != nil:
		return spec, nil
	case wantRow:
		return nil, &Error{Path: path, Reason: UnknownPath, Detail: "not a row that can be deleted"}
	}
	return nil, &Error{Path: path, Reason: UnknownPath, Detail: "not a table that takes new rows"}
}

// AddRow durably adds a row with default values and returns its number.
func (m *Model) AddRow(ctx context.Context, table string, by Author) (number uint32, err error) {
	m.changing.Lock()
	defer m.changing.Unlock()
	spec, err := m.editableAt(ctx, table, false)
	if err != nil {
		return 0, err
	}
	err = m.grow(func(saved *savedData) error {
		rows := saved.Tables[table]
		if len(rows.Rows) >= spec.MaxRows {
			return &Error{Path: table, Reason: TableFull, Detail: fmt.Sprintf("the table holds at most %d rows", spec.MaxRows)}
		}
		number = rows.Last + 1
		put(&saved.Tables, table, savedTable{Last: number, Rows: append(rows.Rows, number)})
		by.sign(saved)
		return nil
	})
	return number, err
}

// DeleteRow durably removes a row with its values, attributes and children.
func (m *Model) DeleteRow(ctx context.Context, row string, by Author) error {
	m.changing.Lock()
	defer m.changing.Unlock()
	if _, err := m.editableAt(ctx, row, true); err != nil {
		return err
	}
	table := row[:strings.LastIndexByte(row[:len(row)-1], '.')+1]
	return m.saved.Update(func(saved *savedData) error {
		rows := saved.Tables[table]
		rows.Rows = slices.DeleteFunc(rows.Rows, func(n uint32) bool {
			return table+strconv.FormatUint(uint64(n), 10)+"." == row
		})
		saved.Tables[table] = rows
		deleteUnder(saved.Values, row)
		deleteUnder(saved.Tables, row)
		deleteUnder(saved.Attributes, row)
		deleteUnder(saved.Unapplied, row)
		by.sign(saved)
		return nil
	})
}

func deleteUnder[V any](m map[string]V, prefix string) {
	maps.DeleteFunc(m, func(path string, _ V) bool { return strings.HasPrefix(path, prefix) })
}
