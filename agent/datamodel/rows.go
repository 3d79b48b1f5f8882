package datamodel

import (
	"context"
	"fmt"
	"maps"
	"slices"
)

// AddRow durably adds a row with default values and returns its number. The
// table's path may be followed by the alias that the row is to have (TR-069 A.3.2.6).
func (m *Model) AddRow(ctx context.Context, path string) (number uint32, err error) {
	if table, last := Path(path).Split(); Segment(last).IsAlias() && Path(path).IsObject() {
		return m.addNamedRow(ctx, table, Segment(last))
	}
	t, err := m.transact(ctx, func(t *Transaction) error {
		_, refusals := t.AddRows(path)
		return refusals[0]
	})
	if err != nil {
		return 0, err
	}
	return numberOf(t.added[0]), nil
}

// DeleteRow durably removes a row with its values, attributes and children.
func (m *Model) DeleteRow(ctx context.Context, path string) error { return m.DeleteRows(ctx, path) }

// DeleteRows is DeleteRow for all of several rows, or none.
func (m *Model) DeleteRows(ctx context.Context, paths ...string) error {
	_, err := m.transact(ctx, func(t *Transaction) error {
		for _, refusal := range t.DeleteRows(paths...) {
			if refusal != nil {
				return refusal
			}
		}
		return nil
	})
	return err
}

func numberOf(row string) uint32 {
	_, name := Path(row).Split()
	number, _ := Segment(name).Number()
	return number
}

// editable is a stored table or one of its rows, or why a path is none that the caller may change.
type editable struct {
	exact   string
	spec    *TableSpec
	refusal error
}

func (t *Transaction) findEditable(kind Kind, paths ...string) []editable {
	exact := make([]string, len(paths))
	for i, path := range paths {
		var refusal *Error
		if exact[i], refusal = t.view.resolveOne(t.ctx, path); refusal != nil {
			exact[i] = RootPath
		}
	}
	specs := t.view.editableObjects(t.ctx, kind, exact)
	found := make([]editable, len(paths))
	for i, path := range paths {
		switch spec := specs[exact[i]]; {
		case spec != nil:
			found[i] = editable{exact[i], spec, t.view.permit(Write, exact[i])}
		case kind == RowKind:
			found[i].refusal = &Error{Path: path, Reason: UnknownPath, Detail: "not a row that can be deleted"}
		default:
			found[i].refusal = &Error{Path: path, Reason: UnknownPath, Detail: "not a table that takes new rows"}
		}
	}
	return found
}

// editableObjects returns those of paths that are stored tables, or their rows.
func (m *Model) editableObjects(ctx context.Context, kind Kind, paths []string) map[string]*TableSpec {
	specs := map[string]*TableSpec{}
	m.walk(ctx, paths, &walk{depth: noLevel, object: func(o *Object) {
		if o.kind == kind && o.editable != nil {
			specs[o.path] = o.editable
		}
	}})
	return specs
}

// AddRows adds a row to each of the tables. For each it returns the row's path, or else why it has none.
func (t *Transaction) AddRows(tables ...string) (rows []string, refusals []error) {
	rows = make([]string, len(tables))
	refusals = make([]error, len(tables))
	for i, table := range t.findEditable(TableKind, tables...) {
		if refusals[i] = table.refusal; refusals[i] == nil {
			rows[i], refusals[i] = t.addRow(table.exact, table.spec)
		}
	}
	return rows, refusals
}

func (t *Transaction) addRow(table string, spec *TableSpec) (row string, err error) {
	before := t.view.draft.Tables[table]
	if len(before.Rows) >= spec.MaxRows {
		return "", tableFull(table, spec)
	}
	number := before.Last + 1
	row = RowPath(table, number)
	if spec.Fill != nil {
		values, err := spec.Fill(t.view.caller, number)
		if err != nil {
			return "", err
		}
		t.fill(row, values)
	}
	t.draftTable(table, savedTable{Last: number, Rows: append(slices.Clip(before.Rows), number)})
	t.added = append(t.added, row)
	return row, nil
}

func tableFull(table string, spec *TableSpec) *Error {
	return &Error{Path: table, Reason: TableFull, Detail: fmt.Sprintf("the table holds at most %d rows", spec.MaxRows)}
}

func (t *Transaction) fill(row string, values map[string]string) {
	draft := t.view.draft
	if !t.ownsValues {
		draft.Values = maps.Clone(draft.Values)
		t.ownsValues = true
	}
	for name, value := range values {
		put(&draft.Values, row+name, value)
		t.filled = append(t.filled, Change{row + name, value})
	}
}

func (t *Transaction) draftTable(path string, table savedTable) {
	draft := t.view.draft
	if !t.ownsTables {
		draft.Tables = maps.Clone(draft.Tables)
		t.ownsTables = true
	}
	put(&draft.Tables, path, table)
}

// DeleteRows removes rows with their values, attributes and children, and clears the
// stored references to them. It returns, for each, why it stays, or else nil.
func (t *Transaction) DeleteRows(paths ...string) (refusals []error) {
	gone, tables := objectSet{}, objectSet{}
	for _, row := range t.findEditable(RowKind, paths...) {
		refusals = append(refusals, row.refusal)
		if row.refusal == nil && !gone[row.exact] {
			table, _ := Path(row.exact).Split()
			tables[table] = true
			gone[row.exact] = true
			t.deleted = append(t.deleted, row.exact)
		}
	}
	for path := range tables {
		table := t.view.draft.Tables[path]
		table.Rows = slices.DeleteFunc(slices.Clone(table.Rows), func(number uint32) bool { return gone[RowPath(path, number)] })
		t.draftTable(path, table)
	}
	return refusals
}

func (t *Transaction) storeRows(saved *savedData) {
	if t.ownsTables {
		saved.Tables = t.view.draft.Tables
	}
	for _, value := range t.filled {
		if _, isWritten := t.params[value.Path]; !isWritten {
			put(&saved.Values, value.Path, value.Value)
		}
	}
}

// forgetAdded follows a commit that was undone. No write may wait for a row that is gone.
func (t *Transaction) forgetAdded() {
	if t.added != nil {
		// The failure that is being reported covers this one.
		_ = t.model.saved.SaveBestEffort(func(saved *savedData) { saved.dropUnder(setOf(t.added)) })
	}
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
