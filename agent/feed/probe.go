package feed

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
	p := &probe{objects: map[string][]uint32{}, specs: map[string]*datamodel.Spec{}, others: map[string]bool{}}
	var plain []string
	for _, path := range paths {
		if path != "" && len(path) <= maxPath && !strings.HasSuffix(path, ".") && !strings.Contains(path, "*") {
			plain = append(plain, path)
			addObjects(p.objects, path)
		}
	}
	// Describe names only the first path that it lacks; refusal names each.
	_ = model.Describe(context.WithValue(ctx, probeKey{}, p), plain, func(param *datamodel.Param) {
		p.others[param.Path] = true
	})
	return p
}

func (p *probe) refusal(path string) *datamodel.Error {
	if p.others[path] {
		return &datamodel.Error{Path: path, Reason: datamodel.ReadOnly, Detail: "the agent keeps this value itself, so it cannot be published"}
	}
	return &datamodel.Error{Path: path, Reason: datamodel.UnknownPath, Detail: "no such parameter"}
}
