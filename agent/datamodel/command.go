package datamodel

import "context"

// Command is an operation that a caller can run (TR-106 3.1). Only Schema,
// Resolve and Prepare find it, so CWMP never lists it.
type Command struct {
	// Inputs and Outputs are named relative to the command. An output may lie in
	// a table, as in "RouteHops.{i}.Host".
	Inputs, Outputs []Definition
	// Async is set if Run takes too long for a caller to wait for its outputs.
	Async bool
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
	for _, input := range call.command.Inputs {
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
