package datamodel

import (
	"strconv"
	"time"

	"github.com/stbagent/stbagent/internal/datetime"
)

// Value declares a read-only parameter whose value is in canonical form.
func (o *Object) Value(name string, spec Spec, value string) {
	if o.selected(name) {
		o.visit(name, Param{Spec: spec, Value: value})
	}
}

// Setting declares a parameter whose value the model stores. It reads as
// factory until it is set. writer is nil if a write needs no further check or
// effect.
func (o *Object) Setting(name string, spec Spec, factory string, writer *Writer) {
	if o.selected(name) {
		value, ok := o.Stored(name)
		if !ok {
			value = factory
		}
		o.visit(name, Param{Spec: spec, Value: value, Writer: writer, stored: true})
	}
}

// Live declares a parameter whose value its owner keeps. Writes go to writer;
// with a nil one the parameter is read-only.
func (o *Object) Live(name string, spec Spec, value string, writer *Writer) {
	if o.selected(name) {
		o.visit(name, Param{Spec: spec, Value: value, Writer: writer})
	}
}

// Declare declares a parameter with an outcome of its own: p.Err says whether it
// could be read, even inside a Group. Its path follows from name.
func (o *Object) Declare(name string, p Param) {
	outer := o.walk.failure
	o.walk.failure = p.Err
	if o.selected(name) {
		o.visit(name, p)
	}
	o.walk.failure = outer
}

// String declares a read-only string.
func (o *Object) String(name, value string) { o.Value(name, Spec{}, value) }

// Bool declares a read-only boolean.
func (o *Object) Bool(name string, value bool) {
	o.Value(name, Spec{Type: Boolean}, strconv.FormatBool(value))
}

// Int declares a read-only int.
func (o *Object) Int(name string, value int32) {
	if o.selected(name) {
		o.visit(name, Param{Spec: Spec{Type: Int}, Value: strconv.Itoa(int(value))})
	}
}

// Uint declares a read-only unsignedInt.
func (o *Object) Uint(name string, value uint32) { o.unsigned(name, UnsignedInt, uint64(value)) }

// Uint64 declares a read-only unsignedLong.
func (o *Object) Uint64(name string, value uint64) { o.unsigned(name, UnsignedLong, value) }

func (o *Object) unsigned(name string, t Type, value uint64) {
	if o.selected(name) {
		o.visit(name, Param{Spec: Spec{Type: t}, Value: strconv.FormatUint(value, 10)})
	}
}

// Time declares a read-only dateTime. The zero Time is unknown.
func (o *Object) Time(name string, value time.Time) {
	if o.selected(name) {
		o.visit(name, Param{Spec: Spec{Type: DateTime}, Value: datetime.Format(value)})
	}
}
