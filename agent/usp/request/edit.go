package request

import (
	"context"
	"errors"
	"slices"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/usp/errcode"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// maxAttempts bounds how often a message is tried without what has failed so far.
// An attempt finds all faults of one kind, so few are needed.
const maxAttempts = 16

// edit is a Set or an Add. It is one transaction of the model, which is tried again
// without the parameters and units that it was refused for, as far as the message allows.
type edit struct {
	allowPartial bool
	units        []*unit
}

// unit is what succeeds or fails as one: an entry of a Set, or one new row of an Add.
type unit struct {
	requestedPath string
	// table is set for a new row, which is the one object.
	table   string
	objects []*object
	// failure is for good, and noRow only for one attempt: another unit may leave its place in a full table.
	failure, noRow *wire.Failure
}

type object struct {
	path   string
	writes []write
}

// write is the outcome of one setting in one object.
type write struct {
	wire.Setting
	unit    *unit
	failure *wire.Failure
	// kind is the type that the schema gives the parameter.
	kind datamodel.Type
	// result is what the parameter reads as afterwards.
	result string
}

// entriesOf finds the objects that the entries of a message name.
func entriesOf(ctx context.Context, model *datamodel.Model, entries []wire.ObjectSettings) (*paths, *wire.Error) {
	texts := make([]string, len(entries))
	for i, entry := range entries {
		texts[i] = entry.Path
	}
	asked, err := parse(texts, needObject)
	if err != nil {
		return nil, err
	}
	asked.resolve(ctx, model, wire.ObjectDoesNotExist)
	return asked, checkWrites(entries, asked)
}

func (e *edit) addUnit(requestedPath string, err *wire.Error) *unit {
	u := &unit{requestedPath: requestedPath}
	if err != nil {
		u.failure = errcode.Failure(err)
	}
	e.units = append(e.units, u)
	return u
}

func (u *unit) addObject(path string, settings []wire.Setting) {
	o := &object{path: path, writes: make([]write, len(settings))}
	for i, setting := range settings {
		o.writes[i] = write{Setting: setting, unit: u}
	}
	u.objects = append(u.objects, o)
}

// shownAs names one of the unit's objects in an error, where a new row has no number.
func (u *unit) shownAs(o *object) string {
	if u.table != "" {
		return anyRowOf(u.table)
	}
	return o.path
}

func anyRowOf(table string) string { return table + string(datamodel.AnyRow) + "." }

// outcome is nil for a unit that has not failed.
func (u *unit) outcome() *wire.Failure {
	if u.failure != nil {
		return u.failure
	}
	return u.noRow
}

func (w *write) fail(code wire.Code, message string) {
	if w.failure != nil {
		return
	}
	w.failure = &wire.Failure{Code: code, Message: message}
	if !w.Required || w.unit.failure != nil {
		return
	}
	// An Add has no code for the failure of a required parameter.
	if w.unit.table == "" {
		code = wire.RequiredParamFailed
	}
	w.unit.failure = &wire.Failure{Code: code, Message: w.Param + ": " + message}
}

// refuse fails the write for the model's reason.
func (w *write) refuse(refusal *datamodel.Error) {
	code := errcode.ForReason(refusal.Reason)
	switch refusal.Reason {
	case datamodel.UnknownPath:
		code = wire.UnsupportedParam
	case datamodel.Unavailable:
		code = wire.ParamActionFailed
	case datamodel.BadValue:
		if _, err := (datamodel.Spec{Type: w.kind}).Canonical(w.Value); err != nil {
			code = wire.InvalidType
		}
	}
	w.fail(code, refusal.Detail)
}

// paramErrs names each failed parameter of the object, after prefix.
func (o *object) paramErrs(prefix string) (errs []wire.PathError) {
	for _, w := range o.writes {
		if w.failure != nil {
			errs = append(errs, wire.PathError{Path: prefix + w.Param, Code: w.failure.Code, Message: w.failure.Message})
		}
	}
	return errs
}

// refusal returns the error of a message that must succeed as a whole and cannot.
func (e *edit) refusal() (err *wire.Error) {
	if e.allowPartial {
		return nil
	}
	for _, u := range e.units {
		failure := u.outcome()
		if failure == nil {
			continue
		}
		if err == nil {
			err = &wire.Error{Code: failure.Code, Message: failure.Message}
		}
		listed := len(err.ParamErrs)
		for _, o := range u.objects {
			err.ParamErrs = append(err.ParamErrs, o.paramErrs(u.shownAs(o))...)
		}
		if len(err.ParamErrs) == listed {
			err.ParamErrs = append(err.ParamErrs, wire.PathError{Path: u.requestedPath, Code: failure.Code, Message: failure.Message})
		}
	}
	return err
}

// run commits what it may, and leaves the outcome in the units.
func (e *edit) run(ctx context.Context, model *datamodel.Model) *wire.Error {
	if err := e.prepare(ctx, model); err != nil {
		return err
	}
	for n := 1; e.refusal() == nil; n++ {
		var a attempt
		results, err := model.Transact(ctx, func(t *datamodel.Transaction) error { return a.plan(t, e) })
		switch {
		case err == nil:
			a.succeed(results)
			return nil
		case errors.Is(err, errUnitFailed), a.blame(err):
			if n == maxAttempts {
				return wire.Errorf(wire.ResourcesExceeded, "too many of the changes fail for one another; send fewer at a time")
			}
		default:
			return errcode.Error(err)
		}
	}
	return e.refusal()
}

// errUnitFailed ends an attempt whose own plan has failed a unit.
var errUnitFailed = errors.New("a part of the message has failed")

// attempt is one transaction for what is left of an edit.
type attempt struct {
	// writes is by the parameter's path. Several entries can give one parameter the same value.
	writes map[string][]*write
}

func (a *attempt) plan(t *datamodel.Transaction, e *edit) error {
	units := slices.DeleteFunc(slices.Clone(e.units), func(u *unit) bool { return u.failure != nil })
	addRows(t, units)
	if e.refusal() != nil {
		return errUnitFailed
	}
	a.writes = map[string][]*write{}
	var paths []string
	for _, u := range units {
		for _, o := range u.objects {
			for i := range o.writes {
				w := &o.writes[i]
				if w.failure != nil || u.noRow != nil {
					continue
				}
				path := o.path + w.Param
				if a.writes[path] == nil {
					paths = append(paths, path)
				}
				a.writes[path] = append(a.writes[path], w)
			}
		}
	}
	if a.failConflicts(paths) {
		return errUnitFailed
	}
	for _, path := range paths {
		t.Set(datamodel.Request{Change: datamodel.Change{Path: path, Value: a.writes[path][0].Value}})
	}
	return nil
}

// failConflicts lets none of several values for one parameter win, since their order must not matter.
func (a *attempt) failConflicts(paths []string) (found bool) {
	for _, path := range paths {
		writes := a.writes[path]
		if slices.ContainsFunc(writes, func(w *write) bool { return w.Value != writes[0].Value }) {
			found = true
			for _, w := range writes {
				w.fail(wire.ValueConflict, "the message gives this parameter several values")
			}
		}
	}
	return found
}

// blame fails the writes that the model refused, and reports whether there are any.
func (a *attempt) blame(err error) (found bool) {
	for _, offender := range datamodel.Offenders(err) {
		for _, w := range a.writes[offender.Path] {
			w.refuse(offender)
			found = true
		}
	}
	return found
}

func (a *attempt) succeed(results []datamodel.Changed) {
	for _, result := range results {
		for _, w := range a.writes[result.Path] {
			w.result = result.Value
		}
	}
}
