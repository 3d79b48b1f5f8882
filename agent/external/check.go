package external

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// check returns an entry for each value, and the new names that may be misspelt.
func (v *Values) check(ctx context.Context, model *datamodel.Model, values []datamodel.Change) (entries []checkedValue, doubtful []string, err error) {
	entries = make([]checkedValue, len(values))
	var unknown []string
	v.mu.RLock()
	for i, given := range values {
		entries[i].entry = v.values[given.Path]
		if entries[i].spec == nil {
			unknown = append(unknown, given.Path)
		}
	}
	v.mu.RUnlock()

	found := FindParams(ctx, cmp.Or(v.declared, model), unknown)
	names := v.newNameChecker(ctx, slices.DeleteFunc(unknown, func(path string) bool { return found[path].Publishable }))
	specs := sharedSpecs{}
	var rejection datamodel.Rejection
	for i, given := range values {
		refuse := func(reason datamodel.Reason, detail string) {
			rejection = append(rejection, &datamodel.Error{Path: given.Path, Reason: reason, Detail: detail})
		}
		e := &entries[i]
		switch node, isFound := found[given.Path]; {
		case e.spec != nil:
		case node.Publishable:
			e.spec = specs.share(given.Path, node.Spec)
		case isFound:
			refuse(datamodel.ReadOnly, "the agent keeps this value itself, so it cannot be published")
			continue
		default:
			name, err := names.check(given.Path)
			if err != nil {
				refuse(datamodel.UnknownPath, "no such parameter; "+err.Error())
				continue
			}
			e.spec = specs.share(given.Path, undeclaredSpec(given.Path))
			e.isUndeclared = true
			e.declaredDepth = name.declaredDepth
			if name.mayBeMisspelt() {
				doubtful = append(doubtful, given.Path)
			}
		}
		// A port may have declared a name for anyone to publish, even in an object that the caller cannot write.
		needed := datamodel.Read
		if e.isUndeclared {
			needed = datamodel.Write
		}
		if refusal := model.Permit(needed, given.Path); refusal != nil {
			rejection = append(rejection, refusal)
		} else if e.value, err = e.spec.Canonical(given.Value); err != nil {
			refuse(datamodel.BadValue, err.Error())
		}
	}
	if rejection != nil {
		return nil, nil, rejection
	}
	return entries, doubtful, nil
}

// sharedSpecs lets the values in a table's column use one Spec, which is larger than most values.
// Its keys are the last segments of their paths.
type sharedSpecs map[string]*datamodel.Spec

func (s sharedSpecs) share(path string, spec datamodel.Spec) *datamodel.Spec {
	_, name := datamodel.Path(path).Split()
	if !reflect.DeepEqual(s[name], &spec) {
		s[name] = &spec
	}
	return s[name]
}
