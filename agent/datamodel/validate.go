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
	var refusals obstacles
	for _, path := range paths {
		if refusal := m.Permit(Write, path); refusal != nil {
			refusals = append(refusals, refusal)
		}
	}
	if refusals != nil {
		return nil, refusals
	}
	found := m.readTargets(ctx, leaves)
	found.paths = paths
	for _, path := range leaves {
		if err := m.whyUnavailable(ctx, path, found.params[path]); err != nil {
			refusals = append(refusals, unavailable(path, err))
		}
	}
	if refusals != nil {
		return nil, refusals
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

// fixed returns those of the targets that USP lets nobody change: the keys that name
// a row which exists (TR-369 R-KEY.1), and what may be written once and has been.
func (t *Transaction) fixed(found *targets) (paths map[string]bool) {
	if t.view.protocol != USP {
		return nil
	}
	isNew := setOf(t.added)
	for _, key := range found.keys {
		if !key.Functional && !isNew[key.row] {
			for _, column := range key.Columns {
				put(&paths, key.row+column, true)
			}
		}
	}
	for path, param := range found.params {
		if param.WriteOnce {
			if _, isWritten := t.model.Stored(path); isWritten {
				put(&paths, path, true)
			}
		}
	}
	return paths
}

func (t *Transaction) validate(requests []Request, found *targets) ([]Change, error) {
	m := t.view
	fixed := t.fixed(found)
	var rejection Rejection
	var unlisted obstacles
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
				unlisted = append(unlisted, err)
			}
			rejection = append(rejection, unknownPath(request.Path))
		case !param.Writable():
			refuse(ReadOnly, "read-only")
		case isSubscriber(m.caller) && attributes[path].OperatorOnly, m.caller == ControlGroup && param.isChosenAlias:
			refuse(Denied, "only the ACS may change this")
		case !request.SentAs.passesFor(param.Type):
			refuse(WrongType, "expected type "+param.Type.String())
		default:
			switch value, err := m.canonical(param, request.Value); {
			case fixed[path] && (err != nil || value != param.Value):
				refuse(ReadOnly, "it cannot change once it has a value")
			case err != nil:
				refuse(BadValue, err.Error())
			default:
				changes = append(changes, Change{path, value})
			}
		}
	}
	if unlisted != nil {
		return nil, unlisted
	}
	if rejection != nil {
		return nil, rejection
	}
	return changes, nil
}

func (t Type) passesFor(actual Type) bool {
	return t == String || t == actual || t.IsInteger() && actual.IsInteger()
}
