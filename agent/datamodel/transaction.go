package datamodel

import "context"

// Change gives a parameter a new value.
type Change struct {
	Path, Value string
}

// Request is a Change as someone asked for it.
type Request struct {
	Change
	// SentAs is the type that the sender gave. String passes for any type,
	// because some servers send everything as one.
	SentAs Type
}

// PathsOf lists the paths of changes.
func PathsOf(changes []Change) []string {
	paths := make([]string, len(changes))
	for i, change := range changes {
		paths[i] = change.Path
	}
	return paths
}

// Transaction is changes to rows and values that take effect together or not at
// all. Until the commit they are only in a draft, so a refusal leaves nothing behind.
type Transaction struct {
	ctx context.Context
	// model makes the commit, and view has the draft.
	model, view *Model
	// The draft shares these maps with what is saved until it changes them.
	ownsTables, ownsValues bool

	added, deleted []string
	// filled has the values that tables give their new rows.
	filled   []Change
	requests []Request
	// names gives its alias to each row that was added under one.
	names []Request
	// namedTables has what is known of each table that was asked for such a row.
	namedTables map[string]*namedTable

	// changes are the writes that have been checked. params has their parameters, and keys those of their rows.
	changes []Change
	params  map[string]*Param
	keys    []rowKey
}

// Transact has plan fill a transaction, and then validates, commits and applies it:
// all of it or none, also over a crash. It returns the values of the transaction's Set.
// plan may read the model, but must not write to it. Offenders lists what an error concerns.
func (m *Model) Transact(ctx context.Context, plan func(*Transaction) error) ([]Changed, error) {
	t, err := m.transact(ctx, plan)
	if err != nil {
		return nil, err
	}
	return t.changed()[:len(t.requests)], nil
}

// Set is a transaction of values alone. It returns them in canonical form. Bad
// parameters give a Rejection.
func (m *Model) Set(ctx context.Context, requests []Request) ([]Change, error) {
	t, err := m.transact(ctx, func(t *Transaction) error {
		t.Set(requests...)
		if m.autoCreate {
			return t.addMissing(requests)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return t.changes, nil
}

// Set writes values, also in the rows that the transaction adds.
func (t *Transaction) Set(requests ...Request) { t.requests = append(t.requests, requests...) }

func (m *Model) transact(ctx context.Context, plan func(*Transaction) error) (*Transaction, error) {
	m.changing.Lock()
	defer m.changing.Unlock()

	drafted := *m
	drafted.draft = new(*m.saved.Get())
	t := &Transaction{ctx: ctx, model: m, view: drafted.forRequest(ctx)}
	if err := plan(t); err != nil {
		return nil, err
	}
	requests := t.withAliases()
	found, err := t.view.findTargets(ctx, requests)
	if err != nil {
		return nil, err
	}
	if t.changes, err = t.validate(requests, found); err != nil {
		return nil, err
	}
	t.params = found.params
	t.keys = found.keys
	written := t.changes
	chosen := found.chooseAliases(written, t.view.draft)
	t.clearReferences()
	if rejection := t.check(); rejection != nil {
		return nil, rejection.asRequested(requests, found.paths)
	}
	return t, t.commit(func(saved *savedData) {
		t.storeRows(saved)
		saved.storeAliases(chosen)
		m.storeReferences(saved, requests, written, found.params)
		m.storeNote(saved)
	})
}

// check judges changes that are each valid by themselves.
func (t *Transaction) check() Rejection {
	rejection := t.checkKeys()
	for _, b := range batchByWriter(t.changes, t.params) {
		if b.writer.Check != nil {
			rejection = append(rejection, b.writer.Check(b.changes)...)
		}
	}
	return rejection
}

// commit stores the changes with whatever also changes, applies them, and tells the subscribers.
func (t *Transaction) commit(also func(*savedData)) error {
	m := t.model
	err := m.commit(t.ctx, t.changes, t.params, func(saved *savedData) {
		also(saved)
		if t.deleted != nil {
			saved.dropUnder(setOf(t.deleted))
		}
	})
	if err != nil {
		t.forgetAdded()
		return err
	}
	if t.deleted != nil {
		m.announcePaths(RowDeleted, t.deleted...)
	}
	// A Set of nothing is announced too, since it has written its note.
	isOnlyNote := m.note.Path != "" && t.added == nil && t.deleted == nil
	if len(t.changes) > 0 || isOnlyNote {
		m.announce(ValuesSet, t.changed())
	}
	// A subscriber that reads the model for new rows must know by then who changed the values.
	if t.added != nil {
		m.announcePaths(RowAdded, t.added...)
	}
	return nil
}

func (t *Transaction) changed() []Changed {
	changed := make([]Changed, len(t.changes))
	for i, change := range t.changes {
		changed[i].Path = change.Path
		if !t.params[change.Path].Secret {
			changed[i] = Changed{Path: change.Path, Value: change.Value, HasValue: true}
		}
	}
	return changed
}
