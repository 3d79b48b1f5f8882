package external

import (
	"slices"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// Param declares a read-only parameter. A published value wins over fallback,
// which is a reading or a default, even inside a Group whose reading failed.
func (f *Feed) Param(o *datamodel.Object, name string, spec datamodel.Spec, fallback string) {
	f.declare(o, name, spec, fallback, form{})
}

// Writable is Param for a parameter that its standard makes writable. It takes
// writes while someone has claimed it.
func (f *Feed) Writable(o *datamodel.Object, name string, spec datamodel.Spec, fallback string) {
	f.declare(o, name, spec, fallback, form{writable: true})
}

// Optional declares a read-only parameter that exists only once it is published.
func (f *Feed) Optional(o *datamodel.Object, name string, spec datamodel.Spec) {
	f.declare(o, name, spec, "", form{optional: true})
}

// OptionalWritable is Optional for a parameter that takes writes while someone
// has claimed it.
func (f *Feed) OptionalWritable(o *datamodel.Object, name string, spec datamodel.Spec) {
	f.declare(o, name, spec, "", form{optional: true, writable: true})
}

// Command is Writable for a boolean that acts when it is set to true. It always
// reads false, whatever is published or written.
func (f *Feed) Command(o *datamodel.Object, name string) {
	f.declare(o, name, datamodel.Spec{Type: datamodel.Boolean}, "false", form{writable: true, command: true})
}

type form struct{ optional, writable, command bool }

func (f *Feed) declare(o *datamodel.Object, name string, spec datamodel.Spec, fallback string, as form) {
	if !o.Wants(name) {
		return
	}
	if p := probeOf(o); p != nil {
		p.specs[o.Path()+name] = new(spec)
		p.sawWritable = p.sawWritable || as.writable && datamodel.Selects(p.survey, o.Path()+name)
		return
	}
	var published entry
	var writer *datamodel.Writer
	if f != nil {
		f.mu.RLock()
		if f.values != nil {
			published = f.values[o.Path()+name]
		}
		if as.writable && f.claims != nil {
			writer = f.writerOf(o.Path() + name)
		}
		f.mu.RUnlock()
	}
	switch {
	case published.spec != nil && !as.command:
		o.Unreadable(nil, func() { o.Live(name, spec, published.value, writer) })
	case !as.optional:
		o.Live(name, spec, fallback, writer)
	}
}

// Object declares a child object that exists once something is published below it.
func (f *Feed) Object(o *datamodel.Object, name string, declare func(*datamodel.Object)) {
	if _, exists := f.below(o, name); exists {
		o.Object(name, declare)
	}
}

// Rows declares a table whose rows exist once something is published below
// them, and its NumberOfEntries parameter.
func (f *Feed) Rows(o *datamodel.Object, name string, declare func(row *datamodel.Object, number uint32)) {
	numbers := f.Numbers(o, name)
	o.Uint(name+"NumberOfEntries", uint32(len(numbers)))
	o.Table(name, func(t datamodel.Table) {
		for _, number := range numbers {
			t.Row(number, func(row *datamodel.Object) { declare(row, number) })
		}
	})
}

// Numbers lists, in rising order, the rows of o's named table that have
// published values. It serves tables that also have rows from hardware; declare
// every row that it returns, or nothing can be published there.
func (f *Feed) Numbers(o *datamodel.Object, name string) []uint32 {
	numbers, _ := f.below(o, name)
	return numbers
}

func (f *Feed) below(o *datamodel.Object, name string) (rows []uint32, exists bool) {
	if p := probeOf(o); p != nil {
		rows, exists = p.objects[o.Path()+name+"."]
		if p.survey != "" && rows == nil {
			return []uint32{1}, true
		}
		return rows, exists
	}
	if f == nil {
		return nil, false
	}
	f.mu.RLock()
	defer f.mu.RUnlock()
	if f.objects != nil {
		rows, exists = f.objects[o.Path()+name+"."]
	}
	return slices.Clone(rows), exists
}
