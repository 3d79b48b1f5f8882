package datamodel

import (
	"context"
	"iter"
)

// walk is one pass over the tree. Its visitors may be nil.
type walk struct {
	// values is set if parameters are read, and schema if not even rows are listed.
	values, schema bool
	depth          depth
	// levels is a Visitor's.
	levels int

	param   func(*Param)
	object  func(*Object)
	command func(path string, command Command)
	event   func(path string, event Event)
	key     func(row *Object, key Key)
	// aliased gets each row that has a ChosenAlias, and the column that it follows.
	aliased func(row *Object, column string)

	ctx   context.Context
	model *Model
	saved *savedData
	// hidden is what the Part that is being walked has given up to a later one.
	hidden replaced
	// current is reused for every parameter.
	current Param
	// failure is the error of the Group being declared.
	failure error
	// While rehearsing, nothing is visited, and wanted says if anything would have been.
	rehearsing, wanted bool
	// needsRow is the NeedsRow of the schema's nodes at this place.
	needsRow string
}

// depth is how far a walk goes below a requested object. Zero is all the way.
type depth uint8

const (
	// nextLevel visits the object's children, but not the object.
	nextLevel depth = iota + 1
	// noLevel visits the object alone.
	noLevel
)

func (m *Model) walk(ctx context.Context, paths []string, w *walk) *selector {
	w.ctx = ctx
	w.model = m
	w.saved = m.data()
	selected := &selector{isObject: true, below: paths}
	selected.unfold()
	top := &Object{walk: w, selectors: []*selector{selected}, whole: selected.wantSubtree}
	top.Object("Device", func(device *Object) {
		w.hidden = m.replaced
		for i, part := range m.parts[:min(len(m.parts), m.maxParts)] {
			if i == m.replacedParts {
				w.hidden = nil
			}
			part(device)
		}
	})
	return selected
}

// Object is the place in a walk where a Part declares children. It is valid
// only during the call that it was passed to.
type Object struct {
	walk      *walk
	path      string
	selectors []*selector
	kind      Kind
	// whole is set inside a requested subtree.
	whole bool
	// level counts the objects between this one and the nearest that was requested.
	level int
	// editable is set on a stored table and on its rows.
	editable *TableSpec
	// table is set on a row.
	table *tableWalk
	// volatile is set by MarkVolatile, here or further up.
	volatile bool
}

// MarkVolatile makes all that is then declared in the object, or below it, Volatile.
func (o *Object) MarkVolatile() { o.volatile = true }

// Path is the object's full name, with its final dot.
func (o *Object) Path() string { return o.path }

// Context ends when the request that is being served does.
func (o *Object) Context() context.Context { return o.walk.ctx }

// Caller is who makes the request.
func (o *Object) Caller() Caller { return o.walk.model.caller }

// Wait says how long the request waits for a slow source.
func (o *Object) Wait() Wait { return o.walk.model.wait }

// NeedsValues is false in a walk that only lists names.
func (o *Object) NeedsValues() bool { return o.walk.values }

// IsSchema is true in a walk that asks what can exist. A Part then reads
// nothing, and declares also what this box lacks. Group and Rows see to that,
// so only a Part that reads a source to learn whether something exists asks.
func (o *Object) IsSchema() bool { return o.walk.schema }

// Wants reports whether the request touches the named child. Declaring a child
// makes this test anyway; ask first only to avoid costly work.
func (o *Object) Wants(name string) bool { return o.whole || o.isNamed(name) }

func (o *Object) isNamed(name string) bool {
	for _, s := range o.selectors {
		if s.children[Segment(name)] != nil {
			return true
		}
	}
	return false
}

// Requested yields the children that the request names, in no order and perhaps
// more than once. It is nil inside a requested subtree, where all are wanted.
// It spares an object with thousands of children a Wants for each.
func (o *Object) Requested() iter.Seq[Segment] {
	if o.whole {
		return nil
	}
	return o.named
}

func (o *Object) named(yield func(Segment) bool) {
	for _, s := range o.selectors {
		for name := range s.children {
			if !yield(name) {
				return
			}
		}
	}
}

