package conformance

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// maxTypeDepth ends a cycle of named types.
const maxTypeDepth = 16

// syntax is the values that the standard allows a parameter.
type syntax struct {
	hidden, command bool
	// reference is "strong" or "weak", and empty where only prose says so.
	reference string
	// defaultValue is that of an argument which is left out, and nil if the standard gives none.
	defaultValue *string

	// A list is a comma-separated string, whatever its items are.
	list        bool
	listLengths spans
	listItems   span

	// The remaining fields describe the value, or each item of a list.
	primitive string
	ranges    spans
	lengths   spans
	choices   []choice
	patterns  []string
}

type choice struct {
	value    string
	readOnly bool
}

// span is an inclusive range. A nil end is open.
type span struct{ min, max *big.Int }

func spanOf(e *element, minName, maxName string) span {
	low, _ := new(big.Int).SetString(e.attribute(minName), 10)
	high, _ := new(big.Int).SetString(e.attribute(maxName), 10)
	return span{low, high}
}

func (s span) holds(n *big.Int) bool {
	return (s.min == nil || n.Cmp(s.min) >= 0) && (s.max == nil || n.Cmp(s.max) <= 0)
}

// spans are alternatives. With none, anything goes.
type spans []span

func (s spans) hold(n *big.Int) bool {
	return len(s) == 0 || slices.ContainsFunc(s, func(one span) bool { return one.holds(n) })
}

func (s spans) holdCount(n int) bool { return s.hold(big.NewInt(int64(n))) }

// longest is the upper limit of lengths, or 0 if there is none.
func (s spans) longest() (limit int) {
	for _, one := range s {
		if one.max == nil {
			return 0
		}
		limit = max(limit, int(one.max.Int64()))
	}
	return limit
}

func (s *syntax) read(declared *element, types map[string]*element) error {
	// To CWMP a secured parameter is a hidden one: it has no secured role.
	s.hidden = declared.attribute("hidden") == "true" || declared.attribute("secured") == "true"
	s.command = declared.attribute("command") == "true"
	for _, given := range declared.all("default") {
		if given.attribute("type") == "parameter" {
			s.defaultValue = new(given.attribute("value"))
		}
	}
	return s.narrow(declared, types, 0)
}

// narrow applies an element's base type, then its own facets, which replace the
// base's facets of the same kind.
func (s *syntax) narrow(e *element, types map[string]*element, depth int) error {
	if name := e.attribute("ref") + e.attribute("base"); name != "" {
		if types[name] == nil || depth > maxTypeDepth {
			return fmt.Errorf("the type %s is undefined or circular", name)
		}
		if err := s.narrow(types[name], types, depth+1); err != nil {
			return err
		}
	}
	var own syntax
	for _, child := range e.Children {
		switch tag := child.XMLName.Local; tag {
		case "list":
			s.list, s.listItems = true, spanOf(child, "minItems", "maxItems")
			for _, size := range child.all("size") {
				s.listLengths = append(s.listLengths, spanOf(size, "minLength", "maxLength"))
			}
		case "pathRef":
			s.reference = child.attribute("refType")
		case "size":
			own.lengths = append(own.lengths, spanOf(child, "minLength", "maxLength"))
		case "range":
			own.ranges = append(own.ranges, spanOf(child, "minInclusive", "maxInclusive"))
		case "pattern":
			own.patterns = append(own.patterns, child.attribute("value"))
		case "enumeration":
			if !child.deleted() {
				own.choices = append(own.choices, choice{child.attribute("value"), child.attribute("access") == "readOnly"})
			}
		case "string", "boolean", "int", "unsignedInt", "long", "unsignedLong", "dateTime", "base64", "hexBinary", "decimal":
			s.primitive = tag
			fallthrough
		case "dataType":
			if err := s.narrow(child, types, depth); err != nil {
				return err
			}
		}
	}
	replace(&s.lengths, own.lengths)
	replace(&s.ranges, own.ranges)
	replace(&s.patterns, own.patterns)
	replace(&s.choices, own.choices)
	return nil
}

func replace[S ~[]E, E any](facets *S, with S) {
	if len(with) > 0 {
		*facets = with
	}
}

// typeName is the type of the whole value.
func (s *syntax) typeName() string {
	if s.list {
		return datamodel.String.String()
	}
	return s.primitive
}

// maxLength is the limit of the whole value, or 0.
func (s *syntax) maxLength() int {
	if s.list {
		return s.listLengths.longest()
	}
	return s.lengths.longest()
}

// allows says why the standard does not allow a value.
func (s *syntax) allows(value string) error {
	if !s.list {
		return s.allowsItem(value)
	}
	var items []string
	if value != "" {
		items = strings.Split(value, ",")
	}
	if !s.listLengths.holdCount(utf8.RuneCountInString(value)) || !s.listItems.holds(big.NewInt(int64(len(items)))) {
		return errors.New("the list's length is out of range")
	}
	for _, item := range items {
		if err := s.allowsItem(strings.TrimSpace(item)); err != nil {
			return fmt.Errorf("item %q: %w", item, err)
		}
	}
	return nil
}

func (s *syntax) allowsItem(value string) error {
	var spec datamodel.Spec
	if err := spec.Type.UnmarshalText([]byte(s.primitive)); err != nil {
		return fmt.Errorf("the model has no type %q", s.primitive)
	}
	if _, err := spec.Canonical(value); err != nil {
		return err
	}
	if n, ok := new(big.Int).SetString(value, 10); ok && !s.ranges.hold(n) {
		return errors.New("out of range")
	}
	switch {
	case !s.lengths.holdCount(lengthOf(spec.Type, value)):
		return errors.New("its length is out of range")
	case len(s.choices) > 0 && !slices.ContainsFunc(s.choices, func(c choice) bool { return c.value == value || isVendorChoice(value) }):
		return errors.New("not in the enumeration")
	case len(s.patterns) > 0:
		if ok, err := regexp.MatchString("^(?:"+strings.Join(s.patterns, "|")+")$", value); !ok {
			return errors.Join(errors.New("no pattern matches"), err)
		}
	}
	return nil
}

// isVendorChoice reports whether a value extends an enumeration (TR-106 3.3).
func isVendorChoice(value string) bool { return strings.HasPrefix(value, "X_") }

func (s *syntax) onlyReads(value string) bool { return slices.Contains(s.choices, choice{value, true}) }

// lengthOf counts characters, or bytes for the binary types.
func lengthOf(t datamodel.Type, value string) int {
	switch t {
	case datamodel.HexBinary:
		return len(value) / 2
	case datamodel.Base64:
		return len(strings.TrimRight(value, "=")) * 3 / 4
	}
	return utf8.RuneCountInString(value)
}
