package diagnostics

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/state"
)

// declareCommand declares a test as USP has it. The run takes its turn with those that
// the ACS requests, and changes nothing that the ACS can read.
func (p *parameters) declareCommand(parent *datamodel.Object, name string, k kind) {
	if !parent.Wants(name + "()") {
		return
	}
	command := datamodel.Command{Async: true, Run: func(ctx context.Context, _ datamodel.Caller, inputs datamodel.Arguments) (datamodel.Arguments, error) {
		return p.outputsOf(ctx, k, k.run(ctx, p.service, inputs))
	}}
	for _, input := range slices.Concat(k.inputs()) {
		input.Spec = p.specOf(input)
		if input.Mandatory {
			input.Check = notEmpty(input.Check)
		}
		command.Inputs = append(command.Inputs, input)
	}
	if parent.IsSchema() {
		command.Outputs = p.describeOutputs(parent.Context(), k)
	}
	parent.Command(name, command)
}

// notEmpty tightens the check of a target, which as a parameter is empty until it is set. check may be nil.
func notEmpty(check func(string) error) func(string) error {
	return func(value string) error {
		switch {
		case value == "":
			return errors.New("the test needs a target")
		case check != nil:
			return check(value)
		}
		return nil
	}
}

func (p *parameters) outputsOf(ctx context.Context, k kind, r result) (datamodel.Arguments, error) {
	outputs := datamodel.Arguments{}
	err := p.asTree(k, r).Get(ctx, []string{datamodel.RootPath}, func(param *datamodel.Param) {
		if name, ok := outputName(param.Path); ok {
			outputs[name] = param.Value
		}
	})
	return outputs, err
}

func (p *parameters) describeOutputs(ctx context.Context, k kind) (outputs []datamodel.Definition) {
	nodes, _ := p.asTree(k, result{}).Schema(ctx, datamodel.RootPath) // The root always exists.
	for _, node := range nodes {
		if name, ok := outputName(node.Path); ok && node.Kind == datamodel.ParamKind {
			outputs = append(outputs, datamodel.Definition{Path: name, Spec: node.Spec})
		}
	}
	return outputs
}

// asTree puts a result at the root of a model of its own, so that a command's outputs
// come from the declarations of the ACS's parameters.
func (p *parameters) asTree(k kind, r result) *datamodel.Model {
	return datamodel.New(state.InMemory(), func(root *datamodel.Object) {
		root.String("Status", string(r.state))
		p.declareResult(root, k, r)
	})
}

// outputName is false for the count of a table, which a command does not have.
func outputName(path string) (name string, isOutput bool) {
	return strings.TrimPrefix(path, datamodel.RootPath), !strings.HasSuffix(path, datamodel.CountSuffix)
}
