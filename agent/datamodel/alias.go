package datamodel

import (
	"cmp"
	"errors"
	"strings"
)

const (
	// AliasName is the column that gives a row a name (TR-069 A.2.2.2).
	AliasName = "Alias"

	// ownPrefix begins the aliases that the box assigns, and no others.
	ownPrefix      = "cpe-"
	maxAliasLength = 64
)

// Alias declares a row's Alias and its key. It is "cpe-" and the row's number
// until it is written, and nothing is stored before that. Use it where a number
// always stands for the same thing, as in a stored table, and otherwise AliasBy.
func (o *Object) Alias() {
	_, number := Path(o.path).Split()
	o.AliasNamed(number)
}

// AliasNamed is Alias with name, which no other row has, in place of the number.
func (o *Object) AliasNamed(name string) {
	if o.editable != nil {
		o.storedAlias(name, nil)
		return
	}
	o.declareAlias("", name)
}

// AliasBy is Alias for things whose row numbers can change. The alias stays with
// the value of a column, such as Name, and the box's own is made from that value.
// A Set of the column takes the alias along.
func (o *Object) AliasBy(column string) { o.declareAlias(column, "") }

// AliasSetting is Alias as an ordinary setting of the row, whose writes go to writer.
func (o *Object) AliasSetting(writer *Writer) {
	_, number := Path(o.path).Split()
	o.storedAlias(number, writer)
}

// AliasOf declares a read-only parameter that shows the Alias of a row in another table.
// That row has called AliasNamed with ownName, which spares its table a reading.
func (o *Object) AliasOf(name, row, ownName string) {
	read := func() (string, error) { return o.walk.aliasOfNamed(row, ownName), nil }
	Group(o, read, func(alias string) { o.Value(name, Spec{MaxLength: maxAliasLength}, alias) })
}

func (w *walk) aliasOfNamed(row, ownName string) string {
	if w.hidden.covers(row, AliasName) {
		return w.aliases().of(row)
	}
	table, _ := Path(row).Split()
	return cmp.Or(chosenByNumber(table, w.saved.Aliases[table])[row], ownPrefix+ownName)
}

func (o *Object) storedAlias(name string, writer *Writer) {
	o.Key(AliasName)
	if o.Wants(AliasName) {
		alias := Definition{Path: AliasName, Default: ownPrefix + name}
		o.Setting(AliasName, aliasSpec(alias.Text(o), name), alias.Default, writer)
	}
}

// declareAlias declares an Alias that is kept as a ChosenAlias.
func (o *Object) declareAlias(column, ownName string) {
	w := o.walk
	o.Key(AliasName)
	if w.aliased != nil && !w.rehearsing {
		w.aliased(o, column)
	}
	if !o.selected(AliasName) {
		return
	}
	current := ""
	if w.values {
		current = cmp.Or(o.table.aliasOfRow(o.path, column), ownPrefix+ownName)
	}
	o.visit(AliasName, Param{Spec: aliasSpec(current, ownName), Value: current, isChosenAlias: true})
}

// aliasSpec lets a row keep its alias, or return to the one that the box gave it.
func aliasSpec(current, ownName string) Spec {
	return Spec{MaxLength: maxAliasLength, Check: func(value string) error {
		switch {
		case value != "" && value == current, ownName != "" && value == ownPrefix+ownName:
			return nil
		case strings.HasPrefix(value, ownPrefix):
			return errors.New("only the box assigns aliases that begin with " + ownPrefix)
		}
		return checkAlias(value)
	}}
}

func checkAlias(alias string) error {
	switch {
	case strings.IndexFunc(alias, isASCIILetter) != 0:
		return errors.New("an alias begins with a letter")
	case strings.Contains(alias, aliasEnd):
		return errors.New(`an alias cannot hold "` + aliasEnd + `", which ends it in a path`)
	}
	return nil
}

func isASCIILetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }
