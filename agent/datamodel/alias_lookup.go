package datamodel

import (
	"context"
	"strings"
	"unicode/utf8"
)

// aliases is what one request has learnt of the rows' aliases. It takes them
// from the Alias parameters, so it also knows those that a port supplies. A
// column is read when it is first needed, and then in all its tables at once.
type aliases struct {
	ctx   context.Context
	model *Model

	// ofRow has aliases by the path of their row.
	ofRow map[string]string
	// rowNamed is the reverse. It has the empty path where rows share an alias.
	rowNamed map[tableAlias]string
	// isRead has the tables whose aliases are known, by exact path and by everyRow.
	isRead map[string]bool
}

type tableAlias struct{ table, alias string }

// forRequest returns a view on which each alias is looked up once.
func (m Model) forRequest(ctx context.Context) *Model {
	m.aliases = &aliases{ctx: ctx}
	m.aliases.model = m.As(Agent)
	return &m
}

func (w *walk) aliases() *aliases {
	if w.model.aliases == nil {
		w.model = w.model.forRequest(w.ctx)
	}
	return w.model.aliases
}

// everyRow returns the path of all rows of a table, and of its likes in other rows.
func everyRow(table string) string {
	return strings.ReplaceAll(Path(table).Generic(), string(AnyRow), string(Wildcard)) + string(Wildcard) + "."
}

func (a *aliases) read(table string) {
	if a.isRead[table] {
		return
	}
	put(&a.isRead, table, true)
	rows := everyRow(table)
	if a.isRead[rows] {
		return
	}
	a.isRead[rows] = true
	// The schema spares a table without aliases its reading, which may run a command.
	if nodes, _ := a.model.Schema(a.ctx, rows+AliasName); len(nodes) > 0 {
		// A row whose alias cannot be read has none.
		_ = a.model.Get(a.ctx, []string{rows + AliasName}, a.note)
	}
}

// note takes a parameter that was read, in case it is an Alias.
func (a *aliases) note(p *Param) {
	if !strings.HasSuffix(p.Path, "."+AliasName) {
		return
	}
	row, _ := Path(p.Path).Split()
	table, number := Path(row).Split()
	if _, isKnown := a.ofRow[row]; !isKnown && Segment(number).IsRow() {
		a.add(table, row, p.Value)
	}
}

func (a *aliases) add(table, row, alias string) {
	put(&a.ofRow, row, alias)
	if alias == "" || strings.Contains(alias, aliasEnd) || utf8.RuneCountInString(alias) > maxAliasLength {
		return // No path can hold it.
	}
	name := tableAlias{table, alias}
	if _, isShared := a.rowNamed[name]; isShared {
		row = ""
	}
	put(&a.rowNamed, name, row)
}

// of returns a row's alias, which is empty if it has none.
func (a *aliases) of(row string) string {
	if _, isKnown := a.ofRow[row]; !isKnown {
		table, _ := Path(row).Split()
		a.read(table)
	}
	return a.ofRow[row]
}

// segmentOf returns the segment that names a row by its alias, if one names that row alone.
func (a *aliases) segmentOf(row string) (segment Segment, ok bool) {
	table, _ := Path(row).Split()
	alias := a.of(row)
	if a.rowNamed[tableAlias{table, alias}] != row {
		return "", false
	}
	return Segment("[" + alias + "]"), true
}

// exact puts numbers in place of a path's aliases. For an alias that no row has,
// it asks missing, unless that is nil. It reports whether all were found.
func (a *aliases) exact(path string, missing func(table, alias string) (row string)) (string, bool) {
	if !Path(path).HasAlias() {
		return path, true
	}
	// Even with the longest aliases, a longer path names nothing.
	if len(path) > maxAliasedPathSize {
		return path, false
	}
	exact := ""
	for rest := Path(path); rest != ""; {
		segment, next, isObject := rest.Cut()
		if alias, isAlias := segment.Alias(); isAlias {
			a.read(exact)
			row, isTaken := a.rowNamed[tableAlias{exact, alias}]
			if !isTaken && missing != nil {
				row = missing(exact, alias)
			}
			if row == "" {
				return exact + string(rest), false
			}
			exact = strings.TrimSuffix(row, ".")
		} else {
			exact += string(segment)
		}
		if isObject {
			exact += "."
		}
		rest = next
	}
	return exact, true
}

// WithNumbers returns a path with instance numbers in place of its aliases, as
// a weak reference needs when it is used (TR-069 3.6.3). An alias that no row has stays.
func (m *Model) WithNumbers(ctx context.Context, path string) string {
	if !Path(path).HasAlias() {
		return path
	}
	exact, _ := m.forRequest(ctx).aliases.exact(path, nil)
	return exact
}
