// Package sample reads chosen parameters from the data model and encodes them
// as TR-069 Annex N describes. Bulk data and MQTT status share it.
package sample

import (
	"context"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// Reference chooses parameters.
type Reference struct {
	// Path is as datamodel.Model.Get takes it.
	Path string
	// Name, if set, stands for Path in the report.
	Name string
	// Exclude takes the parameters out, whatever else chooses them.
	Exclude bool
}

// nameOf extends an alternative name with each wildcarded instance and then the
// rest of a partial path (TR-069 N.3.2.1).
func (r Reference) nameOf(param string) string {
	if r.Name == "" {
		return param
	}
	name := []string{r.Name}
	rest := datamodel.Path(param)
	for _, want := range datamodel.Path(r.Path).Segments() {
		var have datamodel.Segment
		have, rest, _ = rest.Cut()
		if want == datamodel.Wildcard {
			name = append(name, string(have))
		}
	}
	if rest != "" {
		name = append(name, string(rest))
	}
	return strings.Join(name, ".")
}

// Value is one parameter under the name that it has in a report.
type Value struct {
	Name, Text string
	Type       datamodel.Type
}

// Overhead is what a Value counts for besides its name and text.
const Overhead = 40

// Sample is what one collection found.
type Sample struct {
	// Values have distinct names, and are in the order of their references.
	Values []Value
	// Size is about the memory that they take, in bytes.
	Size int
	// Truncated is set if values were left out to keep within the limit.
	Truncated bool
}

// Collect reads up to limit bytes in one walk. It leaves out secrets and what
// is absent or unreadable, so one missing tuner does not cost the report.
func Collect(ctx context.Context, model *datamodel.Model, references []Reference, limit int) (s Sample) {
	var paths []string
	for _, r := range references {
		if !r.Exclude {
			paths = append(paths, r.Path)
		}
	}
	if len(paths) == 0 {
		return s
	}
	found := make([][]Value, len(references))
	taken := map[string]bool{}
	naming := model.Naming(ctx, paths, false)
	_ = naming.Get(ctx, paths, func(p *datamodel.Param) {
		for _, r := range references {
			if p.Secret || r.Exclude && naming.Selects(r.Path, p.Path) {
				return
			}
		}
		for i, r := range references {
			if !naming.Selects(r.Path, p.Path) {
				continue
			}
			name := r.nameOf(p.Path)
			switch size := len(name) + len(p.Value) + Overhead; {
			case taken[name]:
			case s.Size+size > limit:
				s.Truncated = true
			default:
				taken[name] = true
				s.Size += size
				found[i] = append(found[i], Value{name, p.Value, p.Type})
			}
		}
	})
	s.Values = slices.Concat(found...)
	return s
}
