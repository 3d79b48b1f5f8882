package datamodel

import (
	"context"
	"strings"
)

// Resolve returns what paths stand for at present, with instance numbers and in
// tree order. An object stands for itself here, not for its subtree.
func (m *Model) Resolve(ctx context.Context, paths ...string) (exact []string) {
	listed := map[string]bool{}
	list := func(path string) {
		if !listed[path] && m.mayRead(path) {
			listed[path] = true
			exact = append(exact, path)
		}
	}
	m.walk(ctx, paths, &walk{
		depth:   noLevel,
		param:   func(p *Param) { list(p.Path) },
		object:  func(o *Object) { list(o.path) },
		command: func(path string, _ Command) { list(path) },
		event:   func(path string, _ Event) { list(path) },
	})
	return exact
}

// resolveOne is the first step of every write and call, which must name one
// thing. A path that is exact already is not looked for.
func (m *Model) resolveOne(ctx context.Context, path string) (exact string, refusal *Error) {
	if Path(path).IsExact() {
		return path, nil
	}
	if m.aliases == nil {
		m = m.forRequest(ctx)
	}
	if exact, _ := m.aliases.exact(path, nil); Path(exact).IsExact() {
		return exact, nil
	}
	return "", unknownPath(path)
}

// selector is a node in the tree of requested paths. The walk notes on it what
// it found there.
type selector struct {
	children map[Segment]*selector
	// below has the rest of each path that leads through here, until unfold.
	below []string

	// A leaf is a parameter, a command or an event.
	wantLeaf, wantSubtree bool
	// hasAlias is set if one of the children is an alias.
	hasAlias bool

	isLeaf, isObject, isTable bool
	err                       error
}

// appendMatches adds the children of s that select the named child of parent.
// Every walk finds its rows here, so another way to name a row, such as a search
// expression, is one more case in this function.
func (s *selector) appendMatches(matches []*selector, parent *Object, name Segment, kind Kind) []*selector {
	if child := s.children[name]; child != nil {
		matches = append(matches, child)
	}
	if kind == RowKind && s.children[Wildcard] != nil {
		matches = append(matches, s.children[Wildcard])
	}
	if kind == RowKind && s.hasAlias && !parent.IsSchema() {
		if alias, ok := parent.walk.aliases().segmentOf(parent.path + string(name) + "."); ok && s.children[alias] != nil {
			matches = append(matches, s.children[alias])
		}
	}
	return matches
}

// unfold sorts the paths below an object into its children. Only what a walk
// enters is unfolded, so a deep path that leads nowhere costs one node.
func (s *selector) unfold() {
	for _, path := range s.below {
		if path == "" {
			s.wantSubtree = true
			continue
		}
		name, rest, isObject := Path(path).Cut()
		child := s.children[name]
		if child == nil {
			child = &selector{}
			put(&s.children, name, child)
			s.hasAlias = s.hasAlias || name.IsAlias()
		}
		if isObject {
			child.below = append(child.below, string(rest))
		} else {
			child.wantLeaf = true
		}
	}
	s.below = nil
}

// check returns the error of the first path that the walk could not serve.
func (s *selector) check(paths []string) error {
	for _, path := range paths {
		if err := s.outcome(path); err != nil {
			return err
		}
	}
	return nil
}

func (s *selector) outcome(path string) *Error {
	node := s
	for _, segment := range Path(path).Segments() {
		if segment == Wildcard && node.isTable && wildcardsAreInPlace(path) {
			return nil // It may match nothing.
		}
		child := node.children[segment]
		if child == nil || segment == Wildcard {
			return unknownPath(path)
		}
		if node.err != nil && !child.isObject && !child.isLeaf {
			return unavailable(path, node.err)
		}
		node = child
	}
	switch isObject := Path(path).IsObject(); {
	case isObject && !node.isObject, !isObject && !node.isLeaf:
		return unknownPath(path)
	case !isObject && node.err != nil:
		return unavailable(path, node.err)
	}
	return nil
}

// wildcardsAreInPlace reports whether a name follows each wildcard (TR-069 3.6.2).
func wildcardsAreInPlace(path string) bool {
	_, last := Path(path).Split()
	return Segment(last) != Wildcard && !strings.Contains(path, ".*.*.")
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
