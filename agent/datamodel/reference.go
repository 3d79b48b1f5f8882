package datamodel

import (
	"errors"
	"slices"
	"strings"
)

// Reference declares a read-only strong reference, or a list of them.
func (o *Object) Reference(name, value string) { o.Value(name, Spec{Reference: true}, value) }

// RefersTo takes a reference with or without its final dot, since servers send both.
func RefersTo(reference, row string) bool { return strings.TrimSuffix(reference, ".")+"." == row }

// writtenReference is how the operator wrote a reference, which is how it reads
// back in alias mode (TR-069 3.6.1).
type writtenReference struct {
	// Value has instance numbers. Once the parameter has another, As does not apply.
	Value string `json:"value"`
	As    string `json:"as"`
}

// canonical is Spec.Canonical, after the aliases in a reference have become numbers.
// So a reference stays with its row when that is renamed (TR-069 3.6.3).
func (m *Model) canonical(p *Param, text string) (string, error) {
	if !p.Reference || !Path(text).HasAlias() {
		return p.Canonical(text)
	}
	items := strings.Split(text, ",")
	for i, item := range items {
		var found bool
		if items[i], found = m.aliases.exact(strings.TrimSpace(item), nil); !found {
			return "", errors.New("it refers to an alias that no row has")
		}
	}
	return p.Canonical(strings.Join(items, ","))
}

// storeReferences takes a change for each request.
func (m *Model) storeReferences(saved *savedData, requests []Request, changes []Change, params map[string]*Param) {
	for i, change := range changes {
		switch {
		case !params[change.Path].Reference:
		case change.Value == "" || isSubscriber(m.caller) || m.protocol == USP:
			delete(saved.References, change.Path)
		default:
			put(&saved.References, change.Path, writtenReference{Value: change.Value, As: requests[i].Value})
		}
	}
}

// clearReferences takes the deleted rows out of the stored strong references that the
// transaction does not write itself (TR-106 3.2.3), whoever may see or write those.
func (t *Transaction) clearReferences() {
	if t.deleted == nil {
		return
	}
	gone := setOf(t.deleted)
	isGone := func(item string) bool { return gone.covers(strings.TrimSuffix(strings.TrimSpace(item), ".") + ".") }
	var suspects []string
	for path, value := range t.view.draft.Values {
		if t.params[path] == nil && strings.Contains(value, RootPath) && slices.ContainsFunc(strings.Split(value, ","), isGone) {
			suspects = append(suspects, path)
		}
	}
	if suspects == nil {
		return
	}
	t.view.As(Agent).For(0).Visit(t.ctx, suspects, Visitor{Param: func(p *Param) {
		if p.Reference && p.stored && (p.Writer == nil || p.Writer.Unavailable == nil) {
			left := slices.DeleteFunc(strings.Split(p.Value, ","), isGone)
			t.changes = append(t.changes, Change{p.Path, strings.TrimSpace(strings.Join(left, ","))})
			t.params[p.Path] = new(*p)
		}
	}})
}

// Value returns a parameter's value as it is to be shown.
func (n *Naming) Value(p *Param) string {
	if !n.byAlias || !p.Reference {
		return p.Value
	}
	items := strings.Split(p.Value, ",")
	var asWritten []string
	if written := n.data().References[p.Path]; written.Value == p.Value {
		asWritten = strings.Split(written.As, ",")
	}
	for i, item := range items {
		if item = strings.TrimSpace(item); !Path(item).IsRooted() {
			continue
		}
		wantsAlias := func(int) bool { return true }
		if len(asWritten) == len(items) {
			wantsAlias = aliasesOf(strings.TrimSpace(asWritten[i]))
		}
		// A comma in an alias would split the item.
		if shown := n.withAliases(item, 0, wantsAlias); !strings.Contains(shown, ",") {
			items[i] = shown
		}
	}
	shown := strings.Join(items, ",")
	if p.MaxLength > 0 && len(shown) > p.MaxLength {
		return p.Value
	}
	return shown
}

// aliasesOf returns a test of whether a path has an alias as its nth segment.
func aliasesOf(path string) func(n int) bool {
	var isAlias []bool
	for _, segment := range Path(path).Segments() {
		isAlias = append(isAlias, segment.IsAlias())
	}
	return func(n int) bool { return n < len(isAlias) && isAlias[n] }
}
