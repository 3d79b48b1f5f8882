package external

import (
	"cmp"
	"context"
	"slices"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// check returns an entry for each value, and the new names that may be misspelt.
func (v *Values) check(ctx context.Context, model *datamodel.Model, values []datamodel.Change) (entries []entry, doubtful []string, err error) {
	entries = make([]entry, len(values))
	var unknown []string
	v.mu.RLock()
	for i, given := range values {
		entries[i] = v.values[given.Path]
		if entries[i].spec == nil {
			unknown = append(unknown, given.Path)
		}
	}
	v.mu.RUnlock()

	found := FindParams(ctx, cmp.Or(v.declared, model), unknown)
	names := v.newNameChecker(ctx, slices.DeleteFunc(unknown, func(path string) bool { return found[path].Publishable }))
	var rejection datamodel.Rejection
	for i, given := range values {
		refuse := func(reason datamodel.Reason, detail string) {
			rejection = append(rejection, &datamodel.Error{Path: given.Path, Reason: reason, Detail: detail})
		}
		e := &entries[i]
		switch node, isFound := found[given.Path]; {
		case e.spec != nil:
		case node.Publishable:
			e.spec = new(node.Spec)
		case isFound:
			refuse(datamodel.ReadOnly, "the agent keeps this value itself, so it cannot be published")
			continue
		default:
			name, err := names.check(given.Path)
			if err != nil {
				refuse(datamodel.UnknownPath, "no such parameter; "+err.Error())
				continue
			}
			*e = entry{spec: new(undeclaredSpec(given.Path)), isUndeclared: true, declaredDepth: name.declaredDepth}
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
