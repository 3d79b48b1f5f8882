package datamodel

import (
	"context"
	"errors"
)

// CWMP has no commands, so its data models have parameters that act when they are
// written. USP's have a command in the place of each. The commands here write that
// parameter, so whatever takes its writes serves both protocols.

// TriggerCommand declares the command that sets the boolean of the same name to true.
func (o *Object) TriggerCommand(name string) {
	if o.walk.command != nil {
		o.Command(name, o.writingCommand(name, nil, func(Arguments) string { return "true" }))
	}
}

// InputCommand declares the command that writes its one input to the parameter of
// that name in the object that is named like the command.
func (o *Object) InputCommand(name string, input Definition) {
	if o.walk.command != nil {
		o.Command(name, o.writingCommand(name+"."+input.Path, []Definition{input}, func(given Arguments) string { return input.Text(given) }))
	}
}

var errUnclaimed = errors.New("the box's software has not claimed this")

func (o *Object) writingCommand(param string, inputs []Definition, value func(Arguments) string) Command {
	// The agent writes, in a view of its own: a caller needs only the right to run the command.
	model := o.walk.model.agentsView()
	path := o.path + param
	return Command{Inputs: inputs, Writes: true, Run: func(ctx context.Context, _ Caller, given Arguments) (Arguments, error) {
		_, err := model.Set(ctx, []Request{{Change: Change{Path: path, Value: value(given)}}})
		if refused, ok := errors.AsType[Rejection](err); ok && (refused[0].Reason == ReadOnly || refused[0].Reason == UnknownPath) {
			return nil, unavailable(path, errUnclaimed)
		}
		return nil, err
	}}
}
