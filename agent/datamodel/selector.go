package datamodel

import "strings"

const wildcard = "*"

// selector is a node in the tree of requested paths. The walk notes on it what
// it found there.
type selector struct {
	children map[string]*selector
	// below has the rest of each path that leads through here, until unfold.
	below []string

	wantParam, wantSubtree bool

	isParam, isObject, isTable bool
	err                        error
}

func isSubtree(path string) bool { return path == "" || strings.HasSuffix(path, ".") }

func segments(path string) func(yield func(string) bool) {
	if path == "" {
		return func(func(string) bool) {}
	}
	return strings.SplitSeq(strings.TrimSuffix(path, "."), ".")
}

func selectPaths(paths []string) *selector {
	top := &selector{isObject: true, below: paths}
	top.unfold()
	return top
}

// unfold sorts the paths below an object into its children. Only what a walk
// enters is unfolded, so a deep path that leads nowhere costs one node.
func (s *selector) unfold() {
	for _, path := range s.below {
		if path == "" {
			s.wantSubtree = true
			continue
		}
		name, rest, isObject := strings.Cut(path, ".")
		child := s.children[name]
		if child == nil {
			child = &selector{}
			put(&s.children, name, child)
		}
		if isObject {
			child.below = append(child.below, rest)
		} else {
			child.wantParam = true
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
	for segment := range segments(path) {
		// A wildcard may match nothing, but must stand for a row and not come last (TR-069 3.6.2).
		if segment == wildcard && node.isTable && !strings.HasSuffix(strings.TrimSuffix(path, "."), ".*") && !strings.Contains(path, ".*.*.") {
			return nil
		}
		child := node.children[segment]
		if child == nil || segment == wildcard {
			return unknownPath(path)
		}
		if node.err != nil && !child.isObject && !child.isParam {
			return unavailable(path, node.err)
		}
		node = child
	}
	switch subtree := isSubtree(path); {
	case subtree && !node.isObject, !subtree && !node.isParam:
		return unknownPath(path)
	case !subtree && node.err != nil:
		return unavailable(path, node.err)
	}
	return nil
}

func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}

func hasWildcard(path string) bool { return strings.Contains(path, wildcard) }

// Selects reports whether a path as Get takes it covers the given parameter.
func Selects(path, param string) bool {
	for path != "" {
		want, restOfPath, isObject := strings.Cut(path, ".")
		have, restOfParam, hasMore := strings.Cut(param, ".")
		if isObject != hasMore || want != have && want != wildcard {
			return false
		}
		path, param = restOfPath, restOfParam
	}
	return true
}
