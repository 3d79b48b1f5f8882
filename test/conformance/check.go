package conformance

import (
	"context"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// Mismatch is one way in which a model departs from the standard.
type Mismatch struct {
	Path, Problem string
}

func (m Mismatch) String() string { return m.Path + ": " + m.Problem }

// Check compares all that the model shows to the standard's protocol, in its part of the tree,
// with the standard. Vendor extensions need only be unique. Names, types and keys
// are checked in the schema too; values only where a table has a row.
func (s *Standard) Check(ctx context.Context, model *datamodel.Model) ([]Mismatch, error) {
	t, err := survey(ctx, model.For(s.Protocol))
	if err != nil {
		return nil, err
	}
	var mismatches []Mismatch
	report := func(path string, problems ...string) {
		for _, problem := range problems {
			if s.governs(path) {
				mismatches = append(mismatches, Mismatch{path, problem})
			}
		}
	}
	for _, path := range t.unlisted {
		report(path, "has a value but is not among the names")
	}
	for _, object := range t.objects {
		if !IsVendor(object.Path) {
			report(object.Path, s.objectProblems(object, t)...)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(t.schema)) {
		if !IsVendor(path) {
			report(path, s.schemaProblems(t.schema[path], t)...)
		}
	}
	seen := map[string]bool{}
	for i := range t.params {
		p := &t.params[i]
		switch rule := s.parameters[datamodel.Path(p.Path).Generic()]; {
		case seen[p.Path]:
			report(p.Path, "declared twice")
		case IsVendor(p.Path):
		case rule == nil || rule.deleted:
			report(p.Path, "not in "+s.Name)
		default:
			report(p.Path, s.problems(rule, p)...)
		}
		seen[p.Path] = true
		if _, inSchema := t.schema[datamodel.Path(p.Path).Generic()]; !inSchema {
			report(p.Path, "is not in the model's schema")
		}
	}
	return mismatches, nil
}

func (s *Standard) schemaProblems(node datamodel.Node, t *tree) (problems []string) {
	if node.Kind == datamodel.ParamKind {
		rule := s.parameters[node.Path]
		switch {
		case rule == nil || rule.deleted:
			return []string{"not in " + s.Name}
		case node.Claimable && !rule.writable:
			return []string{"can be claimed, but the standard says read-only"}
		}
		return s.problems(rule, &datamodel.Param{Spec: node.Spec, Err: errUnread})
	}
	if node.Kind == datamodel.CommandKind || node.Kind == datamodel.EventKind {
		return s.operationProblems(node)
	}
	if alias := s.parameters[node.Path+datamodel.AliasName]; node.Kind == datamodel.RowKind && alias != nil && !alias.deleted {
		if !t.schema[node.Path+datamodel.AliasName].Writable {
			return []string{"lacks a writable Alias: see Object.Alias"}
		}
	}
	// A key applies only if the model has all its columns.
	want := slices.DeleteFunc(slices.Clone(s.objects[node.Path].keys), func(key datamodel.Key) bool {
		return slices.ContainsFunc(key.Columns, func(column string) bool { return t.schema[node.Path+column].Kind != datamodel.ParamKind })
	})
	if describeKeys(node.Keys) != describeKeys(want) {
		return []string{fmt.Sprintf("has the keys [%s], but the standard says [%s]", describeKeys(node.Keys), describeKeys(want))}
	}
	return nil
}

func describeKeys(keys []datamodel.Key) string {
	texts := make([]string, len(keys))
	for i, key := range keys {
		texts[i] = strings.Join(key.Columns, "+")
		if key.Functional {
			texts[i] += " (functional)"
		}
	}
	slices.Sort(texts)
	return strings.Join(texts, ", ")
}

func (s *Standard) objectProblems(object datamodel.Name, t *tree) (problems []string) {
	generic := datamodel.Path(object.Path).Generic()
	rule, isTable := s.objects[generic+anyRow+"."]
	if !isTable {
		var known bool
		if rule, known = s.objects[generic]; !known || rule.deleted {
			return []string{"not in " + s.Name}
		}
	}
	if object.Writable && !rule.editable {
		problems = append(problems, "takes new rows or deletions, but the standard says read-only")
	}
	if !isTable || rule.counter == "" {
		return problems
	}
	rows := 0
	for _, other := range t.objects {
		if parentOf(other.Path) == object.Path {
			rows++
		}
	}
	switch counter := t.param(parentOf(object.Path) + rule.counter); {
	case counter == nil:
		problems = append(problems, "lacks its "+rule.counter)
	case counter.Err == nil && counter.Value != strconv.Itoa(rows):
		problems = append(problems, fmt.Sprintf("has %d rows, but %s is %s", rows, rule.counter, counter.Value))
	}
	return problems
}

func (s *Standard) problems(r *parameterRule, p *datamodel.Param) []string {
	problems := r.specProblems(p.Spec)
	if p.Type.String() != r.typeName() {
		return problems
	}
	complain := func(format string, args ...any) { problems = append(problems, fmt.Sprintf(format, args...)) }
	if p.Secret != r.hidden {
		complain("secret is %t, but the standard says %t", p.Secret, r.hidden)
	}
	if r.reference != "" && p.Reference != (r.reference == "strong") {
		complain("Spec.Reference is %t, but the standard says %s", p.Reference, r.reference)
	}
	// USP notifies by subscription alone, and lets an agent ignore any parameter's changes.
	if s.Protocol == datamodel.CWMP && !r.permits(p.Notify) {
		complain("its notification rule does not fit activeNotify=%q", r.activeNotify)
	}
	if p.Err == nil && !p.Secret {
		if err := r.allows(p.Value); err != nil {
			complain("has the value %q: %v", p.Value, err)
		} else if r.command && p.Value != p.Type.Zero() {
			complain("is a command, but reads as %q", p.Value)
		}
	}
	switch {
	case !p.Writable():
	case !r.writable:
		complain("is writable, but the standard says read-only")
	default:
		problems = append(problems, r.limitProblems(p.Spec)...)
	}
	return problems
}

// specProblems compares what a parameter or an argument is declared to hold.
func (r *parameterRule) specProblems(spec datamodel.Spec) (problems []string) {
	if spec.Type.String() != r.typeName() {
		return []string{fmt.Sprintf("has type %s, but the standard says %s", spec.Type, r.typeName())}
	}
	for _, value := range spec.Enum {
		if err := r.allows(value); err != nil {
			problems = append(problems, fmt.Sprintf("lists the value %q: %v", value, err))
		}
	}
	if limit := r.maxLength(); limit > 0 && spec.MaxLength > 0 && spec.MaxLength != limit {
		problems = append(problems, fmt.Sprintf("has a maximum length of %d, but the standard says %d", spec.MaxLength, limit))
	}
	return problems
}

// limitProblems tries the values that must be refused on a writable parameter or an input.
func (r *parameterRule) limitProblems(spec datamodel.Spec) (problems []string) {
	for _, value := range r.forbiddenValues(spec.Type) {
		if _, err := spec.Canonical(value); err == nil {
			problems = append(problems, fmt.Sprintf("accepts %.40q (%d characters), which the standard forbids", value, len(value)))
		}
	}
	return problems
}

func (r *parameterRule) permits(rule datamodel.NotifyRule) bool {
	switch r.activeNotify {
	case "forceEnabled":
		return rule == datamodel.NotifyAlwaysActive
	case "forceDefaultEnabled":
		return rule == datamodel.NotifyDefaultActive
	case "canDeny":
		return rule == datamodel.NotifyNormal || rule == datamodel.NotifyNeverActive
	}
	return rule == datamodel.NotifyNormal
}

// forbiddenValues are those just outside each limit. Trying them, rather than
// comparing declarations, also credits a limit that a Spec.Check enforces.
func (s *syntax) forbiddenValues(t datamodel.Type) []string {
	var values []string
	for _, r := range s.ranges {
		if r.min != nil {
			values = append(values, new(big.Int).Sub(r.min, big.NewInt(1)).String())
		}
		if r.max != nil {
			values = append(values, new(big.Int).Add(r.max, big.NewInt(1)).String())
		}
	}
	if limit := s.maxLength(); limit > 0 && t == datamodel.String {
		tooLong := strings.Repeat("a", limit+1)
		values = append(values, tooLong, "http://example.net/"+tooLong)
	} else if limit > 0 {
		values = append(values, strings.Repeat("AAAA", limit+1))
	}
	if len(s.choices)+len(s.patterns) > 0 {
		values = append(values, "no such choice")
	}
	values = slices.DeleteFunc(values, func(value string) bool { return s.allows(value) == nil })
	for _, c := range s.choices {
		if c.readOnly {
			values = append(values, c.value)
		}
	}
	return values
}
