package management

import (
	"strconv"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/internal/datetime"
)

// setting is one stored parameter: it is declared and read from the same place.
type setting struct {
	object, name string
	spec         datamodel.Spec
	factory      string
}

func (s setting) declare(o *datamodel.Object, writer *datamodel.Writer) {
	o.Setting(s.name, s.spec, s.factory, writer)
}

// value is a setting's present text. Stored and factory values are canonical,
// so its conversions cannot fail.
type value string

func (s setting) in(model *datamodel.Model) value {
	if stored, ok := model.Stored(s.object + s.name); ok {
		return value(stored)
	}
	return value(s.factory)
}

func (v value) bool() bool { return v == "true" }

func (v value) int() int64 {
	n, _ := strconv.ParseInt(string(v), 10, 64)
	return n
}

func (v value) times(unit time.Duration) time.Duration { return time.Duration(v.int()) * unit }

// time is the zero Time for the Unknown Time alone.
func (v value) time() time.Time {
	instant, _ := datetime.Parse(string(v))
	return instant
}

func flag(object, name string, factory bool) setting {
	return setting{object, name, datamodel.Spec{Type: datamodel.Boolean}, strconv.FormatBool(factory)}
}

// number is an int if it can be negative, and otherwise an unsignedInt.
func number(object, name string, low, high, factory int64) setting {
	spec := datamodel.Spec{Type: datamodel.UnsignedInt, Range: &datamodel.Range{Min: low, Max: high}}
	if low < 0 {
		spec.Type = datamodel.Int
	}
	return setting{object, name, spec, strconv.FormatInt(factory, 10)}
}

func instant(object, name string) setting {
	return setting{object, name, datamodel.Spec{Type: datamodel.DateTime}, datamodel.UnknownTime}
}

func seconds(length time.Duration) int64 { return int64(length / time.Second) }
