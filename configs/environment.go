package configs

import (
	"reflect"
	"slices"
	"strings"
)

const (
	variablePrefix = "STBAGENT_"
	testPrefix     = variablePrefix + "TEST_"
)

// environment holds the STBAGENT_ variables, and learns from the decoder which
// names mean something.
type environment struct {
	values   map[string]string
	settings []string
	sections []string
}

// newEnvironment takes an empty variable for an unset one, as init scripts that
// pass "$URL" along do.
func newEnvironment(environ []string) *environment {
	e := &environment{values: map[string]string{}}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		value = strings.TrimSuffix(value, "\r") // From a file with CRLF, sourced by a shell.
		if strings.HasPrefix(name, variablePrefix) && !strings.HasPrefix(name, testPrefix) && value != "" {
			e.values[name] = value
		}
	}
	return e
}

// reaches reports whether some variable names a key inside section.
func (e *environment) reaches(section string) bool {
	for name := range e.values {
		if section != "" && strings.HasPrefix(name, section+"_") {
			return true
		}
	}
	return false
}

// override returns what the environment says for s, or else fromFile.
func (d *decoder) override(s slot, fromFile *node) *node {
	e, kind := d.environment, withoutPointer(s.value.Type())
	if s.variable == "" || s.key == "" || len(e.values) == 0 {
		return fromFile
	}
	if hasKeys(kind) {
		e.sections = append(e.sections, s.variable+"_")
		return fromFile
	}
	e.settings = append(e.settings, s.variable)
	text, set := e.values[s.variable]
	if !set {
		return fromFile
	}
	n := variableNode(text, kind)
	n.setVariable(s.variable)
	return n
}

func variableNode(text string, kind reflect.Type) *node {
	trimmed := strings.TrimSpace(text)
	switch {
	case isScalar(kind):
	case strings.HasPrefix(trimmed, "[") || strings.HasPrefix(trimmed, "{"):
		n, err := parseYAML([]byte(trimmed))
		if err != nil {
			return &node{mistake: `expected a list such as ["a", "b"] or a map such as {a: "b"}`}
		}
		return n
	case kind.Kind() == reflect.Slice && !isCommand(kind):
		list := &node{kind: listNode}
		for item := range strings.SplitSeq(text, ",") {
			if item = strings.TrimSpace(item); item != "" {
				list.items = append(list.items, &node{kind: scalarNode, text: item})
			}
		}
		return list
	}
	return &node{kind: scalarNode, text: text}
}

// misspelt complains of the unknown variables that were meant as settings: those
// in a known section or near a known name. Others, such as the STBAGENT_PORT
// that a container platform adds, must not stop the agent.
func (e *environment) misspelt() (complaints []string) {
	var names []string
	for _, setting := range e.settings {
		names = append(names, strings.TrimPrefix(setting, variablePrefix))
	}
	for variable := range e.values {
		if slices.Contains(e.settings, variable) {
			continue
		}
		if near := nearest(strings.TrimPrefix(variable, variablePrefix), names); near != "" {
			complaints = append(complaints, variable+": unknown variable; did you mean "+variablePrefix+near+"?")
		} else if slices.ContainsFunc(e.sections, func(section string) bool { return strings.HasPrefix(variable, section) }) {
			complaints = append(complaints, variable+": unknown variable; its section has no such key")
		}
	}
	slices.Sort(complaints)
	return complaints
}
