// Package configschema describes a configuration struct by its tags, and checks
// values against them. The file loader and agent.New both use it.
//
// A field is named by the tag key:"name", or key:",inline" for a struct whose
// fields join its parent's. The tags required, secret, min, max and oneof refine
// it, and secret_if names a bool key of the same section. The tags of a list or
// a map apply to each element. A duration is not negative unless min allows it.
// A key with the tag nonempty may be left out of a file, but not left empty.
package configschema

import (
	"cmp"
	"encoding"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Field describes a setting, or a section of settings.
type Field struct {
	Name string
	// Type is the field's type, or the one that it points to.
	Type reflect.Type
	// Index finds the field in its section's struct.
	Index []int
	// IsText says that Type has an UnmarshalText method.
	IsText   bool
	NonEmpty bool
	Secret   bool
	SecretIf string
	Choices  []string
	// Fields are the keys of a section, with those of inline structs in their place.
	Fields []*Field
	// Element describes the elements of a list or a map.
	Element *Field

	required bool
	min, max int64
	// inline holds the index of each inline struct.
	inline [][]int
}

// Of describes a struct type. The result never changes, so it can be shared.
func Of(kind reflect.Type) *Field { return describe(kind, "") }

func describe(kind reflect.Type, tag reflect.StructTag) *Field {
	if kind.Kind() == reflect.Pointer {
		kind = kind.Elem()
	}
	f := &Field{
		Type:     kind,
		IsText:   reflect.PointerTo(kind).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()),
		NonEmpty: tag.Get("nonempty") == "true",
		Secret:   tag.Get("secret") == "true",
		SecretIf: tag.Get("secret_if"),
		required: tag.Get("required") == "true",
	}
	if choices := tag.Get("oneof"); choices != "" {
		f.Choices = strings.Split(choices, ",")
	}
	switch zero := reflect.Zero(kind); {
	case kind.Kind() == reflect.Struct:
		f.addFields(kind, nil)
	case f.IsText:
	case kind.Kind() == reflect.Slice, kind.Kind() == reflect.Map:
		f.Element = describe(kind.Elem(), tag)
	case zero.CanInt(), zero.CanUint():
		f.setLimits(tag)
	}
	return f
}

func (f *Field) addFields(kind reflect.Type, outerIndex []int) {
	for member := range kind.Fields() {
		index := slices.Concat(outerIndex, member.Index)
		switch name := member.Tag.Get("key"); name {
		case "":
		case ",inline":
			f.addFields(member.Type, index)
			f.inline = append(f.inline, index)
		default:
			field := describe(member.Type, member.Tag)
			field.Name = name
			field.Index = index
			f.Fields = append(f.Fields, field)
		}
	}
}

// setLimits takes the limits of a number from its tags, or else from its type.
func (f *Field) setLimits(tag reflect.StructTag) {
	switch {
	case f.IsDuration():
		f.max = math.MaxInt64
	case reflect.Zero(f.Type).CanUint():
		f.max = math.MaxInt64 >> max(63-f.Type.Bits(), 0)
	default:
		f.max = math.MaxInt64 >> (64 - f.Type.Bits())
		f.min = -f.max - 1
	}
	f.min = parseLimit(tag.Get("min"), f.min)
	f.max = parseLimit(tag.Get("max"), f.max)
}

func parseLimit(text string, fallback int64) int64 {
	if text == "" {
		return fallback
	}
	if number, err := strconv.ParseInt(text, 10, 64); err == nil {
		return number
	}
	duration, err := time.ParseDuration(text)
	if err != nil {
		panic("a min or max tag is neither a number nor a duration: " + text)
	}
	return int64(duration)
}

// IsDuration reports whether the field is a time.Duration.
func (f *Field) IsDuration() bool { return f.Type == reflect.TypeFor[time.Duration]() }

// Element is one value of a list or a map.
type Element struct {
	// Suffix follows the key of the list or the map: [0] or .name.
	Suffix string
	Value  reflect.Value
}

// Elements returns the values of a list, or those of a map sorted by name. All are addressable.
func Elements(value reflect.Value) (elements []Element) {
	if value.Kind() == reflect.Slice {
		for i := range value.Len() {
			elements = append(elements, Element{"[" + strconv.Itoa(i) + "]", value.Index(i)})
		}
		return elements
	}
	for _, name := range value.MapKeys() {
		entry := reflect.New(value.Type().Elem()).Elem()
		entry.Set(value.MapIndex(name))
		elements = append(elements, Element{"." + name.String(), entry})
	}
	slices.SortFunc(elements, func(a, b Element) int { return cmp.Compare(a.Suffix, b.Suffix) })
	return elements
}
