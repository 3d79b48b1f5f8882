package datamodel

import (
	"context"
	"slices"
	"strconv"
	"strings"
)

// Key is a set of columns whose values tell the rows of a table apart (TR-106 3.6).
type Key struct {
	Columns []string
	// Functional is set if the values are part of what a row does, and not just its name.
	Functional bool
}

// Key declares, on a row, a unique key that only names it. In a stored table,
// and for an Alias, Set refuses to give a row the key of another.
func (o *Object) Key(columns ...string) { o.declareKey(columns, false) }

// FunctionalKey is Key for columns that are part of what the row does.
func (o *Object) FunctionalKey(columns ...string) { o.declareKey(columns, true) }

func (o *Object) declareKey(columns []string, functional bool) {
	if w := o.walk; w.key != nil && !w.rehearsing && len(columns) > 0 {
		w.key(o, Key{Columns: slices.Clone(columns), Functional: functional})
	}
}

func (k Key) equal(other Key) bool { return slices.Equal(k.Columns, other.Columns) }

// KeysOf returns, for each of the rows, the columns of its unique keys that the caller
// may read, with their values. The columns are named relative to the row.
func (m *Model) KeysOf(ctx context.Context, rows ...string) map[string][]Change {
	isAsked := setOf(rows)
	// Wildcards take far less memory than a path for each row would.
	tables, columns := map[string]bool{}, map[string]bool{}
	for _, row := range rows {
		tables[inEveryRow(tableOf(row), "")] = true
	}
	m.walk(ctx, keysOf(tables), &walk{depth: noLevel, key: func(row *Object, key Key) {
		if isAsked[row.path] {
			for _, column := range key.Columns {
				columns[inEveryRow(tableOf(row.path), column)] = true
			}
		}
	}})
	keys := map[string][]Change{}
	m.Visit(ctx, keysOf(columns), Visitor{Param: func(p *Param) {
		if row, column := Path(p.Path).Split(); p.Err == nil && isAsked[row] {
			keys[row] = append(keys[row], Change{column, p.Value})
		}
	}})
	return keys
}

func tableOf(row string) string {
	table, _ := Path(row).Split()
	return table
}

func inEveryRow(table, column string) string { return table + string(Wildcard) + "." + column }

// rowKey is a key of one row.
type rowKey struct {
	row string
	Key
}

// checkKeys refuses each change after which its row has the key of another. It
// judges the changes together, so two rows can swap their keys. Of new rows that
// are given a key that no other row has, the first may have it.
func (t *Transaction) checkKeys() (rejection Rejection) {
	if t.keys == nil {
		return nil
	}
	written := make(Arguments, len(t.changes))
	for _, change := range t.changes {
		written[change.Path] = change.Value
	}
	isNew := setOf(t.added)
	// counts has, for each key of each table, how many rows have each value.
	counts := map[string]keyValues{}
	for _, key := range t.keys {
		table := tableOf(key.row)
		name := strings.Join(key.Columns, " and ")
		for _, column := range key.Columns {
			if _, isWritten := written[key.row+column]; !isWritten {
				continue
			}
			if _, counted := counts[table+name]; !counted {
				counts[table+name] = t.view.readKey(t.ctx, table, key.Key, written)
			}
			values := counts[table+name]
			holders := values.rows[values.ofRow[key.row]]
			// A holder that is new, and whose key is written, is refused here in its turn.
			staysAHolder := func(row string) bool { return !isNew[row] || !key.isWrittenIn(row, written) }
			if len(holders) > 1 && (holders[0] != key.row || slices.ContainsFunc(holders, staysAHolder)) {
				rejection = append(rejection, &Error{Path: key.row + column, Reason: DuplicateKey, Detail: "another row has this " + name})
			}
		}
	}
	return rejection
}

func (k Key) isWrittenIn(row string, written Arguments) bool {
	return slices.ContainsFunc(k.Columns, func(column string) bool {
		_, isWritten := written[row+column]
		return isWritten
	})
}

// keyValues is one key over a whole table.
type keyValues struct {
	// ofRow has each row's columns joined into one value, and rows has the rows with each value, in order.
	ofRow map[string]string
	rows  map[string][]string
}

// readKey reads a key as it will be once written is stored.
func (m *Model) readKey(ctx context.Context, table string, key Key, written Arguments) keyValues {
	paths := make([]string, len(key.Columns))
	for i, column := range key.Columns {
		paths[i] = inEveryRow(table, column)
	}
	values := keyValues{ofRow: map[string]string{}, rows: map[string][]string{}}
	var order []string
	// The table exists, since one of its rows is being written.
	_ = m.As(Agent).Get(ctx, paths, func(p *Param) {
		row, _ := Path(p.Path).Split()
		if values.ofRow[row] == "" {
			order = append(order, row)
		}
		values.ofRow[row] += strconv.Quote(Definition{Path: p.Path, Default: p.Value}.Text(written))
	})
	for _, row := range order {
		value := values.ofRow[row]
		values.rows[value] = append(values.rows[value], row)
	}
	return values
}
