package datamodel

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// maxAbsentAliases is how many aliases a table keeps for rows that have gone and may return.
const maxAbsentAliases = 64

// ChosenAlias is the alias that was written to a row that the model does not store.
type ChosenAlias struct {
	Alias string `json:"alias"`
	// Row is the number that the row had then.
	Row uint32 `json:"row"`
	// Identity is the value of AliasBy's column, and Former what that was before
	// its last Set, which may yet be undone.
	Identity string  `json:"identity,omitempty"`
	Former   *string `json:"former,omitempty"`
}

// aliasOfRow returns the alias of one of the table's rows. It is empty for a row
// that goes by its number and has none chosen.
func (t *tableWalk) aliasOfRow(row, column string) string {
	if t.aliases == nil {
		t.aliases = t.findAliases(column)
	}
	return t.aliases[row]
}

func (t *tableWalk) findAliases(column string) (byRow map[string]string) {
	table := t.object.path
	chosen := t.object.walk.saved.Aliases[table]
	if column == "" {
		return chosenByNumber(table, chosen)
	}
	present := t.presentRows(column)
	bind(present, chosen)
	byRow = make(map[string]string, len(present))
	for _, row := range present {
		byRow[RowPath(table, row.Row)] = row.Alias
	}
	return byRow
}

// chosenByNumber returns the chosen aliases of a table whose rows go by their numbers.
func chosenByNumber(table string, chosen []ChosenAlias) (byRow map[string]string) {
	byRow = map[string]string{}
	for _, each := range chosen {
		if each.Identity == "" {
			byRow[RowPath(table, each.Row)] = each.Alias
		}
	}
	return byRow
}

// presentRow is a row that exists, and the alias that bind gives it.
type presentRow struct {
	ChosenAlias
	column   string
	isChosen bool
}

// presentRows declares the table once more, to list its rows with their values in
// column, which may be empty. The table's own listing is not repeated.
func (t *tableWalk) presentRows(column string) (present []*presentRow) {
	outer := t.object.walk
	inner := &walk{values: true, ctx: outer.ctx, model: outer.model.As(Agent), saved: outer.saved, hidden: outer.hidden}
	identities := map[string]string{}
	inner.param = func(p *Param) {
		if p.Err == nil {
			identities[p.Path] = p.Value
		}
	}
	inner.aliased = func(row *Object, _ string) {
		if table, name := Path(row.path).Split(); table == t.object.path {
			number, _ := Segment(name).Number()
			present = append(present, &presentRow{ChosenAlias: ChosenAlias{Row: number}, column: column})
		}
	}
	rows := &selector{children: map[Segment]*selector{Wildcard: {}}}
	if column != "" {
		rows.children[Wildcard].below = []string{column}
	}
	table := &Object{walk: inner, path: t.object.path, selectors: []*selector{rows}, kind: TableKind}
	t.declare(Table{tableWalk: &tableWalk{object: table, declare: t.declare}})
	for _, row := range present {
		row.Identity = identities[RowPath(t.object.path, row.Row)+column]
	}
	return present
}

// bind gives each row its chosen alias, or else one that is made from its
// identity. It returns the chosen aliases that no row has taken.
func bind(present []*presentRow, chosen []ChosenAlias) (absent []ChosenAlias) {
	byNumber := make(map[uint32]*presentRow, len(present))
	byIdentity := map[string][]*presentRow{}
	for _, row := range present {
		byNumber[row.Row] = row
		if row.Identity != "" {
			byIdentity[row.Identity] = append(byIdentity[row.Identity], row)
		}
	}
	give := func(c ChosenAlias, row *presentRow, identity string) bool {
		if row == nil || row.isChosen || row.Identity != identity {
			return false
		}
		row.Alias = c.Alias
		if identity == c.Identity {
			row.Former = c.Former
		} else {
			row.Former = new(c.Identity) // The Set may be applied yet.
		}
		row.isChosen = true
		return true
	}
	// A row that has not moved comes first, in case another has the same identity.
	absent = slices.DeleteFunc(slices.Clone(chosen), func(c ChosenAlias) bool { return give(c, byNumber[c.Row], c.Identity) })
	absent = slices.DeleteFunc(absent, func(c ChosenAlias) bool {
		return slices.ContainsFunc(byIdentity[c.Identity], func(row *presentRow) bool { return give(c, row, c.Identity) })
	})
	absent = slices.DeleteFunc(absent, func(c ChosenAlias) bool { return c.Former != nil && give(c, byNumber[c.Row], *c.Former) })

	taken := map[string]bool{}
	for _, c := range chosen {
		taken[c.Alias] = true
	}
	for _, row := range present {
		if !row.isChosen {
			row.Alias = ownAlias(row.ChosenAlias, taken)
			taken[row.Alias] = true
		}
	}
	return absent
}

