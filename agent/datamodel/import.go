package datamodel

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/state"
)

// ImportScope says what Import may change. It never changes a secret.
type ImportScope struct {
	// Fixed lists the objects in which nothing changes.
	Fixed []string
	// Trusted allows changes to network settings, to values that have a hook, to the
	// address and the alias of a server whose password is stored, and to access lists.
	Trusted bool
}

// Import makes the model's contents those that are wanted, in one transaction as
// Set does. A setting that they lack returns to its default, and a row that they
// lack is deleted, unless it holds a value that may not change.
//
// leftOut lists what differs but needs trust, and the live values that cannot be written now.
func (m *Model) Import(ctx context.Context, wanted Contents, scope ImportScope) (leftOut []string, err error) {
	m.changing.Lock()
	defer m.changing.Unlock()

	before := m.saved.Get()
	plan := &importPlan{
		wanted: wanted, trusted: scope.Trusted, before: before, fixed: objectSet{}, deleted: objectSet{},
		withSecret: objectSet{}, aboveSecret: objectSet{},
		next:   savedData{Values: maps.Clone(before.Values), Tables: maps.Clone(before.Tables)},
		params: map[string]*Param{},
	}
	for _, object := range scope.Fixed {
		plan.fixed[object] = true
	}
	plan.keepRows(ctx, m)
	plan.chooseRows(ctx, m)
	// The draft has the rows that there will be, and at first every setting at its default.
	draft := m.blank()
	if err := draft.grow(func(saved *savedData) error { saved.Tables = plan.next.Tables; return nil }); err != nil {
		return nil, err
	}
	plan.checkRows(ctx, draft)
	plan.chooseValues(ctx, draft)
	plan.chooseAttributes(ctx, draft)
	plan.chooseAliases()
	if plan.rejection != nil {
		return nil, plan.rejection
	}
	if err := draft.grow(func(saved *savedData) error { saved.Values = plan.next.Values; return nil }); err != nil {
		return nil, err
	}
	if err := m.permit(Write, slices.Concat(PathsOf(plan.changes), plan.added, keysOf(plan.deleted), plan.newAttributes, plan.newAliases)...); err != nil {
		return nil, err
	}
	t := &Transaction{
		ctx: ctx, model: m, view: draft, added: plan.added, deleted: keysOf(plan.deleted),
		changes: plan.changes, params: plan.params, keys: plan.keys,
	}
	if rejection := t.check(); rejection != nil {
		return nil, rejection
	}
	if err := t.commit(plan.store); err != nil {
		return nil, err
	}
	plan.announce(m)
	slices.Sort(plan.leftOut)
	return slices.Compact(plan.leftOut), nil
}

// blank returns a model of the same parts in which nothing is set or saved.
func (m *Model) blank() *Model {
	blank := New(state.InMemory(), m.parts...)
	blank.replaced = m.replaced
	blank.replacedParts = m.replacedParts
	return blank
}

// importPlan works out what one Import changes.
type importPlan struct {
	wanted  Contents
	trusted bool
	before  *savedData
	// fixed has the objects that stay as they are, withSecret those that have a stored
	// secret, and aboveSecret those that have one at any depth.
	fixed, withSecret, aboveSecret objectSet

	next savedData
	// deleted and added are rows.
	deleted objectSet
	added   []string
	changes []Change
	// params has the parameters of changes, and keys those of their rows.
	params        map[string]*Param
	keys          []rowKey
	newAttributes []string
	// newAliases has the Alias of each row that gets or loses a ChosenAlias.
	newAliases []string

	leftOut   []string
	rejection Rejection
}

func (p *importPlan) refuse(path string, reason Reason, detail string) {
	p.rejection = append(p.rejection, &Error{Path: path, Reason: reason, Detail: detail})
}

// lacksTrust reports whether only trusted contents may change a parameter, and these are not.
func (p *importPlan) lacksTrust(param *Param) bool {
	object, name := Path(param.Path).Split()
	isAddress := strings.HasSuffix(name, "URL") || strings.HasSuffix(name, "Server") || strings.HasSuffix(name, "Host")
	// An alias decides which row gets the operator's next password.
	directsSecret := isAddress && p.withSecret[object] || name == AliasName && p.aboveSecret[object]
	return !p.trusted && (param.IsNetworkSetting() || param.HasHook() || directsSecret)
}

