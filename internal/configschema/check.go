package configschema

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
)

// ErrRequired is the problem of a required setting that is empty.
var ErrRequired = errors.New("is required")

// Problem is a mistake in the setting or the section that Key names.
type Problem struct {
	Key string
	Err error
	// fromMethod says that each line of Err begins with a key inside the section.
	fromMethod bool
}

func (p Problem) Unwrap() error { return p.Err }

// Error has a line for each mistake, which begins with its whole key.
func (p Problem) Error() string {
	key := strings.TrimPrefix(p.Key, ".")
	switch {
	case key == "":
		return p.Err.Error()
	case p.fromMethod:
		return key + "." + strings.ReplaceAll(p.Err.Error(), "\n", "\n"+key+".")
	}
	return key + ": " + p.Err.Error()
}

// Check returns the problems of an addressable value that has the given key. Once a
// struct's fields are right, its Validate method is called, if it has one. Each
// line of that method's error must begin with a key of the struct.
func (f *Field) Check(key string, value reflect.Value) (problems []Problem) {
	if f.required && (value.IsZero() || f.Element != nil && reflect.Indirect(value).Len() == 0) {
		return []Problem{{Key: key, Err: ErrRequired}}
	}
	switch value = reflect.Indirect(value); {
	case !value.IsValid():
	case f.Fields != nil:
		problems = f.checkSection(value)
	case f.Element != nil:
		for _, element := range Elements(value) {
			problems = append(problems, f.Element.Check(element.Suffix, element.Value)...)
		}
	default:
		if err := f.checkScalar(value); err != nil {
			problems = []Problem{{Err: err}}
		}
	}
	// Keys are put together only for problems, which keeps a valid configuration cheap.
	for i := range problems {
		problems[i].Key = key + problems[i].Key
	}
	return problems
}

// Err is Check with the problems joined into one error.
func (f *Field) Err(key string, value reflect.Value) error {
	var problems []error
	for _, problem := range f.Check(key, value) {
		problems = append(problems, problem)
	}
	return errors.Join(problems...)
}

func (f *Field) checkSection(value reflect.Value) (problems []Problem) {
	for _, field := range f.Fields {
		for _, problem := range field.Check(field.Name, value.FieldByIndex(field.Index)) {
			problem.Key = "." + problem.Key
			problems = append(problems, problem)
		}
	}
	for _, index := range f.inline {
		if problems == nil {
			problems = callValidate(value.FieldByIndex(index))
		}
	}
	if problems == nil {
		problems = callValidate(value)
	}
	return problems
}

func callValidate(value reflect.Value) []Problem {
	if !value.CanInterface() {
		return nil // An unexported embedded struct, whose method its parent has.
	}
	if validator, ok := reflect.TypeAssert[interface{ Validate() error }](value.Addr()); ok {
		if err := validator.Validate(); err != nil {
			return []Problem{{Err: err, fromMethod: true}}
		}
	}
	return nil
}

func (f *Field) checkScalar(value reflect.Value) error {
	switch {
	case f.IsText && value.Comparable() && value.Kind() != reflect.Struct:
		return checkText(value)
	case value.CanInt():
		return f.CheckNumber(value.Int())
	case value.CanUint():
		return f.CheckNumber(int64(value.Uint()))
	case f.Choices != nil && !value.IsZero() && !slices.Contains(f.Choices, value.String()):
		return f.NotAChoice()
	}
	return nil
}

// checkText accepts a string or a number only if its type's UnmarshalText can give it.
func checkText(value reflect.Value) error {
	parsed := reflect.New(value.Type())
	text := fmt.Append(nil, value.Interface())
	if err := parsed.Interface().(encoding.TextUnmarshaler).UnmarshalText(text); err != nil {
		return err
	}
	if !parsed.Elem().Equal(value) {
		return fmt.Errorf("expected it to be written as %v", parsed.Elem())
	}
	return nil
}

// CheckNumber checks a whole number or a duration against the field's limits.
func (f *Field) CheckNumber(number int64) error {
	switch {
	case number >= f.min && number <= f.max:
		return nil
	case !f.IsDuration():
		return f.NotInRange()
	case number < f.min:
		return errors.New("expected at least " + formatLimit(f.min))
	}
	return errors.New("expected at most " + formatLimit(f.max))
}

// formatLimit writes 24h where time.Duration writes 24h0m0s.
func formatLimit(limit int64) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(time.Duration(limit).String())
}

// NotInRange is the error for anything but a whole number within the field's limits.
func (f *Field) NotInRange() error {
	return fmt.Errorf("expected a whole number from %d to %d", f.min, f.max)
}

// NotAChoice is the error for anything but one of the field's Choices.
func (f *Field) NotAChoice() error {
	return errors.New("expected one of " + strings.Join(f.Choices, ", "))
}
