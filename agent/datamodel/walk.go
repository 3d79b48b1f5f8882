package datamodel

import (
	"context"
	"strings"
)

// walk is one pass over the tree.
type walk struct {
	values    bool
	nextLevel bool
	param     func(*Param)
	object    func(*Object)

	ctx   context.Context
	saved *savedData
	// current is reused for every parameter.
	current Param
	// failure is the error of the Group being declared.
	failure error
	// While probing, nothing is visited, and wanted says if anything would have been.
	probing, wanted bool
}

func (m *Model) walk(ctx context.Context, paths []string, w *walk) *selector {
	w.ctx, w.saved = ctx, m.saved.Get()
	selected := selectPaths(paths)
	top := &Object{walk: w, selectors: []*selector{selected}, whole: selected.wantSubtree}
	top.Object(strings.TrimSuffix(RootPath, "."), func(device *Object) {
		for _, part := range m.parts {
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
	// whole is set inside a requested subtree.
	whole bool
	// editable is set on a stored table and on its rows.
	editable *TableSpec
	isRow    bool
}

// Path is the object's full name, with its final dot.
func (o *Object) Path() string { return o.path }

// Context ends when the request that is being served does.
func (o *Object) Context() context.Context { return o.walk.ctx }

// NeedsValues is false in a walk that only lists names.
func (o *Object) NeedsValues() bool { return o.walk.values }

// Wants reports whether the request touches the named child. Declaring a child
// makes this test anyway; ask first only to avoid costly work.
func (o *Object) Wants(name string) bool {
	if o.whole {
		return true
	}
	for _, s := range o.selectors {
		if s.children[name] != nil {
			return true
		}
	}
	return false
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
	if child := o.enter(name, false, nil); child != nil {
		declare(child)
	}
}

// enter visits a child object, and returns it if the walk goes inside.
func (o *Object) enter(name string, isRow bool, editable *TableSpec) *Object {
	var selectors []*selector
	whole := o.whole
	match := func(s *selector) {
		if s != nil {
			s.unfold()
			s.isObject = true
			whole = whole || s.wantSubtree
			selectors = append(selectors, s)
		}
	}
	for _, s := range o.selectors {
		match(s.children[name])
		if isRow {
			match(s.children[wildcard])
		}
	}
	if !whole && selectors == nil {
		return nil
	}
	w := o.walk
	child := &Object{walk: w, path: o.path + name + ".", selectors: selectors, whole: whole, editable: editable, isRow: isRow}
	if w.object != nil && !w.probing && (o.whole || whole && !w.nextLevel) {
		w.object(child)
	}
	if w.nextLevel && o.whole {
		return nil
	}
	return child
}

// selected reports whether the request takes the named parameter, and notes
// that it exists.
func (o *Object) selected(name string) bool {
	wanted := o.whole
	for _, parent := range o.selectors {
		if s := parent.children[name]; s != nil && s.wantParam {
			s.isParam, s.err, wanted = true, o.walk.failure, true
		}
	}
	if wanted && o.walk.probing {
		o.walk.wanted = true
		return false
	}
	return wanted
}

func (o *Object) visit(name string, p Param) {
	w := o.walk
	p.Path, p.Err = o.path+name, w.failure
	if p.Secret {
		p.Value = ""
	}
	w.current = p
	w.param(&w.current)
}

// Group declares parameters that come from one reading. read runs only if the
// request needs the value of one of them. declare may be called with the zero
// T, so it must declare the same names whatever it is given.
func Group[T any](o *Object, read func() (T, error), declare func(T)) {
	var reading T
	w := o.walk
	if !w.values || w.probing || w.failure != nil {
		declare(reading)
		return
	}
	if !o.whole {
		w.probing, w.wanted = true, false
		declare(reading)
		if w.probing = false; !w.wanted {
			return
		}
	}
	reading, w.failure = read()
	declare(reading)
	w.failure = nil
}

// Unreadable declares parameters that exist but have no value, for the given reason.
func (o *Object) Unreadable(cause error, declare func()) {
	outer := o.walk.failure
	if o.walk.values {
		o.walk.failure = cause
	}
	declare()
	o.walk.failure = outer
}
