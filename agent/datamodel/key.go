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

// rowKey is a key of one row.
type rowKey struct {
	row string
	Key
}

// checkKeys refuses each change after which its row has the key of another. It
// judges the changes together, so two rows can swap their keys.
func (m *Model) checkKeys(ctx context.Context, keys []rowKey, changes []Change) (rejection Rejection) {
	if keys == nil {
		return nil
	}
	written := make(Arguments, len(changes))
	for _, change := range changes {
		written[change.Path] = change.Value
	}
	// counts has, for each key of each table, how many rows have each value.
	counts := map[string]keyValues{}
	for _, key := range keys {
		table, _ := Path(key.row).Split()
		name := strings.Join(key.Columns, " and ")
		for _, column := range key.Columns {
			if _, isWritten := written[key.row+column]; !isWritten {
				continue
			}
			if _, counted := counts[table+name]; !counted {
				counts[table+name] = m.readKey(ctx, table, key.Key, written)
			}
			if values := counts[table+name]; values.rows[values.ofRow[key.row]] > 1 {
				rejection = append(rejection, &Error{Path: key.row + column, Reason: DuplicateKey, Detail: "another row has this " + name})
			}
		}
	}
	return rejection
}

// keyValues is one key over a whole table.
type keyValues struct {
	// ofRow has each row's columns joined into one value, and rows counts the rows with each value.
	ofRow map[string]string
	rows  map[string]int
}

// readKey reads a key as it will be once written is stored.
func (m *Model) readKey(ctx context.Context, table string, key Key, written Arguments) keyValues {
	paths := make([]string, len(key.Columns))
	for i, column := range key.Columns {
		paths[i] = table + string(Wildcard) + "." + column
	}
	values := keyValues{ofRow: map[string]string{}, rows: map[string]int{}}
	// The table exists, since one of its rows is being written.
	_ = m.As(Agent).Get(ctx, paths, func(p *Param) {
		row, _ := Path(p.Path).Split()
		values.ofRow[row] += strconv.Quote(Definition{Path: p.Path, Default: p.Value}.Text(written))
	})
	for _, value := range values.ofRow {
		values.rows[value]++
	}
	return values
}
