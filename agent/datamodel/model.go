// Package datamodel is a typed parameter tree with transactions. It knows no
// protocol.
//
// The tree is not kept in memory. It is a list of Parts, functions that declare
// their objects and parameters on an Object whenever a request walks the tree.
// One walk serves a whole request and enters only what was asked for, so each
// source is read at most once and an idle agent holds nothing but the values
// that were set. The same functions give the schema, which is what can exist
// whether or not this box has it.
package datamodel

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/stbagent/stbagent/agent/state"
)

// Part declares a piece of the tree on the root object. Objects that several
// parts declare are merged. Parts are called concurrently.
type Part func(device *Object)

// Model is the tree of one box, as the agent itself sees it. As and the With
// methods give other views of the same tree. It is safe for concurrent use.
type Model struct {
	*tree
	options
}

// tree is what all views of a Model share.
type tree struct {
	parts []Part
	// replaced is hidden from the first replacedParts of parts.
	replaced      replaced
	replacedParts int
	whyAbsent     func(ctx context.Context, model *Model, path string) error

	saved *state.Section[savedData]
	// changing is held from a transaction's checks to its last effect.
	changing sync.Mutex

	subscribing   sync.Mutex
	subscriptions []*subscription
}

type savedData struct {
	Values     map[string]string     `json:"values,omitempty"`
	Tables     map[string]savedTable `json:"tables,omitempty"`
	Attributes map[string]Attributes `json:"attributes,omitempty"`
	// Unapplied holds the writes that are committed but may not have reached
	// their Writer.
	Unapplied map[string]string `json:"unapplied,omitempty"`
	// Written lists the parameters that the operator has set, and whose values the box's software keeps.
	Written map[string]bool `json:"written,omitempty"`
	// Deferred is apart from Values and Unapplied, so that a release which could
	// not undo these writes does not apply them.
	Deferred map[string]DeferredWrite `json:"deferred,omitempty"`
	// Aliases has, by table, those of the rows that are not stored.
	Aliases map[string][]ChosenAlias `json:"aliases,omitempty"`
	// References has, by parameter, the references that the operator has written.
	References map[string]writtenReference `json:"references,omitempty"`
}

// New returns a model that keeps what is set in store.
func New(store *state.Store, parts ...Part) *Model {
	shared := &tree{parts: parts, saved: state.SectionOf[savedData](store, "model")}
	return shared.agentsView()
}

func (t *tree) agentsView() *Model {
	return &Model{tree: t, options: options{caller: Agent, maxParts: math.MaxInt}}
}

// Add extends the tree. It must be called before the model is first walked.
func (m *Model) Add(parts ...Part) { m.parts = append(m.parts, parts...) }

// ExplainAbsence has Set ask why about each parameter that does not exist. An error
// from it makes the parameter unavailable rather than unknown. Call it as you call Add.
func (m *Model) ExplainAbsence(why func(ctx context.Context, model *Model, path string) error) {
	m.whyAbsent = why
}

// StoredValues lists the settings that have been written, in tree order.
func (m *Model) StoredValues(ctx context.Context) (params []Param) {
	// A value whose parameter this release does not have is passed over.
	_ = m.Get(ctx, slices.Collect(maps.Keys(m.saved.Get().Values)), func(p *Param) { params = append(params, *p) })
	return params
}

// Param is one parameter as a walk found it.
type Param struct {
	Path string
	Spec
	// Value is in canonical form, and empty for a secret.
	Value string
	// Err is why the value could not be read.
	Err error
	// Writer takes the writes to the parameter. It may be nil.
	Writer *Writer
	// Publishable and Claimable are as in a Node. Only the schema has them.
	Publishable, Claimable bool

	stored, isChosenAlias bool
	// storedAs is the path of the setting for which this parameter is a second name.
	storedAs string
}

// Writable reports whether Set accepts the parameter.
func (p *Param) Writable() bool {
	return p.stored || p.storedAs != "" || p.isChosenAlias || p.Writer != nil
}

// Get visits, in tree order and once each, the parameters that paths select. A
// path names a parameter, or a subtree if it ends in a dot or is empty, and *
// stands for every row of a table, [name] for the row with that Alias. A parameter that cannot be read is left out
// of a subtree and is an error when named; visits made before an error stand.
// visit must not keep its argument.
func (m *Model) Get(ctx context.Context, paths []string, visit func(*Param)) error {
	return m.read(ctx, paths, &walk{values: true, param: func(p *Param) {
		if p.Err == nil {
			visit(p)
		}
	}})
}

func (m *Model) read(ctx context.Context, paths []string, w *walk) error {
	if err := m.permit(Read, paths...); err != nil {
		return err
	}
	return m.walk(ctx, paths, w).check(paths)
}

// Describe is Get without reading any value.
func (m *Model) Describe(ctx context.Context, paths []string, visit func(*Param)) error {
	return m.read(ctx, paths, &walk{param: visit})
}

// Name is an object, whose path ends in a dot, or a parameter. A writable table
// takes AddRow, and a writable row DeleteRow.
type Name struct {
	Path     string
	Writable bool
}

// Names lists path and all below it, or with childrenOnly just its children.
func (m *Model) Names(ctx context.Context, path string, childrenOnly bool) ([]Name, error) {
	var names []Name
	listed := map[string]bool{}
	w := &walk{
		param: func(p *Param) { names = append(names, Name{p.Path, p.Writable()}) },
		object: func(o *Object) {
			if !listed[o.path] {
				listed[o.path] = true
				names = append(names, Name{o.path, o.editable != nil})
			}
		},
	}
	if childrenOnly {
		w.depth = nextLevel
	}
	err := m.read(ctx, []string{path}, w)
	if err == nil && childrenOnly && !Path(path).IsObject() {
		err = &Error{Path: path, Reason: BadRequest, Detail: "a parameter has no next level"}
	}
	return names, err
}
