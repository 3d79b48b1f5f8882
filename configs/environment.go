package configs

import (
	"os"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	variablePrefix = "STBAGENT_"
	testPrefix     = variablePrefix + "TEST_"
)

func variableOf(key string) string {
	return variablePrefix + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}

// variablesSet takes an empty variable for an unset one, as init scripts that
// pass "$URL" along do. A shell that sources a file with CRLF leaves the CR.
func variablesSet() (names []string) {
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, variablePrefix) && !strings.HasPrefix(name, testPrefix) && value != "" && value != "\r" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// convertVariable is convert for the text of a variable.
func (l *loader) convertVariable(e entry, text string, target reflect.Value) any {
	text = strings.TrimSuffix(text, "\r")
	e.node = textNode(text, 0)
	switch trimmed := strings.TrimSpace(text); {
	case e.Element == nil && e.Fields == nil:
	case strings.IndexAny(trimmed, "[{") == 0:
		var err error
		if e.node, err = parseDocument([]byte(trimmed), "yaml"); err != nil {
			l.fail(e, `expected a list such as ["a", "b"] or a map such as {a: "b"}`)
			return nil
		}
	case e.Type.Kind() == reflect.Slice && !isCommand(e):
		e.node = &yaml.Node{Kind: yaml.SequenceNode}
		for item := range strings.SplitSeq(text, ",") {
			if item = strings.TrimSpace(item); item != "" {
				e.node.Content = append(e.node.Content, textNode(item, 0))
			}
		}
	}
	return l.convert(e, target)
}

// checkVariables reports the unknown variables that were meant as settings: those
// in a known section or near a known name. Others, such as the STBAGENT_PORT
// that a container platform adds, must not stop the agent.
func (l *loader) checkVariables(all []entry) {
	var known []string
	for _, setting := range all {
		known = append(known, strings.TrimPrefix(variableOf(setting.key), variablePrefix))
	}
	for _, variable := range l.variables {
		name := strings.TrimPrefix(variable, variablePrefix)
		if slices.Contains(known, name) {
			continue
		}
		liesIn := func(section string) bool { return strings.HasPrefix(variable, variableOf(section)+"_") }
		leftOut := slices.IndexFunc(l.sections, func(s Section) bool { return s.config == nil && liesIn(s.key) })
		switch near := nearest(name, known); {
		case leftOut >= 0:
			l.fail(entry{key: l.sections[leftOut].key, variable: variable}, notInThisBuild)
		case near != "":
			l.fail(entry{variable: variable}, "unknown variable; did you mean "+variablePrefix+near+"?")
		case slices.ContainsFunc(l.top, func(e entry) bool { return e.isSection() && liesIn(e.key) }):
			l.fail(entry{variable: variable}, "unknown variable; its section has no such key")
		}
	}
}