// keepRows fixes each unwanted row whose deletion would change a value that must stay.
func (p *importPlan) keepRows(ctx context.Context, m *Model) {
	unwanted := objectSet{}
	for table, saved := range p.before.Tables {
		for _, number := range saved.Rows {
			unwanted[RowPath(table, number)] = true
		}
	}
	for table, rows := range p.wanted.Rows {
		for _, number := range rows {
			delete(unwanted, RowPath(table, number))
		}
	}
	// The error only says that some of the parameters are unknown.
	_ = m.Describe(ctx, keysOf(p.before.Values), func(param *Param) {
		isSecret := param.Secret && p.before.Values[param.Path] != ""
		if isSecret {
			object, _ := Path(param.Path).Split()
			p.withSecret[object] = true
			for above := range Path(param.Path).Segments() {
				p.aboveSecret[above] = true
			}
		}
		if !isSecret && !p.lacksTrust(param) {
			return
		}
		for object := range Path(param.Path).Segments() {
			if unwanted[object] && !p.fixed.covers(object) {
				p.fixed[object] = true
				p.leftOut = append(p.leftOut, object)
			}
		}
	})
}

// chooseRows gives each row the number that it had, since values may refer to it by that.
func (p *importPlan) chooseRows(ctx context.Context, m *Model) {
	tables := slices.Concat(keysOf(m.editableObjects(ctx, TableKind, keysOf(p.before.Tables))), keysOf(p.wanted.Rows))
	slices.Sort(tables) // A table comes before those in its rows.
	for _, table := range slices.Compact(tables) {
		if p.fixed.covers(table) || p.deleted.covers(table) {
			continue
		}
		saved := p.before.Tables[table]
		rows := slices.Clone(p.wanted.Rows[table])
		for _, number := range saved.Rows {
			if p.fixed[RowPath(table, number)] {
				rows = append(rows, number)
			}
		}
		slices.Sort(rows)
		rows = slices.Compact(rows)
		switch {
		case slices.Equal(rows, saved.Rows):
		case !p.trusted && Path(table).InNetworkObject():
			p.fixed[table] = true
			p.leftOut = append(p.leftOut, table)
		default:
			p.replaceRows(table, saved, rows)
		}
	}
	p.next.dropUnder(p.deleted)
}

func (p *importPlan) replaceRows(table string, old savedTable, rows []uint32) {
	for _, number := range old.Rows {
		if _, stays := slices.BinarySearch(rows, number); !stays {
			p.deleted[RowPath(table, number)] = true
		}
	}
	last := old.Last
	for _, number := range rows {
		last = max(last, number)
		if _, exists := slices.BinarySearch(old.Rows, number); !exists {
			p.added = append(p.added, RowPath(table, number))
		}
	}
	put(&p.next.Tables, table, savedTable{Last: last, Rows: rows})
}

func (p *importPlan) checkRows(ctx context.Context, draft *Model) {
	// Half of the numbers are left for the rows that are added later.
	const highestNumber = 1<<31 - 1
	paths := slices.DeleteFunc(keysOf(p.wanted.Rows), p.fixed.covers)
	specs := draft.editableObjects(ctx, TableKind, paths)
	for _, table := range paths {
		switch saved := p.next.Tables[table]; {
		case specs[table] == nil:
			p.refuse(table, UnknownPath, "not a table that takes new rows")
		case len(saved.Rows) > specs[table].MaxRows:
			p.rejection = append(p.rejection, tableFull(table, specs[table]))
		case slices.Contains(saved.Rows, 0), saved.Last > highestNumber:
			p.refuse(table, BadValue, "a row's number is out of range")
		}
	}
}

func (p *importPlan) chooseValues(ctx context.Context, draft *Model) {
	paths := slices.Concat(keysOf(p.wanted.Values), keysOf(p.wanted.LiveValues), keysOf(p.next.Values), keysOf(p.before.Deferred))
	paths = slices.DeleteFunc(paths, p.fixed.covers)
	slices.Sort(paths)
	paths = slices.Compact(paths)
	found := draft.readTargets(ctx, paths)
	p.keys = found.keys
	for _, path := range paths {
		param := found.params[path]
		text, isWanted := p.wanted.Values[path]
		live, isLive := p.wanted.LiveValues[path]
		switch {
		case param != nil && param.Secret:
		case param != nil && param.isRestorable() && (isWanted || isLive):
			p.chooseValue(param, cmp.Or(text, live))
		case isWanted && param == nil:
			p.rejection = append(p.rejection, unknownPath(path))
		case isWanted:
			p.refuse(path, ReadOnly, "not a setting")
		case isLive && (param == nil || param.Value != live):
			p.leftOut = append(p.leftOut, path)
		case param != nil && param.stored && p.change(param, param.Value):
			delete(p.next.Values, path)
		}
	}
}

