package configs

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/go-viper/mapstructure/v2"
	"github.com/spf13/viper"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stbagent/stbagent/internal/configschema"
)

// loader has viper choose each setting from the environment, the file or its
// default. Package configschema describes the struct tags.
type loader struct {
	// path is empty if there is no file.
	path     string
	sections []Section
	// only limits the loader to some top-level keys, unless it is nil.
	only []string
	// variables holds the names of the STBAGENT_ variables that are set.
	variables []string

	top []entry
	// given holds the entries to which the file or the environment gave a value.
	given    map[string]entry
	problems []problem
}

// load fills the struct that target points to, which already holds the
// defaults. The error has one line for each mistake.
func (l *loader) load(target any) ([]Setting, error) {
	l.given = map[string]entry{}
	l.top = l.topLevelEntries(target)
	v := viper.NewWithOptions(viper.WithDecoderRegistry(l))
	if l.path != "" {
		if err := l.readFile(v); err != nil {
			return nil, err
		}
	}
	all := settings(l.top)
	for _, setting := range all {
		if err := l.readSetting(v, setting); err != nil {
			return nil, fmt.Errorf("%s: %w", setting.key, err)
		}
	}
	if file, ok := target.(*File); ok {
		file.Agent.ACS.Optional = slices.ContainsFunc(l.sections, Section.hasControllers)
	}
	l.checkValues(all)
	if l.only == nil {
		l.checkVariables(all)
	}
	if err := l.err(); err != nil {
		return nil, err
	}
	return l.listAll(nil, l.top, false), nil
}

func (l *loader) topLevelEntries(target any) []entry {
	value := reflect.ValueOf(target).Elem()
	top := entry{Field: configschema.Of(value.Type()), value: value}.fields()
	for _, section := range l.sections {
		if section.config != nil {
			value := reflect.ValueOf(section.config).Elem()
			field := configschema.Of(value.Type())
			field.Name = section.key
			top = append(top, entry{Field: field, key: section.key, value: value})
		}
	}
	return slices.DeleteFunc(top, func(e entry) bool { return l.only != nil && !slices.Contains(l.only, e.key) })
}

func (l *loader) format() string {
	return strings.ToLower(strings.TrimPrefix(filepath.Ext(l.path), "."))
}

func (l *loader) readFile(v *viper.Viper) error {
	file, err := os.Open(l.path)
	if err != nil {
		return err
	}
	defer file.Close()
	if !slices.Contains([]string{"yaml", "yml", "json", "toml"}, l.format()) {
		return fmt.Errorf("%s: expected a name that ends in .yaml, .yml, .json or .toml", l.path)
	}
	v.SetConfigType(l.format())
	text := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	if err := v.ReadConfig(io.LimitReader(text, maxDocumentSize+1)); err != nil {
		return fmt.Errorf("%s: %w", l.path, errors.Unwrap(err)) // Viper's prefix adds nothing.
	}
	return nil
}

// Decoder implements viper.DecoderRegistry.
func (l *loader) Decoder(string) (viper.Decoder, error) { return l, nil }

// Decode implements viper.Decoder.
func (l *loader) Decode(text []byte, values map[string]any) error {
	document, err := parseDocument(text, l.format())
	if err == nil && !isEmpty(document) {
		maps.Copy(values, l.sectionValues(entry{written: written{node: document, line: document.Line}}, l.top))
	}
	return err
}

// readSetting reports the user's mistakes to l. Its error is the programmer's.
func (l *loader) readSetting(v *viper.Viper, setting entry) error {
	v.SetDefault(setting.key, setting.value.Interface())
	if variable := variableOf(setting.key); slices.Contains(l.variables, variable) {
		setting.variable = variable
		v.MustBindEnv(setting.key, variable)
	}
	hook := func(from, to reflect.Value) (any, error) {
		switch source := from.Interface().(type) {
		case entry:
			return l.convert(source, to), nil
		case string:
			if setting.variable != "" && to.Type() == setting.value.Type() {
				return l.convertVariable(setting, source, to), nil
			}
		}
		return from.Interface(), nil
	}
	return v.UnmarshalKey(setting.key, setting.value.Addr().Interface(), func(config *mapstructure.DecoderConfig) {
		*config = mapstructure.DecoderConfig{
			DecodeHook:           mapstructure.DecodeHookFuncValue(hook),
			TagName:              "key",
			SquashTagOption:      "inline",
			IgnoreUntaggedFields: true,
			// A list or a map replaces its default, and a shared default is never written through.
			ZeroFields: true,
		}
	})
}
