package tr135

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// Config is the stb_service section. Its zero value is the default.
type Config struct {
	// Fixed has what is the same on every box of a model, such as its capabilities.
	Fixed []Fixed `key:"fixed"`
	// IgnoreTuners is for drivers that a second, read-only user disturbs.
	IgnoreTuners bool `key:"ignore_tuners"`
}

// Validate refuses a parameter that is given twice.
func (c Config) Validate() error {
	for i, f := range c.Fixed {
		if _, repeated := fixedValues(c.Fixed[:i]).Value(f.object, f.name); repeated {
			return fmt.Errorf("fixed: %s%s is given twice", f.object, f.name)
		}
	}
	return nil
}

// Fixed is a standard parameter and its checked value.
type Fixed struct{ object, name, value string }

// UnmarshalText reads NAME=VALUE, where NAME is a path below the service.
func (f *Fixed) UnmarshalText(text []byte) error {
	path, value, found := strings.Cut(string(text), "=")
	if !found {
		return fmt.Errorf("%s: expected NAME=VALUE, such as Capabilities.VideoOutput.HDCP=2.2", path)
	}
	path = strings.TrimSpace(path)
	parent, name := datamodel.Path(path).Split()
	if at := objectAt(parent); at != nil && !datamodel.Path(path).IsObject() {
		for _, p := range at.params {
			if p.name != name || p.traits.has(trigger|vendor) {
				continue
			}
			value, err := p.spec.Canonical(strings.TrimSpace(value))
			if err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
			*f = Fixed{parent, p.name, value}
			return nil
		}
	}
	return fmt.Errorf("%s: no such parameter can be given below %s", path, Path)
}

// MarshalText is the inverse of UnmarshalText.
func (f Fixed) MarshalText() ([]byte, error) { return []byte(f.object + f.name + "=" + f.value), nil }

// fixedValues implements platform.Player. Agents that share a Config share it too.
type fixedValues []Fixed

func (all fixedValues) Value(object, name string) (string, bool) {
	for i := range all {
		if f := &all[i]; f.name == name && f.object == object {
			return f.value, true
		}
	}
	return "", false
}

func (all fixedValues) Below(object string) (rows []uint32, exists bool) {
	for i := range all {
		if rest, isBelow := strings.CutPrefix(all[i].object, object); isBelow {
			exists = true
			segment, _, _ := datamodel.Path(rest).Cut()
			if number, isRow := segment.Number(); isRow && !slices.Contains(rows, number) {
				rows = append(rows, number)
			}
		}
	}
	return rows, exists
}
