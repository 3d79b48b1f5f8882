package datamodel

import (
	"context"
	"errors"
	"slices"
)

// namedTable is a stored table whose rows take an alias.
type namedTable struct {
	spec  *TableSpec
	alias Spec
}

// namedTableAt returns nil unless path is such a table.
func (t *Transaction) namedTableAt(path string) *namedTable {
	if table, isKnown := t.namedTables[path]; isKnown {
		return table
	}
	var table *namedTable
	nodes, _ := t.view.Schema(t.ctx, path+string(AnyRow)+"."+AliasName) // An unknown path has no node.
	// The schema comes first because it runs no command.
	if len(nodes) == 1 && nodes[0].Writable {
		if spec := t.view.editableObjects(t.ctx, TableKind, []string{path})[path]; spec != nil {
			table = &namedTable{spec, nodes[0].Spec}
		}
	}
	put(&t.namedTables, path, table)
	return table
}

// addNamed adds a row under an alias. Its refusals name the row by that.
func (t *Transaction) addNamed(table, alias string) (row string, err error) {
	refuse := func(detail string) (string, error) {
		return "", &Error{Path: table + "[" + alias + "].", Reason: UnknownPath, Detail: detail}
	}
	named := t.namedTableAt(table)
	if named == nil {
		return refuse("not a table that takes new rows with an alias")
	}
	if _, err := named.alias.Canonical(alias); err != nil {
		return refuse(err.Error())
	}
	if row, err = t.addRow(table, named.spec); err != nil {
		return "", err
	}
	t.names = append(t.names, Request{Change: Change{row + AliasName, alias}})
	t.view.aliases.add(table, row, alias)
	return row, nil
}

// addMissing adds the rows that requests name by unknown aliases. Where it
// cannot, the name stays unknown, and only a full table is an error here.
func (t *Transaction) addMissing(requests []Request) (full error) {
	for _, request := range requests {
		t.view.aliases.exact(request.Path, func(table, alias string) string {
			row, err := t.addNamed(table, alias)
			if refusal, isRefused := errors.AsType[*Error](err); isRefused && refusal.Reason == TableFull {
				full = err
			}
			return row
		})
		if full != nil {
			return full
		}
	}
	return nil
}

// withAliases returns the requests, and after them the writes that name new rows
// for which the requests have none.
func (t *Transaction) withAliases() []Request {
	if t.names == nil {
		return t.requests
	}
	isWritten := map[string]bool{}
	for _, request := range t.requests {
		exact, _ := t.view.resolveOne(t.ctx, request.Path)
		isWritten[exact] = true
	}
	return slices.Concat(t.requests, slices.DeleteFunc(t.names, func(name Request) bool { return isWritten[name.Path] }))
}

func (m *Model) addNamedRow(ctx context.Context, path string, name Segment) (number uint32, err error) {
	refuse := func(detail string) error {
		return &Error{Path: path + string(name) + ".", Reason: UnknownPath, Detail: detail}
	}
	t, err := m.transact(ctx, func(t *Transaction) error {
		table := t.findEditable(TableKind, path)[0]
		if table.refusal != nil {
			return table.refusal
		}
		if _, isTaken := t.view.aliases.exact(table.exact+string(name)+".", nil); isTaken {
			return refuse("another row has this " + AliasName)
		}
		alias, _ := name.Alias()
		_, err := t.addNamed(table.exact, alias)
		return err
	})
	if rejection, isRejected := errors.AsType[Rejection](err); isRejected {
		return 0, refuse(rejection[0].Detail)
	}
	if err != nil {
		return 0, err
	}
	return numberOf(t.added[0]), nil
}
