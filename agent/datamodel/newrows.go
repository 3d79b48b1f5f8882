package datamodel

import (
	"context"
	"errors"
	"maps"
	"slices"
)

// newRows is the rows that one transaction adds under aliases. Until its commit
// they are only in a draft, so a refusal leaves nothing behind.
type newRows struct {
	// view has the draft.
	view *Model
	rows []string
	// names gives each of rows its alias.
	names []Request
	// tables has what is known of each table that was asked for a row.
	tables map[string]*namedTable
}

// namedTable is a stored table whose rows take an alias.
type namedTable struct {
	spec  *TableSpec
	alias Spec
}

func (m Model) planRows(ctx context.Context) *newRows {
	draft := *m.saved.Get()
	draft.Tables = maps.Clone(draft.Tables)
	m.draft = &draft
	return &newRows{view: m.forRequest(ctx), tables: map[string]*namedTable{}}
}

// tableAt returns nil unless path is such a table.
func (n *newRows) tableAt(path string) *namedTable {
	if table, isKnown := n.tables[path]; isKnown {
		return table
	}
	ctx := n.view.aliases.ctx
	var table *namedTable
	nodes, _ := n.view.Schema(ctx, path+string(AnyRow)+"."+AliasName) // An unknown path has no node.
	// The schema comes first because it runs no command.
	if len(nodes) == 1 && nodes[0].Writable {
		if spec := n.view.editableTables(ctx, []string{path})[path]; spec != nil {
			table = &namedTable{spec, nodes[0].Spec}
		}
	}
	n.tables[path] = table
	return table
}

// add puts a row into the draft. Its refusals name the row by its alias.
func (n *newRows) add(table, alias string) (number uint32, err error) {
	refuse := func(detail string) (uint32, error) {
		return 0, &Error{Path: table + "[" + alias + "].", Reason: UnknownPath, Detail: detail}
	}
	named := n.tableAt(table)
	if named == nil {
		return refuse("not a table that takes new rows with an alias")
	}
	if _, err := named.alias.Canonical(alias); err != nil {
		return refuse(err.Error())
	}
	if number, err = n.view.draft.addRow(table, named.spec); err != nil {
		return 0, err
	}
	row := RowPath(table, number)
	n.rows = append(n.rows, row)
	n.names = append(n.names, Request{Change: Change{row + AliasName, alias}})
	n.view.aliases.add(table, row, alias)
	return number, nil
}

// addMissing adds the rows that requests name by unknown aliases. Where it
// cannot, the name stays unknown, and only a full table is an error here.
func (n *newRows) addMissing(requests []Request) (full error) {
	for _, request := range requests {
		n.view.aliases.exact(request.Path, func(table, alias string) string {
			number, err := n.add(table, alias)
			if err == nil {
				return RowPath(table, number)
			}
			if refusal, _ := errors.AsType[*Error](err); refusal.Reason == TableFull {
				full = err
			}
			return ""
		})
		if full != nil {
			return full
		}
	}
	return nil
}

// withAliases adds the writes that name the new rows, except where requests have their own.
func (n *newRows) withAliases(ctx context.Context, requests []Request) []Request {
	if n.names == nil {
		return requests
	}
	isWritten := map[string]bool{}
	for _, request := range requests {
		exact, _ := n.view.resolveOne(ctx, request.Path)
		isWritten[exact] = true
	}
	return slices.Concat(requests, slices.DeleteFunc(n.names, func(name Request) bool { return isWritten[name.Path] }))
}

func (n *newRows) store(saved *savedData) {
	if n.rows != nil {
		saved.Tables = n.view.draft.Tables
	}
}

// forget follows a commit that was undone. No write may wait for a row that is gone.
func (n *newRows) forget() {
	if n.rows == nil {
		return
	}
	gone := objectSet{}
	for _, row := range n.rows {
		gone[row] = true
	}
	// The failure that is being reported covers this one.
	_ = n.view.saved.SaveBestEffort(func(saved *savedData) { saved.dropUnder(gone) })
}

func (m *Model) addNamedRow(ctx context.Context, path string, name Segment) (number uint32, err error) {
	added := m.planRows(ctx)
	table, _, err := added.view.findEditable(ctx, path, TableKind)
	if err != nil {
		return 0, err
	}
	if _, isTaken := added.view.aliases.exact(table+string(name)+".", nil); isTaken {
		return 0, &Error{Path: path + string(name) + ".", Reason: UnknownPath, Detail: "another row has this " + AliasName}
	}
	alias, _ := name.Alias()
	if number, err = added.add(table, alias); err != nil {
		return 0, err
	}
	_, err = added.view.set(ctx, nil, added)
	if rejection, isRejected := errors.AsType[Rejection](err); isRejected {
		err = &Error{Path: path + string(name) + ".", Reason: UnknownPath, Detail: rejection[0].Detail}
	}
	return number, err
}
