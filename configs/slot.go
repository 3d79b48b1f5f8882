package configs

import (
	"encoding"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/stbagent/stbagent/platform"
)

// slot is one place in the target, with its names and its field's tags.
type slot struct {
	value reflect.Value
	name  string // url
	key   string // acs.url
	// variable is STBAGENT_ACS_URL. It is empty inside a list or a map.
	variable string
	tag      reflect.StructTag
	secret   bool
	inline   bool
	sections []Section
}

func (s slot) child(name string) slot {
	child := slot{name: name, key: name, secret: s.secret}
	if s.key != "" {
		child.key = s.key + "." + name
	}
	if s.variable != "" {
		child.variable = s.variable + "_" + strings.ToUpper(name)
	}
	return child
}

// element passes on its list's tags, which apply to each element.
func (s slot) element(index int, value reflect.Value) slot {
	return slot{value: value, key: s.key + "[" + strconv.Itoa(index) + "]", tag: s.tag, secret: s.secret}
}

func (s slot) entry(name string, value reflect.Value) slot {
	return slot{value: value, key: s.key + "." + name, tag: s.tag, secret: s.secret}
}

func (s slot) fields() []slot {
	kind := s.value.Type()
	fields := make([]slot, 0, kind.NumField())
	for i := range kind.NumField() {
		tag := kind.Field(i).Tag
		var field slot
		switch name := tag.Get("key"); name {
		case "":
			continue
		case ",inline":
			field = slot{key: s.key, variable: s.variable, secret: s.secret, inline: true}
		default:
			field = s.child(name)
		}
		field.value, field.tag = s.value.Field(i), tag
		field.secret = field.secret || tag.Get("secret") == "true"
		if other := tag.Get("secret_if"); other != "" {
			for j := range fields {
				field.secret = field.secret || fields[j].name == other && fields[j].value.Bool()
			}
		}
		fields = append(fields, field)
	}
	for _, section := range s.sections {
		if section.config != nil {
			field := s.child(section.key)
			field.value = reflect.ValueOf(section.config).Elem()
			fields = append(fields, field)
		}
	}
	return fields
}

// namedFields puts the fields of inline structs in their place.
func (s slot) namedFields() (fields []slot) {
	for _, field := range s.fields() {
		if field.inline {
			fields = append(fields, field.namedFields()...)
		} else {
			fields = append(fields, field)
		}
	}
	return fields
}

// hasSecret reports whether the field of that name can hold a secret.
func (s slot) hasSecret(name string) bool {
	return slices.ContainsFunc(s.namedFields(), func(field slot) bool {
		return field.name == name && (field.secret || field.tag.Get("secret_if") != "")
	})
}

func (s slot) orVariable() string {
	if s.variable == "" || hasKeys(s.value.Type()) {
		return ""
	}
	return ", in the file or as " + s.variable
}

func keysOf(s slot) (keys []string) {
	for _, field := range s.namedFields() {
		keys = append(keys, field.name)
	}
	return keys
}

// hasKeys reports whether kind is a struct that the file can give as a section.
func hasKeys(kind reflect.Type) bool {
	if kind.Kind() != reflect.Struct {
		return false
	}
	for field := range kind.Fields() {
		if field.Tag.Get("key") != "" {
			return true
		}
	}
	return false
}

func isText(kind reflect.Type) bool {
	return reflect.PointerTo(kind).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func isScalar(kind reflect.Type) bool {
	return isText(kind) || kind.Kind() != reflect.Slice && kind.Kind() != reflect.Map
}

func isCommand(kind reflect.Type) bool { return kind == reflect.TypeFor[platform.Command]() }

func withoutPointer(kind reflect.Type) reflect.Type {
	if kind.Kind() == reflect.Pointer {
		return kind.Elem()
	}
	return kind
}
