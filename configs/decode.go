package configs

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// maxProblems is how many mistakes one error spells out.
const maxProblems = 50

// Decode fills the struct that target points to, which already holds the
// defaults, from the file at path and then from environ. With an empty path only
// environ is read. The error has one line for each mistake.
//
// A field is named by the tag key:"name", or key:",inline" for a struct whose
// fields join its parent's. The tags required, secret, min, max and oneof refine
// it, and secret_if names an earlier bool key. A struct that Decode creates, as
// a list element, a map value or behind a pointer, starts from its SetDefaults
// method, if it has one. A struct's Validate method is called once its fields are
// right; its message begins with the key.
func Decode(path string, environ []string, target any) ([]Setting, error) {
	return decodeFile(path, environ, target, nil, nil)
}

func decodeFile(path string, environ []string, target any, sections []Section, only []string) ([]Setting, error) {
	var document *node
	if path != "" {
		var err error
		if document, err = readDocument(path); err != nil {
			return nil, err
		}
	}
	return decodeDocument(document, path, environ, target, sections, only)
}

func decodeDocument(document *node, path string, environ []string, target any, sections []Section, only []string) ([]Setting, error) {
	d := decoder{path: path, only: only, environment: newEnvironment(environ), given: map[string]*node{}}
	root := reflect.ValueOf(target).Elem()
	d.decode(slot{value: root, variable: strings.TrimSuffix(variablePrefix, "_"), sections: sections}, document)
	for _, section := range sections {
		if section.config != nil {
			continue
		}
		if n := document.member(section.key); n != nil && (n.text != "" && n.kind == scalarNode || len(n.members)+len(n.items) > 0) {
			d.fail(section.key, n, "not in this build")
		}
		for variable := range d.environment.values {
			if strings.HasPrefix(variable, variablePrefix+strings.ToUpper(section.key)+"_") {
				d.note(variable + ": " + section.key + ": not in this build")
				delete(d.environment.values, variable)
			}
		}
	}
	if only == nil {
		for _, complaint := range d.environment.misspelt() {
			d.note(complaint)
		}
	}
	if hidden := d.failures - maxProblems; hidden > 0 {
		d.problems = append(d.problems, fmt.Sprintf("and %d more", hidden))
	}
	if d.failures > 0 {
		return nil, errors.New(strings.Join(d.problems, "\n"))
	}
	return d.list(nil, slot{value: root, sections: sections}, false), nil
}

type decoder struct {
	path        string
	only        []string
	environment *environment
	// given holds what the file or the environment said for each key.
	given    map[string]*node
	problems []string
	failures int
}

func (d *decoder) decode(s slot, n *node) {
	n = d.override(s, n)
	kind := s.value.Type()
	if n != nil && n.mistake != "" {
		d.fail(s.key, n, n.mistake)
		return
	}
	if n != nil && n.swallowed && s.secret {
		d.fail(s.key, n, "a value that begins with # or & must be in quotes")
		return
	}
	if n.saysNothing(s) {
		n = nil
	}
	if n != nil {
		d.given[s.key] = n
	}
	switch {
	case kind.Kind() == reflect.Pointer:
		d.decodePointer(s, n)
	case hasKeys(kind):
		d.decodeStruct(s, n)
	case n == nil:
	case isScalar(kind):
		d.decodeScalar(s, n)
	case kind.Kind() == reflect.Slice:
		d.decodeList(s, n)
	default:
		d.decodeMap(s, n)
	}
}

func (d *decoder) decodePointer(s slot, n *node) {
	pointer := s.value
	if n == nil && pointer.IsNil() && (!hasKeys(pointer.Type().Elem()) || !d.environment.reaches(s.variable)) {
		return
	}
	// A default may be shared, so it is copied and not written through.
	s.value = newValue(pointer.Type().Elem())
	if !pointer.IsNil() {
		s.value.Set(pointer.Elem())
	}
	d.decode(s, n)
	pointer.Set(s.value.Addr())
}

func (d *decoder) decodeStruct(s slot, n *node) {
	before := d.failures
	switch {
	case n != nil && n.kind == scalarNode && isText(s.value.Type()):
		d.decodeScalar(s, n)
	case n != nil && n.kind == scalarNode && strings.Contains(n.text, ":\u00A0"):
		d.fail(s.key, n, "expected a section, but a colon in it is followed by a no-break space; use a plain one")
	case n != nil && n.kind != sectionNode:
		d.fail(s.key, n, "expected a section with the keys "+strings.Join(keysOf(s), ", "))
	default:
		d.checkKeys(s, n)
		d.decodeFields(s, n)
	}
	if d.failures == before {
		d.validate(s, n)
	}
}

func (d *decoder) decodeFields(s slot, n *node) {
	for _, field := range s.fields() {
		before := d.failures
		if field.inline {
			if d.decodeFields(field, n); d.failures == before {
				d.validate(field, n)
			}
			continue
		}
		if d.only != nil && s.key == "" && !slices.Contains(d.only, field.name) {
			continue
		}
		d.decode(field, n.member(field.name))
		if field.tag.Get("required") == "true" && d.failures == before && d.lacks(field) {
			d.fail(field.key, n, "is required"+field.orVariable())
		}
	}
}

