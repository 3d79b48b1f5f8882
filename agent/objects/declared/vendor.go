// Package declared adds a port's parameters, tables, write hooks and events to the
// data model, as the configuration declares them. Their names may be a vendor's, an
// operator's or a standard's.
package declared

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/external"
	"github.com/stbagent/stbagent/agent/trial"
	"github.com/stbagent/stbagent/platform"
)

// Env is what the vendor's declarations act on.
type Env struct {
	Model    *datamodel.Model
	External *external.Values
	Trials   *trial.Service
	Runner   platform.Runner
	Log      *slog.Logger
	// OUI completes events that are given by name alone.
	OUI string
	// Aliases is set if the root data model has alias-based addressing.
	Aliases bool
	// IsReserved reports whether no declaration can replace a built-in parameter or
	// object, whose path has {i} for each row.
	IsReserved func(generic string) bool
}

// Vendor is a Config at work.
type Vendor struct {
	env    Env
	config Config
	tree   *tree
	// builtIn is the model without the vendor's parameters.
	builtIn *datamodel.Model

	// The work in the background ends with lifetime.
	lifetime context.Context
	stop     context.CancelFunc
	working  sync.WaitGroup
}

// Install checks config against the model, adds its parameters and claims its
// write hooks. Call it once every other Part is in the model, and before Start.
// Errors begin with the key, relative to the section.
func Install(ctx context.Context, config Config, env Env) (*Vendor, error) {
	config.Timeout = cmp.Or(config.Timeout, defaultTimeout)
	config.ApplyTimeout = cmp.Or(config.ApplyTimeout, defaultApplyTimeout)
	tree, err := config.compile()
	if err != nil {
		return nil, err
	}
	v := &Vendor{env: env, config: config, tree: tree, builtIn: env.Model.WithoutLaterParts()}
	v.lifetime, v.stop = context.WithCancel(context.Background())
	if len(config.Parameters) > 0 {
		if err := v.fit(ctx); err != nil {
			return nil, fmt.Errorf("parameters: %w", err)
		}
		for _, a := range tree.appliers {
			a.writer.Apply = func(ctx context.Context, changes []datamodel.Change) error { return v.apply(ctx, a, changes) }
		}
		env.Model.Add(v.declare)
	}
	// The tree has all that is needed of these.
	v.config.Parameters, v.config.Objects = nil, nil
	// No check is worth waiting for a command that hangs.
	model := env.Model.WithWait(datamodel.Wait{Length: datamodel.NoWait})
	if err := v.checkInformParameters(ctx, model); err != nil {
		return nil, err
	}
	for _, hook := range config.WriteHooks {
		// Only a warning, since the hardware may be absent on this box.
		if err := external.CheckClaim(ctx, model, hook.Path); err != nil {
			env.Log.Warn("vendor write hook has nothing to take", "error", err)
		}
	}
	if err := config.claimHooks(env.External, v.hookApply); err != nil {
		return nil, err
	}
	v.deferNetworkWrites()
	return v, nil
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
	if !slices.Contains(v.config.EventCodes(v.env.OUI), code) {
		return "", fmt.Errorf("%q is not among vendor.events", code)
	}
	return code, nil
}

// EventCodes returns the full codes of Events.
func (c *Config) EventCodes(oui string) (codes []string) {
	for _, listed := range c.Events {
		if code, err := eventCode(listed, oui); err == nil {
			codes = append(codes, code)
		}
	}
	return codes
}

// Start applies the writes that a crash cut short, and then those that are marked
// apply_at_start. Call it before the first session. What takes longer than a
// moment goes on in the background.
func (v *Vendor) Start() {
	applied := make(chan struct{})
	v.working.Go(func() {
		err := errors.Join(v.env.Model.Replay(v.lifetime), v.restore(v.lifetime))
		if err != nil {
			v.env.Log.Warn("cannot apply a stored setting", "error", err)
		}
		close(applied)
		v.readInformSources()
	})
	select {
	case <-applied:
	case <-time.After(briefWait):
	}
}

// readInformSources gives slow sources a head start on the first Inform.
func (v *Vendor) readInformSources() {
	paths := slices.DeleteFunc(slices.Clone(v.config.InformParameters), func(path string) bool { return !v.isSourced(path) })
	if len(paths) > 0 {
		// A source that fails is logged as it is read.
		_ = v.env.Model.WithWait(datamodel.Wait{Length: datamodel.BriefWait}).Get(v.lifetime, paths, func(*datamodel.Param) {})
	}
}

func (v *Vendor) isSourced(path string) bool {
	n := v.tree.nodeOf(path)
	return n != nil && n.kind == sourced
}

// Close ends the commands that run in the background.
func (v *Vendor) Close() {
	v.stop()
	v.working.Wait()
}

// restore repeats the stored writes that are marked apply_at_start. A failure
// stops no other write.
func (v *Vendor) restore(ctx context.Context) error {
	var failures error
	for _, a := range v.tree.appliers {
		if !a.atStart {
			continue
		}
		var settings []string
		err := v.env.Model.Describe(ctx, []string{a.path}, func(p *datamodel.Param) {
			if n := v.tree.nodeOf(p.Path); n != nil && n.kind == stored && n.applier == a {
				settings = append(settings, p.Path)
			}
		})
		failures = errors.Join(failures, err, v.env.Model.Reapply(ctx, settings))
	}
	return failures
}