// ownAlias keeps to the characters of a parameter's name, so that it needs no care in a path.
func ownAlias(row ChosenAlias, taken map[string]bool) string {
	const longestName = 40
	number := strconv.FormatUint(uint64(row.Row), 10)
	name := strings.Map(func(r rune) rune {
		if isASCIILetter(r) || '0' <= r && r <= '9' || r == '_' {
			return r
		}
		return '-'
	}, row.Identity)
	name = cmp.Or(strings.Trim(name, "-"), number)
	plain := ownPrefix + name[:min(len(name), longestName)]
	alias := plain
	for n := uint64(row.Row); taken[alias]; n++ {
		alias = plain + "-" + strconv.FormatUint(n, 10)
	}
	return alias
}

// noteAliased lists the rows of each table in which a Set writes an alias, or the
// column that an alias follows. Several Parts may each declare some of the rows.
func (t *targets) noteAliased(row *Object, column string) {
	if table := row.table.object.path; !t.isListed[row.table] && (row.isNamed(AliasName) || row.isNamed(column)) {
		put(&t.isListed, row.table, true)
		put(&t.aliased, table, append(t.aliased[table], row.table.presentRows(column)...))
	}
}

// chooseAliases returns the ChosenAliases that changes leave in each of those tables.
func (t *targets) chooseAliases(changes []Change, saved *savedData) map[string][]ChosenAlias {
	if t.aliased == nil {
		return nil
	}
	written := make(Arguments, len(changes))
	for _, change := range changes {
		written[change.Path] = change.Value
	}
	tables := map[string][]ChosenAlias{}
	for table := range t.aliased {
		tables[table] = t.chooseInTable(table, written, saved.Aliases[table])
	}
	return tables
}

func (t *targets) chooseInTable(table string, written Arguments, before []ChosenAlias) []ChosenAlias {
	present := t.aliased[table]
	absent := bind(present, before)
	var chosen []ChosenAlias
	inUse := map[string]bool{}
	for _, row := range present {
		path := RowPath(table, row.Row)
		if alias, isWritten := written[path+AliasName]; isWritten && t.params[path+AliasName].isChosenAlias {
			row.Alias = alias
			// A row that goes by its number needs no record of the box's own alias.
			row.isChosen = row.Identity != "" || row.Former != nil || !strings.HasPrefix(alias, ownPrefix)
		}
		if identity, isWritten := written[path+row.column]; isWritten && identity != row.Identity {
			row.Former = new(row.Identity)
			row.Identity = identity
			row.isChosen = true
		}
		if row.isChosen {
			chosen = append(chosen, row.ChosenAlias)
			inUse[row.Alias] = true
		}
	}
	// Nobody can rename a row that has gone, so it gives up an alias that another is to have.
	absent = slices.DeleteFunc(absent, func(c ChosenAlias) bool { return inUse[c.Alias] })
	return slices.Concat(absent[max(0, len(absent)-maxAbsentAliases):], chosen)
}

func (s *savedData) storeAliases(tables map[string][]ChosenAlias) {
	for table, chosen := range tables {
		if len(chosen) == 0 {
			delete(s.Aliases, table)
		} else {
			put(&s.Aliases, table, chosen)
		}
	}
}

func (c ChosenAlias) size() int {
	size := 2*entrySize + escapedSize(c.Alias) + escapedSize(c.Identity)
	if c.Former != nil {
		size += escapedSize(*c.Former)
	}
	return size
}
