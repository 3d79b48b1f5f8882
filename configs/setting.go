package configs

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/stbagent/stbagent/internal/configschema"
	"github.com/stbagent/stbagent/internal/redact"
)

// hiddenText stands in for a secret.
const hiddenText = "(hidden)"

// Origin says where a setting's value came from.
type Origin string

// The origins, each of which overrides the one before.
const (
	FromDefault     Origin = "default"
	FromFile        Origin = "file"
	FromEnvironment Origin = "environment"
)

// Setting is one effective value, fit to be shown: secrets are hidden.
type Setting struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Origin Origin `json:"origin"`
}

func (l *loader) listAll(list []Setting, entries []entry, brief bool) []Setting {
	for _, e := range entries {
		if e.SecretIf != "" {
			e.secret = e.secret || slices.ContainsFunc(entries, func(other entry) bool { return other.Name == e.SecretIf && other.value.Bool() })
		}
		list = l.list(list, e, brief)
	}
	return list
}

// list appends the settings under e. Inside a list or a map, where most fields
// are unused, it is brief: it leaves out what is zero and was not given.
func (l *loader) list(list []Setting, e entry, brief bool) []Setting {
	given := l.given[e.key]
	if brief && given.node == nil && e.value.IsZero() {
		return list
	}
	setting := Setting{Key: e.key, Origin: given.origin()}
	e.value = reflect.Indirect(e.value)
	switch {
	case !e.value.IsValid():
	case e.Fields != nil && !showsAsText(e, given):
		return l.listAll(list, e.fields(), brief)
	case e.Element == nil:
		setting.Value = formatScalar(e.value)
	case e.value.Len() == 0 && e.Type.Kind() == reflect.Map:
		setting.Value = "{}"
	case e.value.Len() == 0 || e.Type.Kind() == reflect.Slice && e.Element.Fields == nil && e.Element.Element == nil:
		var items []string
		for _, element := range configschema.Elements(e.value) {
			items = append(items, formatScalar(element.Value))
		}
		setting.Value = formatList(items)
	default:
		for _, element := range configschema.Elements(e.value) {
			inner := e.inner(e.Element, element.Suffix)
			inner.value = element.Value
			list = l.list(list, inner, true)
		}
		return list
	}
	if e.secret && setting.Value != "" && (e.Element == nil || e.value.Len() > 0) {
		setting.Value = hiddenText
	}
	return append(list, setting)
}

func (e entry) origin() Origin {
	switch {
	case e.node == nil:
		return FromDefault
	case e.variable != "":
		return FromEnvironment
	}
	return FromFile
}

// showsAsText reports whether a struct with keys is better shown in its short
// form, which is so unless it was given as a section or would reveal a secret.
func showsAsText(e, given entry) bool {
	return e.IsText && (given.node == nil || given.node.Kind == yaml.ScalarNode) &&
		!slices.ContainsFunc(e.fields(), func(field entry) bool { return field.secret })
}

func formatScalar(value reflect.Value) string {
	switch v := value.Addr().Interface().(type) {
	case encoding.TextMarshaler:
		text, _ := v.MarshalText()
		return redact.URL(string(text))
	case fmt.Stringer:
		return redact.URL(v.String())
	}
	return redact.URL(fmt.Sprint(value))
}

func formatList(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = strconv.Quote(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
