package conformance

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// Coverage is how a model measures up to a profile.
type Coverage struct {
	// Parameters counts the profile's parameters, inherited ones included.
	Parameters int
	// Missing are the objects, parameters, commands, events and arguments that the model lacks. Those of a
	// table without a row count as missing, since nothing shows that they exist.
	Missing []string
	// Unwritable are those that are present but do not take the writes, new
	// rows or deletions that the profile requires.
	Unwritable []Mismatch
}

// Complete reports whether all of the profile's parameters are present.
func (c Coverage) Complete() bool { return len(c.Missing) == 0 }

// Claimable reports whether the profile is complete and its writes work.
func (c Coverage) Claimable() bool { return c.Complete() && len(c.Unwritable) == 0 }

// Profile measures a model against a profile such as "Baseline:4". It tries the
// required writes, by setting parameters to the values that they have and by
// adding and deleting a row, so give it a model that is there to be tested.
func (s *Standard) Profile(ctx context.Context, model *datamodel.Model, name string) (Coverage, error) {
	var c Coverage
	needs := requirements{needsWrite: map[string]bool{}, operations: map[string][]*element{}}
	if err := s.collect(name, needs, map[string]bool{}); err != nil {
		return c, err
	}
	model = model.For(s.Protocol)
	t, err := survey(ctx, model)
	if err != nil {
		return c, err
	}
	for _, path := range slices.Sorted(maps.Keys(needs.operations)) {
		for _, required := range needs.operations[path] {
			c.Missing = append(c.Missing, t.lacking(path, required)...)
		}
	}
	needsWrite := needs.needsWrite
	for _, generic := range slices.Sorted(maps.Keys(needsWrite)) {
		object, leaf := generic, ""
		if !datamodel.Path(generic).IsObject() {
			object, leaf = datamodel.Path(generic).Split()
		}
		objects := t.instances(object)
		if leaf != "" {
			c.Parameters++
		}
		if len(objects) == 0 {
			c.Missing = append(c.Missing, generic)
		}
		for _, object := range objects {
			path := object.Path + leaf
			var problem error
			switch p := t.param(path); {
			case leaf != "" && p == nil:
				c.Missing = append(c.Missing, path)
			case !needsWrite[generic]:
			case leaf == "":
				problem = tryRow(ctx, model, parentOf(path))
			default:
				problem = s.parameters[generic].tryWrite(ctx, model, p)
			}
			if problem != nil {
				c.Unwritable = append(c.Unwritable, Mismatch{path, problem.Error()})
			}
		}
	}
	return c, nil
}

// requirements is what a profile asks for, by path.
type requirements struct {
	// needsWrite has the objects and parameters.
	needsWrite map[string]bool
	// operations has each mention of a command or an event.
	operations map[string][]*element
}

// collect adds the requirements of a profile and of its ancestors.
func (s *Standard) collect(name string, needs requirements, visited map[string]bool) error {
	profile := s.profiles[name]
	if profile == nil {
		return fmt.Errorf("%s has no profile %s", s.Name, name)
	}
	if visited[name] {
		return nil
	}
	visited[name] = true
	for parent := range strings.FieldsSeq(profile.attribute("base") + " " + profile.attribute("extends")) {
		if err := s.collect(parent, needs, visited); err != nil {
			return err
		}
	}
	needsWrite := needs.needsWrite
	addParameters := func(path string, object *element) {
		for _, parameter := range object.all("parameter") {
			if path := path + parameter.attribute("ref"); !parameter.deleted() && s.parameters[path] != nil {
				needsWrite[path] = needsWrite[path] || parameter.attribute("requirement") != "readOnly"
			}
		}
	}
	addParameters(s.mount, profile)
	for _, object := range profile.all("object") {
		if path := s.mount + object.attribute("ref"); !object.deleted() {
			needsWrite[path] = needsWrite[path] || object.attribute("requirement") == "createDelete"
			addParameters(path, object)
			for _, operation := range object.operations() {
				if path := path + operation.attribute("ref"); !operation.deleted() {
					needs.operations[path] = append(needs.operations[path], operation)
				}
			}
		}
	}
	return nil
}

func (r *parameterRule) tryWrite(ctx context.Context, model *datamodel.Model, p *datamodel.Param) error {
	// These have no present value that could be written back. Device:1 says so
	// of DiagnosticsState only in prose.
	isState := r.onlyReads(p.Value) || strings.HasSuffix(p.Path, ".DiagnosticsState")
	if p.Writable() && (p.Secret || p.Err != nil || r.command || isState) {
		return nil
	}
	_, err := model.Set(ctx, []datamodel.Request{{Change: datamodel.Change{Path: p.Path, Value: p.Value}}})
	return err
}

func tryRow(ctx context.Context, model *datamodel.Model, table string) error {
	number, err := model.AddRow(ctx, table)
	if err != nil {
		return err
	}
	return model.DeleteRow(ctx, fmt.Sprintf("%s%d.", table, number))
}
