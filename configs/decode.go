package configs

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/stbagent/stbagent/agent/objects/declared"
	"github.com/stbagent/stbagent/platform"
)

// convert is the decode hook. It turns e into a value of the target's type, or
// into a list or a map of entries, for each of which mapstructure calls it
// again. It returns nil to leave the target as it is.
func (l *loader) convert(e entry, target reflect.Value) any {
	if !l.accept(e) {
		return nil
	}
	if target.Kind() == reflect.Pointer {
		return e
	}
	switch {
	case e.Fields != nil && (!e.IsText || e.node.Kind != yaml.ScalarNode):
		// A struct in a list, in a map or behind a pointer has no other source of defaults.
		if defaulter, ok := reflect.TypeAssert[interface{ SetDefaults() }](target.Addr()); ok {
			defaulter.SetDefaults()
		}
		e.value = target
		return l.sectionValues(e, e.fields())
	case e.Element == nil:
		return l.scalarValue(e)
	case e.Type.Kind() == reflect.Slice:
		return l.listValues(e)
	}
	return l.mapValues(e)
}

// accept reports whether e has a value to use in place of the default. It
// refuses the values that YAML reads otherwise than their writer meant.
func (l *loader) accept(e entry) bool {
	n := e.node
	isFreeText := e.Type.Kind() == reflect.String && !e.IsText && e.Choices == nil
	hasComment := len(n.LineComment) > 1 && n.LineComment[1] != ' '
	switch {
	case e.repeatedOn != 0:
		l.fail(e, fmt.Sprintf("is given again on line %d", e.repeatedOn))
	case n.Style&yaml.TaggedStyle != 0 && !slices.Contains([]string{"!!str", "!!int", "!!bool"}, n.Tag):
		l.fail(e, "a value that begins with ! must be in quotes")
	case n.Style == 0 && strings.IndexAny(n.Value, "“”‘’„") == 0:
		l.fail(e, `a value begins with a typographic quote; use " or '`)
	case e.secret && isNull(n) && n.Value == "" && (n.Anchor != "" || hasComment):
		l.fail(e, "a value that begins with # or & must be in quotes")
	case e.NonEmpty && isEmpty(n):
		l.fail(e, "is empty; give it a value, or leave the key out for the default")
	case isNull(n), n.Kind == yaml.ScalarNode && n.Value == "" && !isFreeText:
	default:
		l.given[e.key] = e
		return true
	}
	return false
}

// members returns what the user wrote for each key of a section or a map.
func members(section *yaml.Node) (all []written) {
	position := map[string]int{}
	for pair := range slices.Chunk(section.Content, 2) {
		key, value := pair[0], *pair[1]
		if first, repeated := position[key.Value]; repeated {
			all[first].repeatedOn = key.Line
			continue
		}
		value.LineComment = key.LineComment + value.LineComment // The key has the comment of an empty value.
		position[key.Value] = len(all)
		all = append(all, written{name: key.Value, node: &value, line: key.Line})
	}
	return all
}

// sectionValues pairs the keys that the user wrote in a section with its fields.
func (l *loader) sectionValues(section entry, fields []entry) map[string]any {
	switch {
	case strings.Contains(section.node.Value, ":\u00A0"):
		l.fail(section, "expected a section, but a colon in it is followed by a no-break space; use a plain one")
		return nil
	case section.node.Kind != yaml.MappingNode:
		l.fail(section, "expected a section with the keys "+strings.Join(namesOf(fields), ", "))
		return nil
	}
	values := map[string]any{}
	var previous entry
	for _, m := range members(section.node) {
		i := slices.IndexFunc(fields, func(field entry) bool { return field.Name == m.name })
		if i < 0 {
			l.refuseKey(section, fields, m, previous)
			continue
		}
		field := fields[i]
		field.written = m
		if field.SecretIf != "" && !field.secret {
			field.secret, _ = declared.ParseBool(valueOf(section.node, field.SecretIf).Value)
		}
		if !field.isSection() {
			values[m.name] = field
		} else if l.accept(field) {
			values[m.name] = l.sectionValues(field, field.fields())
		}
		previous = field
	}
	return values
}

// refuseKey reports a key that names none of the section's fields, unless it is allowed.
func (l *loader) refuseKey(section entry, fields []entry, m written, previous entry) {
	name, advice := keyAdvice(m.name, fields)
	unknown := entry{key: strings.TrimPrefix(section.key+"."+name, "."), written: m, variable: section.variable}
	atTop := section.key == ""
	switch {
	case atTop && strings.HasPrefix(m.name, "x-"): // A place for YAML anchors.
	case atTop && l.only != nil && advice == "":
	case atTop && slices.Contains(l.sections, LeftOut(m.name)):
		if !isEmpty(m.node) || m.repeatedOn != 0 {
			l.fail(unknown, notInThisBuild)
		}
	case isNull(m.node) && m.line == previous.line && (previous.secret || previous.SecretIf != ""):
		// In {password: ab,cd} the rest of the value has become a key.
		l.fail(previous, "a value that has a comma must be in quotes")
	case advice == "":
		l.fail(unknown, "unknown key; expected one of "+strings.Join(namesOf(fields), ", "))
	default:
		l.fail(unknown, "unknown key; "+advice)
	}
}

func (l *loader) listValues(list entry) []entry {
	items := list.node.Content
	switch {
	case list.node.Kind == yaml.MappingNode:
		l.fail(list, "expected a list")
		return nil
	case list.node.Kind == yaml.ScalarNode && isCommand(list):
		l.fail(list, commandAdvice(list.node.Value, list.secret))
		return nil
	case list.node.Kind == yaml.ScalarNode:
		items = []*yaml.Node{list.node}
	}
	elements := []entry{}
	for _, item := range items {
		if isNull(item) && item.Value == "" {
			continue // A dash with nothing after it.
		}
		if isNull(item) && list.Element.Type.Kind() == reflect.String {
			item = textNode(item.Value, item.Line) // An argument such as ~ or null has no default to stand for.
		}
		element := list.inner(list.Element, fmt.Sprintf("[%d]", len(elements)))
		element.written = written{node: item, line: item.Line}
		elements = append(elements, element)
	}
	return elements
}

func (l *loader) mapValues(e entry) map[string]entry {
	if e.node.Kind != yaml.MappingNode {
		l.fail(e, "expected a section of names and values")
		return nil
	}
	values := map[string]entry{}
	for _, m := range members(e.node) {
		element := e.inner(e.Element, "."+m.name)
		element.written = m
		values[m.name] = element
	}
	return values
}

func isCommand(e entry) bool { return e.Type == reflect.TypeFor[platform.Command]() }
