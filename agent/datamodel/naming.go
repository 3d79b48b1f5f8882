package datamodel

import (
	"context"
	"slices"
	"strings"
)

// Naming is a view that serves one request, and says how the reply names rows
// (TR-069 3.6.1). It is not safe for concurrent use.
type Naming struct {
	*Model
	byAlias bool
	// requested is nil if every name stays as it is.
	requested *selector
}

// Naming returns the view for a request of paths. A row is named as its path
// names it. byAlias says how the others are named, and the rows in references.
func (m *Model) Naming(ctx context.Context, paths []string, byAlias bool) *Naming {
	n := &Naming{Model: m.forRequest(ctx), byAlias: byAlias}
	if byAlias || slices.ContainsFunc(paths, func(path string) bool { return Path(path).HasAlias() }) {
		n.requested = &selector{below: paths}
	}
	return n
}

// Get is Model.Get. The aliases that it meets need not be read again.
func (n *Naming) Get(ctx context.Context, paths []string, visit func(*Param)) error {
	return n.Model.Get(ctx, paths, func(p *Param) {
		if n.byAlias {
			n.aliases.note(p)
		}
		visit(p)
	})
}

// Rename gives a reply's entries the names that they are to have. name points to
// an entry's exact path. What was asked for under several names is listed under each.
func Rename[T any](n *Naming, entries []T, name func(*T) *string) []T {
	if n.requested == nil {
		return entries
	}
	var names []string
	for i := range len(entries) {
		names = n.appendNames(names[:0], n.requested, *name(&entries[i]), 0, "")
		for j, shown := range names {
			entry := &entries[i]
			if j > 0 {
				entries = append(entries, *entry)
				entry = &entries[len(entries)-1]
			}
			*name(entry) = shown
		}
	}
	return entries
}

// appendNames adds the names under which s selects exact. s stands for the first
// at bytes of exact, which are shown as prefix.
func (n *Naming) appendNames(names []string, s *selector, exact string, at int, prefix string) []string {
	add := func(name string) {
		// With long aliases a name can outgrow what a message may hold.
		if len(name) > MaxPathLength {
			name = exact
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	s.unfold()
	if s.wantSubtree {
		add(prefix + n.withAliases(exact, at, func(int) bool { return n.byAlias }))
	}
	segment, rest, isObject := Path(exact[at:]).Cut()
	if !isObject {
		if leaf := s.children[segment]; leaf != nil && leaf.wantLeaf {
			add(prefix + string(segment))
		}
		return names
	}
	end := len(exact) - len(rest)
	descend := func(asked, shown Segment) {
		if child := s.children[asked]; child != nil {
			names = n.appendNames(names, child, exact, end, prefix+string(shown)+".")
		}
	}
	descend(segment, segment)
	if !segment.IsRow() {
		return names
	}
	unnamed := segment
	if s.hasAlias || n.byAlias && s.children[Wildcard] != nil {
		if alias, ok := n.aliases.segmentOf(exact[:end]); ok {
			descend(alias, alias)
			if n.byAlias {
				unnamed = alias
			}
		}
	}
	descend(Wildcard, unnamed)
	return names
}

// withAliases returns what follows the first at bytes of exact. Each row that has
// an alias is named by it, if wanted says so of its segment's position there.
func (n *Naming) withAliases(exact string, at int, wanted func(position int) bool) string {
	var shown strings.Builder
	position := 0
	for rest := Path(exact[at:]); rest != ""; position++ {
		start := len(exact) - len(rest)
		segment, next, isObject := rest.Cut()
		if segment.IsRow() && wanted(position) {
			if alias, ok := n.aliases.segmentOf(exact[:start+len(segment)] + "."); ok {
				segment = alias
			}
		}
		shown.WriteString(string(segment))
		if isObject {
			shown.WriteByte('.')
		}
		rest = next
	}
	return shown.String()
}

// Selects is Path.Selects for a path that may have aliases.
func (n *Naming) Selects(path, exact string) bool {
	if !Path(path).HasAlias() {
		return Path(path).Selects(exact)
	}
	return Path(path).Selects(n.withAliases(exact, 0, aliasesOf(path)))
}
