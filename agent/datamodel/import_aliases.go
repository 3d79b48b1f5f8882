package datamodel

import (
	"reflect"
	"slices"
	"strings"
)

// chooseAliases takes the aliases of rows that are absent too, since those may return.
func (p *importPlan) chooseAliases() {
	tables := slices.Concat(keysOf(p.wanted.Aliases), keysOf(p.before.Aliases))
	slices.Sort(tables)
	for _, table := range slices.Compact(tables) {
		present, next := p.before.Aliases[table], p.wanted.Aliases[table]
		switch {
		case p.deleted.covers(table):
			continue
		case p.fixed.covers(table), reflect.DeepEqual(present, next):
			next = present
		case !p.trusted && Path(table).InNetworkObject():
			// An alias decides which link the operator's next write reaches.
			next = present
			p.leftOut = append(p.leftOut, table)
		default:
			p.checkAliases(table, next)
			for _, chosen := range slices.Concat(present, next) {
				p.newAliases = append(p.newAliases, RowPath(table, chosen.Row)+AliasName)
			}
		}
		p.next.storeAliases(map[string][]ChosenAlias{table: next})
	}
	slices.Sort(p.newAliases)
	p.newAliases = slices.Compact(p.newAliases)
}

func (p *importPlan) checkAliases(table string, aliases []ChosenAlias) {
	if path := Path(table); !path.IsRooted() || !path.IsObject() || !path.IsExact() {
		p.rejection = append(p.rejection, unknownPath(table))
		return
	}
	taken := map[string]bool{}
	for _, chosen := range aliases {
		path := RowPath(table, chosen.Row) + AliasName
		spec := aliasSpec("", "")
		// The box's own alias is recorded only where it follows a column.
		if strings.HasPrefix(chosen.Alias, ownPrefix) && (chosen.Identity != "" || chosen.Former != nil) {
			spec.Check = checkAlias
		}
		if _, err := spec.Canonical(chosen.Alias); err != nil {
			p.refuse(path, BadValue, err.Error())
		} else if taken[chosen.Alias] {
			p.refuse(path, DuplicateKey, "another row has this "+AliasName)
		}
		taken[chosen.Alias] = true
	}
}
