package external

import (
	"slices"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// Param declares a read-only parameter. A published value wins over fallback,
// which is a reading or a default, even inside a Group whose reading failed.
func (v *Values) Param(o *datamodel.Object, name string, spec datamodel.Spec, fallback string) {
	v.declare(o, name, spec, fallback, form{})
}

// Writable is Param for a parameter that its standard makes writable. It takes
// writes while someone has claimed it.
func (v *Values) Writable(o *datamodel.Object, name string, spec datamodel.Spec, fallback string) {
	v.declare(o, name, spec, fallback, form{writable: true})
}

// Optional declares a read-only parameter that exists only once it is published.
func (v *Values) Optional(o *datamodel.Object, name string, spec datamodel.Spec) {
	v.declare(o, name, spec, "", form{optional: true})
}

// OptionalWritable is Optional for a parameter that takes writes while someone
// has claimed it.
func (v *Values) OptionalWritable(o *datamodel.Object, name string, spec datamodel.Spec) {
	v.declare(o, name, spec, "", form{optional: true, writable: true})
}

// Trigger is Writable for a boolean that acts when it is set to true. It always
// reads false, whatever is published or written. USP has a command in its place.
func (v *Values) Trigger(o *datamodel.Object, name string) {
	o.TriggerCommand(name)
	if o.IsFor(datamodel.CWMP) {
		v.declare(o, name, datamodel.Spec{Type: datamodel.Boolean}, "false", form{writable: true, trigger: true})
	}
}

// form says how a parameter was declared.
type form struct{ optional, writable, trigger bool }

func (v *Values) declare(o *datamodel.Object, name string, spec datamodel.Spec, fallback string, as form) {
	if !o.Wants(name) {
		return
	}
	if o.IsSchema() {
		o.Declare(name, datamodel.Param{Spec: spec, Publishable: true, Claimable: as.writable})
		return
	}
	var published entry
	var writer *datamodel.Writer
	if v != nil {
		v.mu.RLock()
		if v.values != nil {
			published = v.values[o.Path()+name]
		}
		if as.writable && len(v.claims)+len(v.abandoned) > 0 {
			writer = v.writerOf(o.Path() + name)
		}
		v.mu.RUnlock()
	}
	switch {
	case published.spec != nil && !as.trigger:
		o.Declare(name, datamodel.Param{Spec: spec, Value: published.value, Writer: writer})
	case !as.optional:
		o.Live(name, spec, fallback, writer)
	}
}

// Object declares a child object that exists once something is published below it.
func (v *Values) Object(o *datamodel.Object, name string, declare func(*datamodel.Object)) {
	if _, exists := v.Below(o.Path() + name + "."); exists || o.IsSchema() {
		o.Object(name, declare)
	}
}

// Rows declares a table and its NumberOfEntries parameter. It has the rows that
// own lists, unless that is nil, and each in which something is published.
func (v *Values) Rows(o *datamodel.Object, name string, own func() []uint32, declare func(row *datamodel.Object, number uint32)) {
	list := func() ([]uint32, error) {
		numbers, _ := v.Below(o.Path() + name + ".")
		if own != nil {
			numbers = append(numbers, own()...)
			slices.Sort(numbers)
		}
		return slices.Compact(numbers), nil
	}
	datamodel.Rows(o, name, list, func(t datamodel.Table, _ int, number uint32) {
		t.PublishedRow(number, func(row *datamodel.Object) { declare(row, number) })
	})
}

// Below reports whether anything is published below an object, and in which of its rows.
func (v *Values) Below(object string) (rows []uint32, exists bool) {
	if v == nil {
		return nil, false
	}
	v.mu.RLock()
	defer v.mu.RUnlock()
	rows, exists = v.objects[object]
	return slices.Clone(rows), exists
}
