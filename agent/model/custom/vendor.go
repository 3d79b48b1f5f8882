// Package custom adds a vendor's own parameters, tables, write hooks and events
// to the data model, as the configuration declares them.
package custom

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/feed"
	"github.com/stbagent/stbagent/platform"
)

// Env is what the vendor's declarations act on.
type Env struct {
	Model  *datamodel.Model
	Feed   *feed.Feed
	Runner platform.Runner
	Log    *slog.Logger
	// OUI completes events that are given by name alone.
	OUI string
}

// Vendor is a Config at work.
type Vendor struct {
	env    Env
	config Config
	tree   *tree
}

// Install checks config against the model, adds its parameters and claims its
// write hooks. Call it once every other Part is in the model, and before Replay.
// Errors begin with the key, relative to the section.
func Install(ctx context.Context, config Config, env Env) (*Vendor, error) {
	config.Timeout = cmp.Or(config.Timeout, defaultTimeout)
	config.ApplyTimeout = cmp.Or(config.ApplyTimeout, defaultApplyTimeout)
	tree, err := config.compile()
	if err != nil {
		return nil, err
	}
	v := &Vendor{env: env, config: config, tree: tree}
	if len(config.Parameters) > 0 {
		if err := v.checkFit(ctx, tree.root, datamodel.RootPath, false); err != nil {
			return nil, fmt.Errorf("parameters: %w", err)
		}
		for _, a := range tree.appliers {
			a.writer.Apply = func(ctx context.Context, changes []datamodel.Change) error { return v.apply(ctx, a, changes) }
		}
		env.Model.Add(v.declare)
	}
	// The tree has all that is needed of these.
	v.config.Parameters, v.config.Objects = nil, nil
	if err := v.checkInformParameters(ctx); err != nil {
		return nil, err
	}
	for _, hook := range config.WriteHooks {
		// Only a warning, since the hardware may be absent on this box.
		if err := env.Feed.CheckClaim(ctx, env.Model, hook.Path); err != nil {
			env.Log.Warn("vendor write hook has nothing to take", "error", err)
		}
	}
	return v, config.claimHooks(env.Feed, v.hookApply)
}

// checkFit holds the names below a standard object against the built-in tree.
// What is in a row may be absent on this box, which must not stop its agent.
func (v *Vendor) checkFit(ctx context.Context, n *node, path string, inRow bool) error {
	builtIn, err := feed.Children(ctx, v.env.Model, path)
	if err != nil && inRow {
		v.env.Log.Warn("vendor parameters are declared in an object that this box lacks", "object", path)
		return nil
	}
	if err != nil {
		return fmt.Errorf("%s is not an object of this agent; only names with X_ can be added", path)
	}
	for name := range builtIn {
		if isRow(name) != n.kind.isTable() {
			return fmt.Errorf("%s: expected a row's number after a table, and only there", path)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(n.byName)) {
		if child := n.byName[name]; child.standard {
			if err := v.checkFit(ctx, child, path+name+".", inRow || n.kind.isTable()); err != nil {
				return err
			}
		} else if builtIn[name] {
			return fmt.Errorf("%s%s is built in already", path, name)
		}
	}
	return nil
}

func (v *Vendor) checkInformParameters(ctx context.Context) error {
	children := map[string]map[string]bool{}
	for i, path := range v.config.InformParameters {
		cut := strings.LastIndexByte(path, '.') + 1
		parent, name := path[:cut], path[cut:]
		if children[parent] == nil {
			// A parent that is missing has no children, which is reported below.
			children[parent], _ = feed.Children(ctx, v.env.Model, parent)
		}
		switch {
		case children[parent][name]:
			if _, err := feed.Children(ctx, v.env.Model, path+"."); err == nil {
				return fmt.Errorf("inform_parameters[%d]: %s is an object; expected one parameter", i, path)
			}
		case slices.ContainsFunc(strings.Split(parent, "."), isRow):
			v.env.Log.Warn("Inform parameter does not exist at present", "parameter", path)
		default:
			return fmt.Errorf("inform_parameters[%d]: %s: no such parameter", i, path)
		}
	}
	return nil
}

// InformParameters lists what every Inform carries besides the standard's own.
// Leave out any that cannot be read at the time.
func (v *Vendor) InformParameters() []string { return v.config.InformParameters }

// EventCode checks an event that the box's software raises, and returns its
// full code.
func (v *Vendor) EventCode(text string) (string, error) {
	code, err := eventCode(text, v.env.OUI)
	if err != nil || len(v.config.Events) == 0 {
		return code, err
	}
	for _, listed := range v.config.Events {
		if full, _ := eventCode(listed, v.env.OUI); full == code {
			return code, nil
		}
	}
	return "", fmt.Errorf("%q is not among vendor.events", code)
}

// Restore repeats the stored writes that are marked apply_at_start. Call it
// after Replay and before the first session. A failure stops no other write.
func (v *Vendor) Restore(ctx context.Context) error {
	var paths []string
	for _, a := range v.tree.appliers {
		if a.atStart {
			paths = append(paths, a.path)
		}
	}
	if paths == nil {
		return nil
	}
	due := map[*applier][]datamodel.Change{}
	failures := v.env.Model.Describe(ctx, paths, func(p *datamodel.Param) {
		n := v.tree.root.find(strings.TrimPrefix(p.Path, datamodel.RootPath), nil)
		if value, isSet := v.env.Model.Stored(p.Path); isSet && n != nil && n.kind == stored {
			due[n.applier] = append(due[n.applier], datamodel.Change{Path: p.Path, Value: value})
		}
	})
	for _, a := range v.tree.appliers {
		if a.atStart && due[a] != nil {
			failures = errors.Join(failures, v.apply(ctx, a, due[a]))
		}
	}
	return failures
}
