package configs

import (
	"fmt"
	"reflect"
)

// maxNesting is far deeper than any setting lies.
const maxNesting = 32

var errTooDeep = fmt.Errorf("sections and lists are nested more than %d deep", maxNesting)

type nodeKind uint8

const (
	nullNode nodeKind = iota
	scalarNode
	listNode
	sectionNode
)

// node is a piece of a document in any format. A scalar stays as it was typed,
// because only its field knows whether 001122 is a number.
type node struct {
	kind    nodeKind
	text    string
	items   []*node
	members []member
	byKey   map[string]*node

	line     int
	variable string
	// mistake is reported once the decoder can name the key.
	mistake string
	// swallowed marks a null that may be a value which YAML took for syntax.
	swallowed bool
}

type member struct {
	key   string
	value *node
}

func (n *node) member(key string) *node {
	if n == nil {
		return nil
	}
	return n.byKey[key]
}

func (n *node) add(key string, value *node) {
	if first := n.member(key); first != nil {
		first.mistake = fmt.Sprintf("is given again on line %d", value.line)
		return
	}
	if n.byKey == nil {
		n.byKey = map[string]*node{}
	}
	n.members, n.byKey[key] = append(n.members, member{key, value}), value
}

// saysNothing reports whether n leaves s at its default. The empty string is a
// value only for free text.
func (n *node) saysNothing(s slot) bool {
	if n == nil || n.kind == nullNode {
		return true
	}
	kind := withoutPointer(s.value.Type())
	freeText := kind.Kind() == reflect.String && !isText(kind) && s.tag.Get("oneof") == ""
	return n.kind == scalarNode && n.text == "" && !freeText
}

func (n *node) setVariable(name string) {
	n.variable = name
	for _, item := range n.items {
		item.setVariable(name)
	}
	for _, member := range n.members {
		member.value.setVariable(name)
	}
}

func (n *node) origin() Origin {
	switch {
	case n == nil:
		return FromDefault
	case n.variable != "":
		return FromEnvironment
	}
	return FromFile
}