// lacks lets an explicit 0 or false meet a requirement, but nothing empty.
func (d *decoder) lacks(s slot) bool {
	switch s.value.Kind() {
	case reflect.String, reflect.Slice, reflect.Map:
		return s.value.Len() == 0
	}
	return s.value.IsZero() && d.given[s.key] == nil
}

func (d *decoder) checkKeys(s slot, n *node) {
	if n == nil {
		return
	}
	keys := keysOf(s)
	var secret *member // the latest key, if its value is a secret
	for _, member := range n.members {
		if slices.Contains(keys, member.key) {
			secret = nil
			if s.hasSecret(member.key) {
				secret = &member
			}
			continue
		}
		// In {password: ab,cd} the rest of the value has become a key.
		if secret != nil && member.value.kind == nullNode && member.value.line == secret.value.line {
			d.fail(s.child(secret.key).key, secret.value, "a value that has a comma must be in quotes")
			continue
		}
		// Top-level keys that begin with x- hold YAML anchors.
		if s.key == "" && strings.HasPrefix(member.key, "x-") {
			continue
		}
		if slices.Contains(s.sections, LeftOut(member.key)) || s.key == "" && d.only != nil && nearest(member.key, d.only) == "" {
			continue
		}
		// In "password:hunter2" the value has become part of the key.
		name, advice := member.key, "expected one of "+strings.Join(keys, ", ")
		if end := strings.IndexAny(name, ":= "); end >= 0 {
			name, advice = name[:end]+"...", "expected a colon and a space between key and value"
		} else if near := nearest(name, keys); near != "" {
			advice = "did you mean " + near + "?"
		} else if home := findKey(s, name); home != "" {
			advice = "did you mean " + home + ", inside its section?"
		}
		d.fail(s.child(name).key, member.value, "unknown key; "+advice)
	}
}

func (d *decoder) validate(s slot, n *node) {
	if !s.value.CanInterface() {
		return // An unexported embedded struct, whose method its parent has.
	}
	validator, ok := reflect.TypeAssert[interface{ Validate() error }](s.value.Addr())
	if !ok {
		return
	}
	err := validator.Validate()
	if err == nil {
		return
	}
	for line := range strings.SplitSeq(explain(err), "\n") {
		line = s.child(line).key
		key, _, _ := strings.Cut(line, " ")
		blamed := d.given[strings.TrimSuffix(key, ":")]
		if blamed == nil {
			blamed = n
		}
		d.note(d.locate(blamed) + line)
	}
}

func (d *decoder) decodeList(s slot, n *node) {
	items := n.items
	switch {
	case n.kind == scalarNode && isCommand(s.value.Type()):
		d.fail(s.key, n, commandAdvice(n.text, s.secret))
		return
	case n.kind == scalarNode:
		items = []*node{n}
	case n.kind == sectionNode:
		d.fail(s.key, n, "expected a list")
		return
	}
	list := reflect.MakeSlice(s.value.Type(), 0, len(items))
	for i, item := range items {
		if item.kind == nullNode && item.text == "" && item.mistake == "" {
			continue // A dash with nothing after it.
		}
		element := s.element(i, newValue(s.value.Type().Elem()))
		if item.kind == nullNode && element.value.Kind() == reflect.String {
			spelt := *item // An argument such as ~ or null has no default to stand for.
			spelt.kind, item = scalarNode, &spelt
		}
		d.decode(element, item)
		list = reflect.Append(list, element.value)
	}
	s.value.Set(list)
}

func (d *decoder) decodeMap(s slot, n *node) {
	if n.kind != sectionNode {
		d.fail(s.key, n, "expected a section of names and values")
		return
	}
	kind := s.value.Type()
	entries := reflect.MakeMapWithSize(kind, len(n.members))
	for _, member := range n.members {
		entry := s.entry(member.key, newValue(kind.Elem()))
		d.decode(entry, member.value)
		entries.SetMapIndex(reflect.ValueOf(member.key).Convert(kind.Key()), entry.value)
	}
	s.value.Set(entries)
}

func newValue(kind reflect.Type) reflect.Value {
	pointer := reflect.New(kind)
	if defaulter, ok := reflect.TypeAssert[interface{ SetDefaults() }](pointer); ok {
		defaulter.SetDefaults()
	}
	return pointer.Elem()
}

func (d *decoder) fail(key string, n *node, message string) {
	if key != "" {
		message = key + ": " + message
	}
	d.note(d.locate(n) + message)
}

func (d *decoder) note(problem string) {
	problem = redactURLs(problem)
	if slices.Contains(d.problems, problem) {
		return // An embedded struct's Validate is also its parent's.
	}
	if d.failures++; d.failures <= maxProblems {
		d.problems = append(d.problems, problem)
	}
}

func (d *decoder) locate(n *node) string {
	switch {
	case n != nil && n.variable != "":
		return n.variable + ": "
	case n != nil && n.line > 0:
		return d.path + ":" + strconv.Itoa(n.line) + ": "
	case d.path != "":
		return d.path + ": "
	}
	return ""
}
