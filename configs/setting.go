package configs

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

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

// list appends the settings under s. Inside a list or a map, where most fields
// are unused, it is brief: it leaves out what is zero and was not given.
func (d *decoder) list(settings []Setting, s slot, brief bool) []Setting {
	given := d.given[s.key]
	if brief && given == nil && s.value.IsZero() {
		return settings
	}
	if s.value.Kind() == reflect.Pointer && !s.value.IsNil() {
		s.value = s.value.Elem()
	}
	value, kind := s.value, s.value.Type()
	switch {
	case hasKeys(kind) && !showsAsText(s, given):
		for _, field := range s.namedFields() {
			settings = d.list(settings, field, brief)
		}
		return settings
	case isScalar(kind):
	case kind.Kind() == reflect.Map && value.Len() > 0:
		var names []string
		for _, name := range value.MapKeys() {
			names = append(names, name.String())
		}
		slices.Sort(names)
		for _, name := range names {
			entry := reflect.New(kind.Elem()).Elem() // Addressable, for pointer methods.
			entry.Set(value.MapIndex(reflect.ValueOf(name).Convert(kind.Key())))
			settings = d.list(settings, s.entry(name, entry), true)
		}
		return settings
	case value.Len() > 0 && (hasKeys(withoutPointer(kind.Elem())) || !isScalar(kind.Elem())):
		for i := range value.Len() {
			settings = d.list(settings, s.element(i, value.Index(i)), true)
		}
		return settings
	}
	setting := Setting{Key: s.key, Value: formatValue(value), Origin: given.origin()}
	if s.secret && setting.Value != "" && (isScalar(kind) || value.Len() > 0) {
		setting.Value = hiddenText
	}
	return append(settings, setting)
}

// showsAsText reports whether a struct with keys is better shown in its short
// form, which is so unless it was given as a section or would reveal a secret.
func showsAsText(s slot, given *node) bool {
	if !isText(s.value.Type()) || given != nil && given.kind != scalarNode {
		return false
	}
	_, has := textOf(s.value)
	return has && !slices.ContainsFunc(s.namedFields(), func(field slot) bool { return field.secret })
}

func textOf(value reflect.Value) (text string, has bool) {
	switch v := value.Addr().Interface().(type) {
	case encoding.TextMarshaler:
		text, err := v.MarshalText()
		return string(text), err == nil
	case fmt.Stringer:
		return v.String(), true
	}
	return "", false
}

func formatValue(value reflect.Value) string {
	if value = reflect.Indirect(value); !value.IsValid() {
		return ""
	}
	if text, has := textOf(value); has {
		return redact.URL(text)
	}
	switch {
	case isScalar(value.Type()):
		return redact.URL(fmt.Sprint(value.Interface()))
	case value.Kind() == reflect.Map:
		return "{}"
	}
	items := make([]string, value.Len())
	for i := range items {
		items[i] = formatValue(value.Index(i))
	}
	return formatList(items)
}

func formatList(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = strconv.Quote(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
