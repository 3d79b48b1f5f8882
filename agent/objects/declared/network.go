package declared

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/trial"
)

// trialStepTimeout takes the place of ApplyTimeout between sessions, where no ACS waits.
// An undo that a busy flash could never finish in time would lose the box.
const trialStepTimeout = time.Minute

// step is the last argument of a write hook that has Steps.
type step string

const (
	checkStep  step = "check"
	saveStep   step = "save"
	applyStep  step = "apply"
	undoStep   step = "undo"
	forgetStep step = "forget"
)

// deferNetworkWrites hands the hooks that have Network to the trial service.
func (v *Vendor) deferNetworkWrites() {
	for _, a := range v.tree.appliers {
		if a.network {
			a.writer.Check = v.checkRestorable
			a.writer.DeferTo = a.path
			v.env.Trials.AddHook(a.path, undoneByOldValues(a.writer.Apply))
		}
	}
	for _, hook := range v.config.WriteHooks {
		switch {
		case hook.Steps:
			h := v.newSteppedHook(hook)
			v.env.External.Defer(hook.Path, h.check)
			v.env.Trials.AddHook(hook.Path, trial.Hook{Save: h.save, Apply: v.deferredApply(hook.at(applyStep)), Undo: h.undo, Forget: h.forget})
		case hook.Network:
			v.env.External.Defer(hook.Path, func(changes []datamodel.Change) datamodel.Rejection {
				return append(checkLines(changes), v.checkRestorable(changes)...)
			})
			v.env.Trials.AddHook(hook.Path, undoneByOldValues(v.deferredApply(hook)))
		}
	}
}

type applyFunc = func(context.Context, []datamodel.Change) error

func (v *Vendor) deferredApply(hook WriteHook) applyFunc {
	apply := v.hookApply(hook)
	return func(ctx context.Context, changes []datamodel.Change) error {
		return v.env.External.ApplyDeferred(ctx, changes, apply)
	}
}

func undoneByOldValues(apply applyFunc) trial.Hook {
	return trial.Hook{
		Apply: apply,
		Undo:  func(ctx context.Context, old []datamodel.Change) (string, error) { return "", apply(ctx, old) },
	}
}

// checkRestorable refuses a write that could not be undone by applying the old value.
func (v *Vendor) checkRestorable(changes []datamodel.Change) (rejection datamodel.Rejection) {
	for _, change := range changes {
		known := false
		err := v.env.Model.WithoutDeferred().Get(v.lifetime, []string{change.Path}, func(p *datamodel.Param) {
			_, known = v.env.Model.Restorable(p)
		})
		// A row that comes with the changes does not exist yet. Its old values are the defaults.
		if refusal, ok := errors.AsType[*datamodel.Error](err); ok && refusal.Reason == datamodel.UnknownPath {
			known = !v.env.Model.HasSecret(v.lifetime, change.Path)
		}
		if !known {
			const detail = "the old value is not known, so the box's hook could not undo the change"
			rejection = append(rejection, &datamodel.Error{Path: change.Path, Reason: datamodel.Unavailable, Detail: detail})
		}
	}
	return rejection
}

// checkLines refuses in the session what formatLines would refuse after it.
func checkLines(changes []datamodel.Change) (rejection datamodel.Rejection) {
	for _, change := range changes {
		if err := oneLine(change.Value); err != nil {
			rejection = append(rejection, &datamodel.Error{Path: change.Path, Reason: datamodel.BadValue, Detail: err.Error()})
		}
	}
	return rejection
}

// steppedHook is a write hook that has Steps.
type steppedHook struct {
	*Vendor
	hook WriteHook
	// appliers are for the steps that get no secret.
	appliers map[step]*applier
}

func (v *Vendor) newSteppedHook(hook WriteHook) *steppedHook {
	h := &steppedHook{Vendor: v, hook: hook, appliers: map[step]*applier{}}
	for _, s := range []step{checkStep, saveStep, undoStep, forgetStep} {
		h.appliers[s] = &applier{path: hook.Path, command: hook.at(s).Command, network: s != checkStep}
	}
	return h
}

// at returns the hook with a step as its last argument.
func (h WriteHook) at(s step) WriteHook {
	h.Command = append(slices.Clip(h.Command), string(s))
	return h
}

func (h *steppedHook) run(ctx context.Context, s step, lines []datamodel.Change) ([]byte, error) {
	input, err := formatLines(lines, "")
	if err != nil {
		return nil, err
	}
	return h.write(ctx, h.appliers[s], input, nil)
}

// check gives the command no secret, so that the ACS can be shown its complaint.
func (h *steppedHook) check(changes []datamodel.Change) datamodel.Rejection {
	if rejection := checkLines(changes); rejection != nil {
		return rejection
	}
	shown := slices.Clone(changes)
	for i, change := range shown {
		if h.env.Model.HasSecret(h.lifetime, change.Path) {
			shown[i].Value = ""
		}
	}
	if _, err := h.run(h.lifetime, checkStep, shown); err != nil {
		return datamodel.Rejection{{Path: changes[0].Path, Reason: datamodel.Unavailable, Detail: err.Error()}}
	}
	return nil
}

func (h *steppedHook) save(ctx context.Context) error {
	_, err := h.run(ctx, saveStep, nil)
	return err
}

// undo needs the old values only to replace those that are published.
func (h *steppedHook) undo(ctx context.Context, old []datamodel.Change) (remark string, err error) {
	err = h.env.External.ApplyDeferred(ctx, old, func(ctx context.Context, _ []datamodel.Change) error {
		output, err := h.run(ctx, undoStep, nil)
		remark, _, _ = strings.Cut(string(output), "\n")
		return err
	})
	return remark, err
}

func (h *steppedHook) forget(ctx context.Context) {
	_, _ = h.run(ctx, forgetStep, nil) // A failure is logged, and the next save replaces the copy.
}

// Validate checks a write hook's keys against each other.
func (h WriteHook) Validate() error {
	if h.Steps && !h.Network {
		return errors.New("steps needs network: true")
	}
	return nil
}
