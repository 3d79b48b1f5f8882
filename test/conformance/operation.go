package conformance

import (
	"fmt"
	"maps"
	"slices"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// operationRule is a command or an event, which only USP's models have.
type operationRule struct {
	async, deleted bool
	// An event's arguments are outputs. Both are by their names relative to the operation.
	inputs, outputs map[string]*parameterRule
}

// operations lists an object's commands and events, or those that a profile refers to.
func (e *element) operations() []*element { return slices.Concat(e.all("command"), e.all("event")) }

// arguments returns an operation's inputs and outputs by their relative names.
// label is the attribute that holds a name: "name" in a definition, and "ref" in a profile.
func (e *element) arguments(label string) (inputs, outputs map[string]*element) {
	inputs, outputs = map[string]*element{}, map[string]*element{}
	for _, input := range e.all("input") {
		input.addArguments(inputs, label)
	}
	for _, output := range e.all("output") {
		output.addArguments(outputs, label)
	}
	e.addArguments(outputs, label)
	return inputs, outputs
}

func (e *element) addArguments(found map[string]*element, label string) {
	add := func(prefix string, parent *element) {
		for _, parameter := range parent.all("parameter") {
			if !parameter.deleted() {
				found[prefix+parameter.attribute(label)] = parameter
			}
		}
	}
	add("", e)
	for _, object := range e.all("object") {
		add(object.attribute(label), object)
	}
}

func (s *Standard) addOperations(path string, object *element, types map[string]*element) (err error) {
	for _, operation := range object.operations() {
		name := path + operation.attribute("name")
		rule := &operationRule{async: operation.attribute("async") == "true", deleted: operation.deleted()}
		inputs, outputs := operation.arguments("name")
		if rule.inputs, err = readRules(name, inputs, types); err != nil {
			return err
		}
		if rule.outputs, err = readRules(name, outputs, types); err != nil {
			return err
		}
		s.operations[name] = rule
	}
	return nil
}

// ArgumentsOf returns what a command or an event of the model takes and gives.
func ArgumentsOf(node datamodel.Node) (inputs, outputs []datamodel.Definition) {
	switch node.Kind {
	case datamodel.CommandKind:
		return node.Command.Inputs, node.Command.Outputs
	case datamodel.EventKind:
		return nil, node.Event.Arguments
	}
	return nil, nil
}

func (s *Standard) operationProblems(node datamodel.Node) (problems []string) {
	if s.Protocol == datamodel.CWMP {
		return nil // It lists neither commands nor events.
	}
	rule := s.operations[node.Path]
	if rule == nil || rule.deleted {
		return []string{"not in " + s.Name}
	}
	if node.Kind == datamodel.CommandKind && node.Command.Async != rule.async {
		problems = append(problems, fmt.Sprintf("async is %t, but the standard says %t", node.Command.Async, rule.async))
	}
	inputs, outputs := ArgumentsOf(node)
	return slices.Concat(problems,
		s.argumentProblems("input", inputs, rule.inputs, (*parameterRule).inputProblems),
		s.argumentProblems("output", outputs, rule.outputs, func(r *parameterRule, output datamodel.Definition) []string {
			return r.specProblems(output.Spec)
		}))
}

func (s *Standard) argumentProblems(kind string, arguments []datamodel.Definition, rules map[string]*parameterRule,
	check func(*parameterRule, datamodel.Definition) []string,
) (problems []string) {
	absent := maps.Clone(rules)
	for _, argument := range arguments {
		delete(absent, argument.Path)
		switch rule := rules[argument.Path]; {
		case IsVendor("." + argument.Path):
		case rule == nil:
			problems = append(problems, fmt.Sprintf("the %s %s is not in %s", kind, argument.Path, s.Name))
		default:
			for _, problem := range check(rule, argument) {
				problems = append(problems, fmt.Sprintf("the %s %s %s", kind, argument.Path, problem))
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(absent)) {
		// An argument in an object is mandatory only where that object is.
		if object, _ := datamodel.Path(name).Split(); absent[name].mandatory && object == "" {
			problems = append(problems, fmt.Sprintf("lacks the mandatory %s %s", kind, name))
		}
	}
	return problems
}

func (r *parameterRule) inputProblems(input datamodel.Definition) []string {
	problems := slices.Concat(r.specProblems(input.Spec), r.limitProblems(input.Spec))
	if input.Mandatory && !r.mandatory {
		problems = append(problems, "is mandatory, but the standard says optional")
	}
	if r.mandatory && !input.Mandatory && input.Default == "" {
		problems = append(problems, "is optional and has no default, but the standard says mandatory")
	}
	if r.defaultValue != nil && !input.Mandatory && input.Default != *r.defaultValue {
		problems = append(problems, fmt.Sprintf("has the default %q, but the standard says %q", input.Default, *r.defaultValue))
	}
	return problems
}

// lacking lists what the model lacks of a command or event that a profile refers to.
func (t *tree) lacking(path string, required *element) (missing []string) {
	node, exists := t.schema[path]
	if !exists {
		return []string{path}
	}
	wantedInputs, wantedOutputs := required.arguments("ref")
	inputs, outputs := ArgumentsOf(node)
	for _, input := range inputs {
		delete(wantedInputs, input.Path)
	}
	for _, output := range outputs {
		delete(wantedOutputs, output.Path)
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(wantedInputs)), slices.Sorted(maps.Keys(wantedOutputs))) {
		missing = append(missing, path+" "+name)
	}
	return missing
}
