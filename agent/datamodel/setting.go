package datamodel

import (
	"strconv"
	"time"

	"github.com/stbagent/stbagent/internal/datetime"
)

// Definition describes a value that a caller chooses: a stored parameter, or an
// argument of a command.
type Definition struct {
	// Path is the value's name in the Source that it is read from.
	Path string
	Spec
	// Default is in canonical form.
	Default string
	// Mandatory is set on an input that a call must give.
	Mandatory bool
}

// Source holds the values that were chosen. A Model has them under their full
// paths; an Object, a Snapshot and Arguments have them under relative ones.
type Source interface {
	Stored(path string) (value string, ok bool)
}

// Name is the last segment of the path.
func (d Definition) Name() string {
	_, name := Path(d.Path).Split()
	return name
}

// Text returns the value that was chosen, or else the default.
func (d Definition) Text(source Source) string {
	if value, ok := source.Stored(d.Path); ok {
		return value
	}
	return d.Default
}

func (d Definition) definition() Definition { return d }

// AnySetting is a Definition, or a Setting of any type.
type AnySetting interface{ definition() Definition }

// Definitions lists settings of several types, as a Command's arguments need.
func Definitions(settings ...AnySetting) []Definition {
	all := make([]Definition, len(settings))
	for i, setting := range settings {
		all[i] = setting.definition()
	}
	return all
}

// Settings declares stored parameters of this object. writer is as for Setting.
func (o *Object) Settings(writer *Writer, settings ...AnySetting) {
	for _, setting := range settings {
		d := setting.definition()
		o.Setting(d.Name(), d.Spec, d.Default, writer)
	}
}

// SettingsOf declares second names for the settings of another object, which is for a protocol
// that cannot see that object. Each value is stored once, under its first name. An Update has only
// the name that was written, so the schema does not call these Stored. writer must have no Apply.
func (o *Object) SettingsOf(object string, writer *Writer, settings ...AnySetting) {
	for _, setting := range settings {
		if d := setting.definition(); o.selected(d.Name()) {
			o.visit(d.Name(), Param{Spec: d.Spec, Value: d.Text(o.Snapshot(object)), Writer: writer, storedAs: object + d.Name()})
		}
	}
}

// Setting is a Definition with a Go type, so that a value is declared and read
// from one place.
type Setting[T any] struct {
	Definition
	// parse cannot fail, because stored values and defaults are canonical.
	parse func(string) T
}

// In returns the value that was chosen, or else the default.
func (s Setting[T]) In(source Source) T { return s.parse(s.Text(source)) }

// TextSetting defines a string.
func TextSetting(path string, spec Spec, factory string) Setting[string] {
	return Setting[string]{Definition{Path: path, Spec: spec, Default: factory}, func(text string) string { return text }}
}

// ChoiceSetting defines an enumeration. The first choice is the default.
func ChoiceSetting(path string, choices ...string) Setting[string] {
	return TextSetting(path, Spec{Enum: choices}, choices[0])
}

// BoolSetting defines a boolean.
func BoolSetting(path string, factory bool) Setting[bool] {
	definition := Definition{Path: path, Spec: Spec{Type: Boolean}, Default: strconv.FormatBool(factory)}
	return Setting[bool]{definition, func(text string) bool { return text == "true" }}
}

// NumberSetting defines a whole number.
func NumberSetting(path string, spec Spec, factory int64) Setting[int64] {
	return Setting[int64]{Definition{Path: path, Spec: spec, Default: strconv.FormatInt(factory, 10)}, parseNumber}
}

// DurationSetting defines a whole number of units. spec counts in those units.
func DurationSetting(path string, spec Spec, unit, factory time.Duration) Setting[time.Duration] {
	definition := NumberSetting(path, spec, int64(factory/unit)).Definition
	return Setting[time.Duration]{definition, func(text string) time.Duration { return time.Duration(parseNumber(text)) * unit }}
}

// TimeSetting defines a dateTime. Its default is the Unknown Time, which reads as the zero Time.
func TimeSetting(path string) Setting[time.Time] {
	return Setting[time.Time]{Definition{Path: path, Spec: Spec{Type: DateTime}, Default: UnknownTime}, func(text string) time.Time {
		instant, _ := datetime.Parse(text)
		return instant
	}}
}

func parseNumber(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

// Snapshot is what was stored below one object at one moment.
type Snapshot struct {
	object string
	saved  *savedData
	hidden replaced
}

// Snapshot returns what is stored below an object.
func (m *Model) Snapshot(object string) Snapshot { return Snapshot{object, m.saved.Get(), m.replaced} }

// Snapshot is Model.Snapshot as this walk sees it. During a Set, that includes
// the rows which the Set creates, so a reference can be checked against them.
func (o *Object) Snapshot(object string) Snapshot {
	return Snapshot{object, o.walk.saved, o.walk.hidden}
}

// Path is the object's full name.
func (s Snapshot) Path() string { return s.object }

// Stored returns what was written to a setting, even a secret one.
func (s Snapshot) Stored(path string) (value string, ok bool) {
	if s.hidden.covers(s.object, path) {
		return "", false
	}
	// Joining the strings would allocate for every setting that is read.
	key := make([]byte, 0, MaxPathLength)
	key = append(key, s.object...)
	key = append(key, path...)
	value, ok = s.saved.Values[string(key)]
	return value, ok
}

// Rows returns the rows of a stored table, in rising order.
func (s Snapshot) Rows(table string) (rows []Snapshot) {
	if s.hidden.covers(s.object, table) {
		return nil
	}
	for _, number := range s.saved.Tables[s.object+table].Rows {
		rows = append(rows, Snapshot{RowPath(s.object+table, number), s.saved, s.hidden})
	}
	return rows
}

// Stored returns what was written to a setting, even a secret one.
func (m *Model) Stored(path string) (value string, ok bool) { return m.Snapshot("").Stored(path) }

// Stored returns what was written to one of the object's settings.
func (o *Object) Stored(name string) (value string, ok bool) {
	return o.Snapshot(o.path).Stored(name)
}

// After returns source as changes would leave it, for a Writer's Check.
func After(changes []Change, source Source) Source { return overlay{changes, source} }

type overlay struct {
	changes []Change
	below   Source
}

func (o overlay) Stored(path string) (value string, ok bool) {
	for _, change := range o.changes {
		if change.Path == path {
			return change.Value, true
		}
	}
	return o.below.Stored(path)
}
