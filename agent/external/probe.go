package external

import (
	"context"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// maxPath is the length of a parameter name in TR-069 A.3.2.1.
const maxPath = 256

// probe is a walk that finds what the model would declare if some paths were
// already published, so that no second list of names is needed.
type probe struct {
	objects map[string][]uint32
	// specs has the parameters that were declared through the feed, and others the rest.
	specs  map[string]*datamodel.Spec
	others map[string]bool
	// survey is the prefix of a walk that asks what could exist. Every object
	// then does, and every table has a row.
	survey      string
	sawWritable bool
}

type probeKey struct{}

func probeOf(o *datamodel.Object) *probe {
	if o.NeedsValues() {
		return nil
	}
	p, _ := o.Context().Value(probeKey{}).(*probe)
	return p
}

func lookUp(ctx context.Context, model *datamodel.Model, paths []string) *probe {
	if paths == nil {
		return nil
	}
	var plain []string
	for _, path := range paths {
		if path != "" && len(path) <= maxPath && !strings.HasSuffix(path, ".") && !strings.Contains(path, "*") {
			plain = append(plain, path)
		}
	}
	p := newProbe("")
	p.walk(ctx, model, plain)
	return p
}

func newProbe(survey string) *probe {
	return &probe{objects: map[string][]uint32{}, specs: map[string]*datamodel.Spec{}, others: map[string]bool{}, survey: survey}
}

func (p *probe) walk(ctx context.Context, model *datamodel.Model, paths []string) {
	for _, path := range paths {
		addObjects(p.objects, path)
	}
	// Describe names only the first path that it lacks; the probe knows them all.
	_ = model.Describe(context.WithValue(ctx, probeKey{}, p), paths, func(param *datamodel.Param) {
		p.others[param.Path] = true
	})
}

// CheckClaim returns an error if a claim on prefix could never get a write.
func (f *Feed) CheckClaim(ctx context.Context, model *datamodel.Model, prefix string) error {
	p := newProbe(prefix)
	if len(prefix) <= maxPath {
		p.walk(ctx, model, []string{prefix})
	}
	switch {
	case p.sawWritable:
		return nil
	case len(p.specs)+len(p.others) > 0:
		return &datamodel.Error{Path: prefix, Reason: datamodel.ReadOnly, Detail: "nothing here has writes that other software can take"}
	}
	return &datamodel.Error{Path: prefix, Reason: datamodel.UnknownPath, Detail: "no such parameter or object (an object's path ends in a dot)"}
}

// Children returns the names, without dots, of all that an object has or can
// come to have by publication.
func Children(ctx context.Context, model *datamodel.Model, object string) (map[string]bool, error) {
	p := newProbe(object)
	addObjects(p.objects, object)
	names, err := model.Names(context.WithValue(ctx, probeKey{}, p), object, true)
	children := make(map[string]bool, len(names))
	for path := range p.specs {
		names = append(names, datamodel.Name{Path: path})
	}
	for _, name := range names {
		children[strings.TrimSuffix(strings.TrimPrefix(name.Path, object), ".")] = true
	}
	return children, err
}

func (p *probe) refusal(path string) *datamodel.Error {
	if p.others[path] {
		return &datamodel.Error{Path: path, Reason: datamodel.ReadOnly, Detail: "the agent keeps this value itself, so it cannot be published"}
	}
	return &datamodel.Error{Path: path, Reason: datamodel.UnknownPath, Detail: "no such parameter"}
}
