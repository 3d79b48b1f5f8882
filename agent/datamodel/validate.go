package datamodel

import (
	"context"
)

// targets is what the requests of one Set name.
type targets struct {
	// paths has each request's path, with instance numbers if it could be resolved.
	paths []string
	// params have their present values.
	params map[string]*Param
	// keys are those on the way that Set keeps unique.
	keys []rowKey
	// noteAliased fills these two.
	aliased  map[string][]*presentRow
	isListed map[*tableWalk]bool
	selected *selector
}

func (m *Model) findTargets(ctx context.Context, requests []Request) (*targets, error) {
	var paths, leaves []string
	for _, request := range requests {
		// A path with an unknown alias is walked too, to learn whether its table is unavailable.
		exact, _ := m.aliases.exact(request.Path, nil)
		if !Path(exact).HasWildcard() && !Path(exact).IsObject() {
			leaves = append(leaves, exact)
		}
		paths = append(paths, exact)
	}
	if err := m.permit(Write, paths...); err != nil {
		return nil, err
	}
	found := m.readTargets(ctx, leaves)
	found.paths = paths
	for _, path := range leaves {
		if err := m.whyUnavailable(ctx, path, found.params[path]); err != nil {
			return nil, unavailable(path, err)
		}
	}
	return found, nil
}

// readTargets finds parameters by their exact paths.
func (m *Model) readTargets(ctx context.Context, leaves []string) *targets {
	found := &targets{params: make(map[string]*Param, len(leaves))}
	found.selected = m.walk(ctx, leaves, &walk{
		values:  true,
		param:   func(p *Param) { found.params[p.Path] = new(*p) },
		aliased: found.noteAliased,
		key: func(row *Object, key Key) {
			if row.editable != nil || key.Columns[0] == AliasName {
				found.keys = append(found.keys, rowKey{row.path, key})
			}
		},
	})
	return found
}

// whyUnavailable says why nobody can take a write at present. param is nil if it does not exist.
func (m *Model) whyUnavailable(ctx context.Context, path string, param *Param) error {
	switch {
	case param == nil && m.whyAbsent != nil:
		return m.whyAbsent(ctx, m, path)
	case param != nil && param.Writer != nil:
		return param.Writer.Unavailable
	}
	return nil
}

func (m *Model) validate(requests []Request, found *targets) ([]Change, error) {
	var rejection Rejection
	changes := make([]Change, 0, len(requests))
	seen := make(map[string]bool, len(requests))
	attributes := m.saved.Get().Attributes
	for i, request := range requests {
		path := found.paths[i]
		if seen[path] {
			return nil, &Error{Path: request.Path, Reason: BadRequest, Detail: "named twice"}
		}
		seen[path] = true
		refuse := func(reason Reason, detail string) {
			rejection = append(rejection, &Error{Path: request.Path, Reason: reason, Detail: detail})
		}
		switch param := found.params[path]; {
		case param == nil:
			if err := found.selected.outcome(path); err != nil && err.Reason == Unavailable {
				return nil, err
			}
			rejection = append(rejection, unknownPath(request.Path))
		case !param.Writable():
			refuse(ReadOnly, "read-only")
		case isSubscriber(m.caller) && attributes[path].OperatorOnly, m.caller == ControlGroup && param.isChosenAlias:
			refuse(Denied, "only the ACS may change this")
		case !request.SentAs.passesFor(param.Type):
			refuse(WrongType, "expected type "+param.Type.String())
		default:
			if value, err := m.canonical(param, request.Value); err != nil {
				refuse(BadValue, err.Error())
			} else {
				changes = append(changes, Change{path, value})
			}
		}
	}
	if rejection != nil {
		return nil, rejection
	}
	return changes, nil
}

func (t Type) passesFor(actual Type) bool {
	return t == String || t == actual || t.IsInteger() && actual.IsInteger()
}
