package declared

import (
	"errors"
	"fmt"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// The values of Object.Alias, besides the name of a column.
const (
	noAlias       = "none"
	aliasByNumber = "number"
)

// settleAlias decides what the aliases of a table follow. The standards give nearly
// all their tables an Alias. A vendor's table has only what the vendor declares.
func (n *node) settleAlias(path string) error {
	switch {
	case n.alias == "":
		n.aliasIsDue = !strings.Contains(path, ".X_")
		return nil
	case !n.kind.isTable():
		return fmt.Errorf("%s: alias needs a table", path)
	case n.alias == noAlias, n.alias == aliasByNumber:
		return nil
	case n.kind != commandTable && n.kind != publishedTable:
		return fmt.Errorf("%s: %w", path, errAliasColumn)
	}
	column := n.children[0].byName[n.alias]
	if column == nil || !column.kind.isParameter() || column.spec.Secret || n.alias == datamodel.AliasName {
		return fmt.Errorf("%s: alias: expected %s, %s, or a column that is no secret", path, noAlias, aliasByNumber)
	}
	return nil
}

var errAliasColumn = errors.New("alias can follow a column only where a command or a publication gives the rows")

func (r *request) hasAlias(table, row *node) bool {
	if table.alias != "" {
		return table.alias != noAlias
	}
	return r.env.Aliases && (table.aliasIsDue || row.byName[datamodel.AliasName] != nil)
}

// row declares a row's parameters, and the Alias that the agent adds to them.
func (r *request) row(o *datamodel.Object, table, row *node) {
	switch own := row.byName[datamodel.AliasName]; {
	case r.rehearsing || !r.hasAlias(table, row):
	case own == nil && (table.alias == "" || table.alias == aliasByNumber):
		o.Alias()
	case own == nil:
		o.AliasBy(table.alias)
	case own.isBlankAlias():
		o.AliasSetting(own.writer())
		r.childrenBut(o, row, own)
		return
	case own.kind.isParameter():
		o.Key(datamodel.AliasName)
	}
	r.children(o, row)
}

// isBlankAlias reports whether n is an Alias that a port has declared as a plain
// setting. It keeps its stored value and its hook, and gains the standard's default and rules.
func (n *node) isBlankAlias() bool {
	return n.kind == stored && *n.value == "" && n.spec.Enum == nil && !n.spec.Secret
}