// isRestorable is false of an action, such as the start of a diagnostic, and of a
// live value that nobody takes at present.
func (p *Param) isRestorable() bool {
	return p.stored || p.Writer.replayed() && p.Writer.Unavailable == nil
}

func (p *importPlan) chooseValue(param *Param, text string) {
	value, err := param.Canonical(text)
	if stored, isStored := p.before.Values[param.Path]; isStored && stored == text {
		value, err = stored, nil // A release without rules for aliases may have stored any.
	}
	switch {
	case err != nil:
		p.refuse(param.Path, BadValue, err.Error())
	case p.change(param, value) && param.stored:
		put(&p.next.Values, param.Path, value)
	}
}

// change plans a write if the value differs, and reports whether the parameter will have the value.
func (p *importPlan) change(param *Param, value string) bool {
	present, known := param.restorable(p.before)
	if write, isDeferred := p.before.Deferred[param.Path]; isDeferred {
		present, known = write.Value, true
	}
	if known && present == value {
		return true
	}
	if p.lacksTrust(param) {
		p.leftOut = append(p.leftOut, param.Path)
		return false
	}
	if param.Writer != nil && param.Writer.Unavailable != nil {
		p.rejection = append(p.rejection, unavailable(param.Path, param.Writer.Unavailable))
	}
	p.changes = append(p.changes, Change{param.Path, value})
	p.params[param.Path] = param
	return true
}

// chooseAttributes passes over a parameter that does not exist now, such as a process's.
func (p *importPlan) chooseAttributes(ctx context.Context, draft *Model) {
	chosen := map[string]Attributes{}
	// The error only says that some of the parameters are unknown.
	_ = draft.Describe(ctx, keysOf(p.wanted.Attributes), func(param *Param) {
		attributes := p.wanted.Attributes[param.Path]
		if level := attributes.Notification; level != nil && *level > Active ||
			attributes.Lightweight != attributes.lightweight() || attributes.isActive() && param.Notify == NotifyNeverActive {
			p.refuse(param.Path, NotifyRefused, "it cannot have this notification")
		}
		chosen[param.Path] = attributes
	})
	paths := slices.Concat(keysOf(chosen), keysOf(p.before.Attributes))
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		present := p.before.Attributes[path]
		next, exists := chosen[path]
		_, isWanted := p.wanted.Attributes[path]
		switch {
		case p.deleted.covers(path):
			continue
		case p.fixed.covers(path), isWanted && !exists:
			next = present
		case !p.trusted && next.OperatorOnly != present.OperatorOnly:
			next.OperatorOnly = present.OperatorOnly
			p.leftOut = append(p.leftOut, path)
		}
		if next != (Attributes{}) {
			put(&p.next.Attributes, path, next)
		}
		if !next.equal(present) {
			p.newAttributes = append(p.newAttributes, path)
		}
	}
}

func (a Attributes) equal(other Attributes) bool {
	if a.Notification == nil || other.Notification == nil {
		return a == other
	}
	return *a.Notification == *other.Notification && a.Lightweight == other.Lightweight && a.OperatorOnly == other.OperatorOnly
}

// store is the part of the commit that is not a write to a parameter.
func (p *importPlan) store(saved *savedData) {
	saved.Values = p.next.Values
	saved.Tables = p.next.Tables
	saved.Attributes = p.next.Attributes
	saved.Aliases = p.next.Aliases
	// The wanted value may be one that is deferred already, and can still be undone.
	for path := range saved.Deferred {
		saved.keepValue(p.before, path)
	}
}

// announce tells the subscribers what the transaction does not.
func (p *importPlan) announce(m *Model) {
	if len(p.newAliases) > 0 {
		m.announcePaths(ValuesSet, p.newAliases...)
	}
	if len(p.newAttributes) > 0 {
		m.announcePaths(AttributesSet, p.newAttributes...)
	}
}
