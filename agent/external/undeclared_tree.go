package external

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// nameTree has the undeclared names that are published. Values.mu guards it.
type nameTree struct {
	root nameNode
	// size counts objects as well as parameters.
	size int
}

// nameNode is a parameter if it has no children. Only children ever changes.
type nameNode struct {
	name string
	// number is a row's, and otherwise zero.
	number uint32
	// isDeclared is set on an object that another Part has too.
	isDeclared bool
	// children are all rows or all names, in rising order.
	children []*nameNode
}

func (n *nameNode) search(name string) (at int, exists bool) {
	number, _ := datamodel.Segment(name).Number()
	return slices.BinarySearchFunc(n.children, name, func(child *nameNode, name string) int {
		return cmp.Or(cmp.Compare(child.number, number), strings.Compare(child.name, name))
	})
}

// add changes nothing if it fails. The name must not be in the tree.
// The first declaredDepth segments below the root are declared objects.
func (t *nameTree) add(path string, declaredDepth int) error {
	segments := strings.Split(strings.TrimPrefix(path, datamodel.RootPath), ".")
	n, depth := &t.root, 0
	for ; depth < len(segments); depth++ {
		at, exists := n.search(segments[depth])
		if !exists {
			break
		}
		n = n.children[at]
	}
	missing := segments[depth:]
	switch {
	case len(missing) == 0 || depth > 0 && len(n.children) == 0:
		return fmt.Errorf("%s cannot be both a parameter and an object", n.name)
	case depth > 0 && isTable(n.children) != datamodel.Segment(missing[0]).IsRow():
		return fmt.Errorf("%s cannot hold both %s and %s", n.name, n.children[0].name, missing[0])
	case t.size+len(missing) > MaxValues:
		return errors.New("too many undeclared parameters and objects: withdraw some first")
	}
	for i, segment := range missing {
		number, _ := datamodel.Segment(segment).Number()
		child := &nameNode{name: strings.Clone(segment), number: number, isDeclared: depth+i < declaredDepth}
		at, _ := n.search(segment)
		n.children = slices.Insert(n.children, at, child)
		n = child
	}
	t.size += len(missing)
	return nil
}

func isTable(children []*nameNode) bool { return len(children) > 0 && children[0].number != 0 }

// remove takes out a parameter, if it is there, and the objects that it leaves empty.
func (t *nameTree) remove(path string) {
	t.size -= t.root.remove(datamodel.Path(strings.TrimPrefix(path, datamodel.RootPath)))
}

func (n *nameNode) remove(path datamodel.Path) (removed int) {
	segment, rest, isObject := path.Cut()
	at, exists := n.search(string(segment))
	if !exists {
		return 0
	}
	if isObject {
		removed = n.children[at].remove(rest)
	}
	if len(n.children[at].children) > 0 || isObject && removed == 0 {
		return removed
	}
	n.children = slices.Delete(n.children, at, at+1)
	return removed + 1
}

// addUndeclared adds the names that are new, or none of them. The caller holds v.mu.
func (v *Values) addUndeclared(values []datamodel.Change, entries []checkedValue) error {
	var added []string
	for i, given := range values {
		if _, exists := v.values[given.Path]; exists || !entries[i].isUndeclared {
			continue
		}
		if err := v.undeclared.add(given.Path, entries[i].declaredDepth); err != nil {
			for _, path := range added {
				v.undeclared.remove(path)
			}
			return &datamodel.Error{Path: given.Path, Reason: datamodel.BadRequest, Detail: err.Error()}
		}
		added = append(added, given.Path)
	}
	return nil
}
