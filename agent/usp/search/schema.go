package search

import (
	"context"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// Generic returns a path of the model, which may have wildcards, as the schema has it.
func Generic(path string) string {
	return strings.ReplaceAll(datamodel.Path(path).Generic(), anyRow, string(datamodel.AnyRow)+".")
}

// Pattern returns the path up to its first reference, with a wildcard for each expression.
func (p Path) Pattern() (pattern string, isWhole bool) {
	for _, step := range p.steps {
		pattern += step.lead
		if step.terms == nil {
			return pattern, false
		}
		pattern += anyRow
	}
	return pattern + p.tail, true
}

// MayCover reports whether the path could name exact, or an object above it, whatever
// the model holds. It reads nothing, so it spares most changes a call of Covers.
func (p Path) MayCover(exact string) bool {
	pattern, isWhole := p.Pattern()
	return !isWhole || datamodel.Path(pattern).Selects(exact)
}

// use is a name that a path needs the schema to have.
type use struct {
	generic string
	// term is set if the name is compared, and isFollowed if it holds a reference.
	term       *term
	isFollowed bool
}

// uses stops at the path's first reference, since only its value says where that leads.
func (p Path) uses() (uses []use) {
	pattern, isWhole := p.Pattern()
	uses = append(uses, use{generic: Generic(pattern), isFollowed: !isWhole})
	var row strings.Builder
	for _, step := range p.steps {
		if step.terms == nil {
			break
		}
		row.WriteString(step.lead + anyRow)
		for _, t := range step.terms {
			uses = append(uses, use{Generic(row.String() + t.operand.firstParam()), &t, t.operand.steps != nil})
		}
	}
	return uses
}

// check gives an error to each of the chosen paths that can match in no state of the model.
func check(ctx context.Context, model *datamodel.Model, paths []Path, chosen []int, results []Result) {
	uses := make([][]use, len(chosen))
	var names []string
	for n, i := range chosen {
		uses[n] = paths[i].uses()
		for _, u := range uses[n] {
			names = append(names, u.generic)
		}
	}
	nodes := model.Nodes(ctx, names...)
	for n, i := range chosen {
		for _, u := range uses[n] {
			if results[i].Err == nil {
				results[i].Err = u.check(nodes)
			}
		}
	}
}

func (u use) check(nodes map[string]datamodel.Node) *wire.Error {
	node, exists := nodes[u.generic]
	switch {
	case !exists:
		return notInSchema(u.generic)
	case u.isFollowed && node.Type != datamodel.String:
		return wire.Errorf(wire.InvalidPath, "%s is not a reference", u.generic)
	case u.term != nil && !u.isFollowed:
		if _, err := u.term.constantFor(node.Type); err != nil {
			return wire.Errorf(wire.InvalidPathSyntax, "%s: %v", u.generic, err)
		}
	}
	return nil
}

func notInSchema(generic string) *wire.Error {
	return wire.Errorf(wire.InvalidPath, "the data model has no %s", generic)
}

// Explain gives an error to each of the chosen results of Expand, under which nothing
// was found, unless its path is a valid search. missing is the code for a path that
// is in the schema, and zero if that is no error.
func Explain(ctx context.Context, model *datamodel.Model, paths []Path, chosen []int, results []Result, missing wire.Code) {
	if len(chosen) == 0 {
		return
	}
	generics := make([][]string, len(chosen))
	var names []string
	for n, i := range chosen {
		for _, path := range results[i].Paths {
			generics[n] = append(generics[n], Generic(path))
		}
		generics[n] = distinct(generics[n])
		names = append(names, generics[n]...)
	}
	nodes := model.Nodes(ctx, names...)
	for n, i := range chosen {
		// The references in a list may lead to objects of several kinds.
		isValid := generics[n] == nil
		for _, generic := range generics[n] {
			_, exists := nodes[generic]
			isValid = isValid || exists
		}
		switch {
		case !isValid:
			results[i].Err = notInSchema(generics[n][0])
		case !paths[i].IsSearch() && missing != 0:
			results[i].Err = wire.Errorf(missing, "%s does not exist", paths[i])
		}
	}
}
