package datamodel

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Command is an operation that a caller can run (TR-106 3.1). Only Schema,
// Resolve and Prepare find it, so CWMP never lists it.
type Command struct {
	// Inputs and Outputs are named relative to the command. They may lie in
	// a table, as in "RouteHops.{i}.Host".
	Inputs, Outputs []Definition
	// Async is set if Run takes too long for a caller to wait for its outputs.
	Async bool
	// Writes is set if Run sets parameters, so that it must take its turn with other writers.
	Writes bool
	// Queued is set, with Async, if Run only puts the work on flash for a service,
	// which reports its end. Such a command outlasts a restart.
	Queued bool
	// Run does the work, and returns when it is done or ctx ends. It gets every
	// input in canonical form, and returns outputs with instance numbers.
	Run func(ctx context.Context, by Caller, inputs Arguments) (outputs Arguments, err error)
}

// Arguments are the inputs or outputs of one call, by name.
type Arguments map[string]string

// Stored makes Arguments a Source.
func (a Arguments) Stored(name string) (value string, ok bool) {
	value, ok = a[name]
	return value, ok
}

// rowNumbers lists, in order, the rows of a table such as "TimeWindow." that have an argument.
func (a Arguments) rowNumbers(table string) []uint32 {
	numbers := map[uint32]bool{}
	for name := range a {
		below, inTable := strings.CutPrefix(name, table)
		row, _, _ := strings.Cut(below, ".")
		if number, isNumber := Segment(row).Number(); inTable && isNumber {
			numbers[number] = true
		}
	}
	return slices.Sorted(maps.Keys(numbers))
}

// Rows returns the rows of a table of arguments, in order. Each takes the names that its Definitions have.
func (a Arguments) Rows(table string) (rows []Source) {
	for _, number := range a.rowNumbers(table) {
		rows = append(rows, argumentRow{a, number})
	}
	return rows
}

type argumentRow struct {
	all    Arguments
	number uint32
}

func (r argumentRow) Stored(name string) (value string, ok bool) {
	return r.all.Stored(inRow(name, r.number))
}

func inRow(name string, number uint32) string {
	return strings.Replace(name, string(AnyRow), strconv.FormatUint(uint64(number), 10), 1)
}

// inputsFor lists the inputs, those of a table once for each row that is given.
func (c Command) inputsFor(given Arguments) (inputs []Definition) {
	for _, input := range c.Inputs {
		table, _, inTable := strings.Cut(input.Path, string(AnyRow))
		if !inTable {
			inputs = append(inputs, input)
			continue
		}
		for _, number := range given.rowNumbers(table) {
			numbered := input
			numbered.Path = inRow(input.Path, number)
			inputs = append(inputs, numbered)
		}
	}
	return inputs
}

// Command declares a command. name has no parentheses; the command's path has.
func (o *Object) Command(name string, command Command) {
	if o.walk.command != nil && o.selected(name+"()") {
		o.walk.command(o.path+name+"()", command)
	}
}

// Call is a command with inputs that have been checked.
type Call struct {
	// Path has instance numbers.
	Path    string
	command Command
	by      Caller
	inputs  Arguments
}

// Async reports whether the caller should be answered before Run returns.
func (c *Call) Async() bool { return c.command.Async }

// Queued is that of the Command.
func (c *Call) Queued() bool { return c.command.Queued }

// Run runs the command and returns its outputs. It holds no lock of the model.
func (c *Call) Run(ctx context.Context) (Arguments, error) { return c.command.Run(ctx, c.by, c.inputs) }

// Prepare finds a command and checks its inputs, but runs nothing. An unknown
// input is ignored, and one that is left out takes its default (TR-369 R-OPR.5
// to R-OPR.7). Bad inputs give a Rejection, whose paths are their names.
func (m *Model) Prepare(ctx context.Context, path string, given Arguments) (*Call, error) {
	exact, refusal := m.resolveOne(ctx, path)
	if refusal != nil {
		return nil, refusal
	}
	if err := m.permit(Execute, exact); err != nil {
		return nil, err
	}
	var call *Call
	m.walk(ctx, []string{exact}, &walk{depth: noLevel, command: func(path string, command Command) {
		call = &Call{Path: path, command: command, by: m.caller, inputs: Arguments{}}
	}})
	if call == nil {
		return nil, &Error{Path: path, Reason: UnknownPath, Detail: "no such command"}
	}
	var rejection Rejection
	for _, input := range call.command.inputsFor(given) {
		text, isGiven := given[input.Path]
		switch {
		case isGiven:
			value, err := input.Canonical(text)
			if err != nil {
				rejection = append(rejection, &Error{Path: input.Path, Reason: BadValue, Detail: err.Error()})
			}
			call.inputs[input.Path] = value
		case input.Mandatory:
			rejection = append(rejection, &Error{Path: input.Path, Reason: BadRequest, Detail: "this argument is mandatory"})
		default:
			call.inputs[input.Path] = input.Default
		}
	}
	if rejection != nil {
		return nil, rejection
	}
	return call, nil
}