// Fail says that the object's children could not be listed. They are left out
// of a subtree, and are unavailable rather than unknown when named.
func (o *Object) Fail(err error) {
	for _, s := range o.selectors {
		s.err = err
	}
}

// Object declares a child object. declare runs only if the request goes inside.
func (o *Object) Object(name string, declare func(*Object)) {
	if child := o.enter(name, ObjectKind, nil); child != nil {
		declare(child)
	}
}

// enter visits a child object, and returns it if the walk goes inside.
func (o *Object) enter(name string, kind Kind, editable *TableSpec) *Object {
	if o.walk.hidden.has(o.path, name, ".") || o.lacks(name) {
		return nil
	}
	var matches []*selector
	for _, s := range o.selectors {
		matches = s.appendMatches(matches, o, Segment(name), kind)
	}
	w := o.walk
	level := o.level
	if kind != RowKind {
		level++
	}
	whole := o.whole && (w.levels == 0 || level < w.levels)
	// A row's keys are declared inside it.
	goesOn := kind == RowKind && w.key != nil
	for _, s := range matches {
		s.unfold()
		s.isObject = true
		s.isTable = s.isTable || kind == TableKind
		if s.wantSubtree {
			whole, level = true, 0
		}
		goesOn = goesOn || s.children != nil
	}
	if !whole && matches == nil {
		return nil
	}
	child := &Object{walk: w, path: o.path + name + ".", selectors: matches, kind: kind, whole: whole, level: level, editable: editable}
	child.volatile = o.volatile
	if w.object != nil && !w.rehearsing && (o.whole || whole && w.depth != nextLevel) {
		w.object(child)
	}
	if w.depth == nextLevel && o.whole || w.depth == noLevel && !goesOn {
		return nil
	}
	child.whole = whole && w.depth != noLevel
	return child
}

// selected reports whether the request takes the named parameter, command or event, and
// notes that it exists.
func (o *Object) selected(name string) bool {
	if o.walk.hidden.has(o.path, name, "") {
		return false
	}
	wanted := o.whole
	for _, parent := range o.selectors {
		if s := parent.children[Segment(name)]; s != nil && s.wantLeaf {
			s.isLeaf = true
			s.err = o.walk.failure
			wanted = true
		}
	}
	if wanted && o.walk.rehearsing {
		o.walk.wanted = true
		return false
	}
	return wanted
}

func (o *Object) visit(name string, p Param) {
	w := o.walk
	p.Path = o.path + name
	p.Err = w.failure
	p.Volatile = p.Volatile || o.volatile
	// A committed value reads back, applied or not (TR-069 A.3.2.1).
	if write, isDeferred := w.saved.Deferred[p.Path]; isDeferred && !w.model.withoutDeferred {
		p.Value = write.Value
	}
	if p.Secret {
		p.Value = ""
	}
	if w.param != nil && w.model.mayRead(p.Path) {
		w.current = p
		w.param(&w.current)
	}
}

// Rehearse runs declare without visiting anything, and reports whether the
// request takes a parameter that it declares. A Part can so learn which sources
// a request needs, and read them side by side.
func (o *Object) Rehearse(declare func()) (wanted bool) {
	w := o.walk
	wasRehearsing, wasWanted := w.rehearsing, w.wanted
	w.rehearsing, w.wanted = true, false
	declare()
	wanted = w.wanted
	w.rehearsing, w.wanted = wasRehearsing, wasWanted
	return wanted
}

// Group declares parameters that come from one reading. read runs only if the
// request needs the value of one of them. declare may be called with the zero
// T, so it must declare the same names whatever it is given.
func Group[T any](o *Object, read func() (T, error), declare func(T)) {
	var reading T
	w := o.walk
	if !w.values || w.rehearsing || w.failure != nil {
		declare(reading)
		return
	}
	if o.whole || o.Rehearse(func() { declare(reading) }) {
		reading, w.failure = read()
		declare(reading)
		w.failure = nil
	}
}
