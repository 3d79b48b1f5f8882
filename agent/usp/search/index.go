package search

import (
	"iter"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// Index holds values under paths of the model, which may have wildcards. It finds those
// that cover an exact path in a time that does not grow with their number. The zero Index is empty.
type Index[T any] struct {
	values []T
	// children is by name, with its dot for an object.
	children map[string]*Index[T]
}

const anyRow = string(datamodel.Wildcard) + "."

// cutName returns the first name of a path, with its dot if it has one.
func cutName(path string) (name, rest string) {
	_, after, _ := datamodel.Path(path).Cut()
	return path[:len(path)-len(after)], string(after)
}

// Add puts a value under a path.
func (x *Index[T]) Add(path string, value T) {
	for path != "" {
		var name string
		name, path = cutName(path)
		if x.children == nil {
			x.children = map[string]*Index[T]{}
		}
		if x.children[name] == nil {
			x.children[name] = &Index[T]{}
		}
		x = x.children[name]
	}
	x.values = append(x.values, value)
}

// Covering yields the value of each path that names exact or an object above it,
// with the part of exact that lies below that path.
func (x *Index[T]) Covering(exact string) iter.Seq2[T, string] {
	return func(yield func(T, string) bool) { x.visit(exact, yield) }
}

func (x *Index[T]) visit(below string, yield func(T, string) bool) (goOn bool) {
	for _, value := range x.values {
		if !yield(value, below) {
			return false
		}
	}
	if below == "" || x.children == nil {
		return true
	}
	name, rest := cutName(below)
	if child := x.children[name]; child != nil && !child.visit(rest, yield) {
		return false
	}
	isRow := '1' <= name[0] && name[0] <= '9'
	if child := x.children[anyRow]; child != nil && isRow {
		return child.visit(rest, yield)
	}
	return true
}

// Covers reports whether one of the paths names exact or an object above it.
func (x *Index[T]) Covers(exact string) bool {
	for range x.Covering(exact) {
		return true
	}
	return false
}
