package search

import (
	"iter"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// Index holds values under paths of the model, which may have wildcards. It finds those
// that cover an exact path in a time that does not grow with their number. The zero Index is empty.
type Index[T any] struct {
	// The paths form a tree. One map holds all its branches, since a map for each
	// node would take over a hundred times the size of a deep path.
	children map[branch]node
	values   map[node][]T
}

// node is the number of a place in an Index. The root is zero.
type node int32

// branch leads to a child by its name, with its dot for an object.
type branch struct {
	parent node
	name   string
}

const anyRow = string(datamodel.Wildcard) + "."

// cutName returns the first name of a path, with its dot if it has one.
func cutName(path string) (name, rest string) {
	_, after, _ := datamodel.Path(path).Cut()
	return path[:len(path)-len(after)], string(after)
}

// Add puts a value under a path.
func (x *Index[T]) Add(path string, value T) {
	if x.values == nil {
		x.children = map[branch]node{}
		x.values = map[node][]T{}
	}
	var at node
	for path != "" {
		var name string
		name, path = cutName(path)
		child, exists := x.children[branch{at, name}]
		if !exists {
			child = node(len(x.children) + 1)
			x.children[branch{at, name}] = child
		}
		at = child
	}
	x.values[at] = append(x.values[at], value)
}

// Covering yields the value of each path that names exact or an object above it,
// with the part of exact that lies below that path.
func (x *Index[T]) Covering(exact string) iter.Seq2[T, string] {
	return x.Within(exact, func(string) bool { return true })
}

// Naming is Covering for the paths that name exact itself.
func (x *Index[T]) Naming(exact string) iter.Seq2[T, string] {
	return x.Within(exact, func(below string) bool { return below == "" })
}

// Within is Covering for the paths that exact is near enough to. It asks once for a
// path, so the values that it passes over take no time.
func (x *Index[T]) Within(exact string, isNear func(below string) bool) iter.Seq2[T, string] {
	return func(yield func(T, string) bool) { x.visit(0, exact, isNear, yield) }
}

func (x *Index[T]) visit(at node, below string, isNear func(string) bool, yield func(T, string) bool) (goOn bool) {
	if values := x.values[at]; values != nil && isNear(below) {
		for _, value := range values {
			if !yield(value, below) {
				return false
			}
		}
	}
	if below == "" {
		return true
	}
	name, rest := cutName(below)
	if child, exists := x.children[branch{at, name}]; exists && !x.visit(child, rest, isNear, yield) {
		return false
	}
	if isRow := '1' <= name[0] && name[0] <= '9'; !isRow {
		return true
	}
	child, exists := x.children[branch{at, anyRow}]
	return !exists || x.visit(child, rest, isNear, yield)
}

// Covers reports whether one of the paths names exact or an object above it.
func (x *Index[T]) Covers(exact string) bool {
	for range x.Covering(exact) {
		return true
	}
	return false
}
