package external

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// AllowUndeclared lets the box's software publish names that no Part of model declares.
// They are strings, and take writes while they are claimed. Call it once every
// other Part is in the model, and before the model is in use.
func (v *Values) AllowUndeclared(model *datamodel.Model, log *slog.Logger) {
	v.declared = model.WithoutLaterParts()
	v.log = log
	model.Add(v.declareUndeclared)
}

// undeclaredSpec keeps what is plainly a password from being read back.
func undeclaredSpec(name string) datamodel.Spec {
	hasEnding := func(ending string) bool { return strings.HasSuffix(strings.ToLower(name), ending) }
	return datamodel.Spec{Secret: slices.ContainsFunc([]string{"password", "passphrase", "presharedkey", "secret"}, hasEnding)}
}

// undeclaredName is a name that can be published without a declaration.
type undeclaredName struct {
	// segments start below the root. The first declaredDepth of them are declared objects.
	segments      []string
	declaredDepth int
}

// mayBeMisspelt is true of a name that looks like a standard one, in an object that the agent serves.
func (n *undeclaredName) mayBeMisspelt() bool {
	for _, segment := range n.segments[n.declaredDepth:] {
		if strings.HasPrefix(segment, "X_") {
			return false
		}
	}
	return n.declaredDepth > 0 || len(n.segments) == 1
}

// nameChecker judges the undeclared names of one request. It asks for the schema once.
type nameChecker struct {
	// declared is nil if no undeclared name is allowed.
	declared *datamodel.Model
	// kinds is by generic path.
	kinds map[string]datamodel.Kind
}

var errNeedsDeclaration = errors.New("if the name is right, declare it under vendor.parameters, with published: true")

func (v *Values) newNameChecker(ctx context.Context, paths []string) nameChecker {
	c := nameChecker{declared: v.declared, kinds: map[string]datamodel.Kind{}}
	var topLevel []string
	for _, path := range paths {
		if segments, err := datamodel.SplitName(path); err == nil {
			top := datamodel.RootPath + segments[0]
			topLevel = append(topLevel, top, top+".", top+datamodel.CountSuffix)
		}
	}
	if c.declared == nil || topLevel == nil {
		return c
	}
	nodes, _ := c.declared.Schema(ctx, topLevel...) // Most of these are not declared.
	for _, node := range nodes {
		c.kinds[node.Path] = node.Kind
	}
	return c
}

// check returns an error unless path fits beside what is declared.
func (c nameChecker) check(path string) (*undeclaredName, error) {
	segments, err := datamodel.SplitName(path)
	switch {
	case err != nil:
		return nil, err
	case !datamodel.Path(path).IsExact():
		return nil, errors.New("expected a number for each row")
	case c.declared == nil:
		return nil, errNeedsDeclaration
	}
	name := &undeclaredName{segments: segments}
	object := datamodel.RootPath
	for _, segment := range segments {
		child := datamodel.Path(object + segment + ".").Generic()
		if _, isDeclared := c.kinds[child]; !isDeclared {
			break
		}
		object = child
		name.declaredDepth++
	}
	rest := segments[name.declaredDepth:]
	if len(rest) == 0 {
		return nil, errors.New("this is an object")
	}
	isTable := len(rest) > 1 && datamodel.Segment(rest[1]).IsRow()
	switch {
	case c.kinds[object] == datamodel.TableKind || datamodel.Segment(rest[0]).IsRow():
		return nil, fmt.Errorf("%s: expected a row's number after a table, and only there", object)
	case c.kinds[object+rest[0]] == datamodel.ParamKind && len(rest) == 1:
		return nil, errors.New("this box lacks its row")
	case c.kinds[object+rest[0]] == datamodel.ParamKind:
		return nil, fmt.Errorf("%s is a parameter already", object+rest[0])
	case isTable && c.kinds[object+rest[0]+datamodel.CountSuffix] == datamodel.ParamKind:
		return nil, fmt.Errorf("%s is a parameter already", object+rest[0]+datamodel.CountSuffix)
	case name.mayBeMisspelt() && (len(segments) == 1 || segments[0] == "Services" && name.declaredDepth > 1):
		// A player types hundreds of a service's names, and the standards have hardly any parameter in the root.
		return nil, errNeedsDeclaration
	}
	return name, nil
}

// warnOfSpelling logs one line for all the doubtful names of a publication.
func (v *Values) warnOfSpelling(doubtful []string) {
	if doubtful != nil {
		v.log.Warn("a published name has no X_ part and lies in an object that the agent serves; check its spelling",
			"parameter", doubtful[0], "more", len(doubtful)-1)
	}
}
