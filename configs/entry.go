package configs

import (
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/stbagent/stbagent/internal/configschema"
)

// entry is one setting, section or list element. Viper holds the file's values
// as entries, so it neither converts them nor folds the case of a map's names.
type entry struct {
	*configschema.Field
	key    string // acs.url
	secret bool
	// value is the Go value, where it exists already.
	value reflect.Value
	// variable is set if the entry comes from the environment.
	variable string
	written
}

// written is what the user wrote for an entry.
type written struct {
	name string
	node *yaml.Node
	line int
	// repeatedOn is the line that gives the same key again.
	repeatedOn int
}

// inner is an entry inside e, whose key is e's with suffix.
func (e entry) inner(field *configschema.Field, suffix string) entry {
	key := strings.TrimPrefix(e.key+suffix, ".")
	return entry{Field: field, key: key, secret: e.secret || field.Secret, variable: e.variable}
}

// fields returns the entries of a section, with their part of e's value.
func (e entry) fields() []entry {
	fields := make([]entry, len(e.Fields))
	for i, field := range e.Fields {
		fields[i] = e.inner(field, "."+field.Name)
		fields[i].value = e.value.FieldByIndex(field.Index)
	}
	return fields
}

// isSection reports whether each key inside e has a default and a variable of
// its own. A list, a map or a pointer is replaced as a whole.
func (e entry) isSection() bool {
	return e.Fields != nil && !e.IsText && e.value.Kind() == reflect.Struct
}

// settings returns the entries under the given ones that are not sections.
func settings(entries []entry) (found []entry) {
	for _, e := range entries {
		if e.isSection() {
			found = append(found, settings(e.fields())...)
		} else {
			found = append(found, e)
		}
	}
	return found
}
