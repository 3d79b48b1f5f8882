package search

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/internal/datetime"
)

type operator string

const (
	equal    operator = "=="
	unequal  operator = "!="
	contains operator = "~="
	less     operator = "<"
	greater  operator = ">"
	atMost   operator = "<="
	atLeast  operator = ">="
)

// constantFor returns the term's constant in the canonical form of a type, or says
// why the term does not suit that type (TR-369 2.5.4).
func (t term) constantFor(kind datamodel.Type) (string, error) {
	isOrdered := kind.IsInteger() || kind == datamodel.DateTime
	switch {
	case t.operator == contains && kind == datamodel.String:
		return t.constant, nil // The items of a list may be numbers.
	case t.operator == contains, t.operator != equal && t.operator != unequal && !isOrdered:
		return "", fmt.Errorf("%s does not apply to a %s", t.operator, kind)
	case kind == datamodel.String && !t.isQuoted:
		return "", errors.New("expected text in double quotes")
	case t.isQuoted && (kind == datamodel.Boolean || kind.IsInteger()):
		return "", fmt.Errorf("a value of type %s has no quotes", kind)
	case kind.IsInteger():
		// A number outside the parameter's own range still compares.
		kind = datamodel.UnsignedLong
		if strings.HasPrefix(t.constant, "-") {
			kind = datamodel.Long
		}
	}
	return datamodel.Spec{Type: kind}.Canonical(t.constant)
}

// holds compares a reading with a constant that is canonical for its type.
func (o operator) holds(r reading, constant string) bool {
	if o == contains {
		return listHas(r.value, constant)
	}
	order := compare(r.kind, r.value, constant)
	switch o {
	case equal:
		return order == 0
	case unequal:
		return order != 0
	}
	// The Unknown Time is neither before nor after any other.
	if r.kind == datamodel.DateTime && (r.value == datamodel.UnknownTime || constant == datamodel.UnknownTime) {
		return false
	}
	switch o {
	case less:
		return order < 0
	case greater:
		return order > 0
	case atMost:
		return order <= 0
	}
	return order >= 0
}

func listHas(list, wanted string) bool {
	for item := range strings.SplitSeq(list, ",") {
		if list != "" && strings.TrimSpace(item) == wanted {
			return true
		}
	}
	return false
}

// compare orders two canonical values.
func compare(kind datamodel.Type, a, b string) int {
	switch {
	case kind.IsInteger():
		return compareIntegers(a, b)
	case kind == datamodel.DateTime:
		// A canonical time parses.
		first, _ := datetime.Parse(a)
		second, _ := datetime.Parse(b)
		return first.Compare(second)
	}
	return strings.Compare(a, b)
}

// compareIntegers works on the digits, since no one Go type holds both long and unsignedLong.
func compareIntegers(a, b string) int {
	bySize := cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
	switch isNegative := strings.HasPrefix(a, "-"); {
	case isNegative && strings.HasPrefix(b, "-"):
		return -bySize
	case isNegative:
		return -1
	case strings.HasPrefix(b, "-"):
		return 1
	}
	return bySize
}
