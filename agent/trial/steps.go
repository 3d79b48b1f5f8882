package trial

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// maxReason bounds, in bytes, the text that hooks and servers add to the state and to an Inform.
const maxReason = 1024

// begin starts a trial of all that is deferred. Nothing is applied until the way
// back is on flash.
func (s *Service) begin(ctx context.Context) error {
	s.progress = progress{}
	next := &trial{Phase: trying, Writes: maps.Clone(s.deps.Model.Deferred())}
	next.Old = s.readOld(ctx, next.paths())
	err := s.save(ctx, next)
	if err == nil {
		err = s.saved.Commit(func(saved *record) error {
			saved.Trial = next
			return nil
		})
	}
	if err == nil {
		return s.apply(ctx)
	}
	if ctx.Err() == nil {
		next.Phase = refusing
		next.Reason = "it was not applied: " + err.Error()
		s.record(func(saved *record) { saved.Trial = next })
	}
	return err
}

func (s *Service) readOld(ctx context.Context, paths []string) map[string]string {
	old := map[string]string{}
	for _, path := range paths {
		// A value that cannot be read is left out, and save sees whether it is needed.
		_ = s.deps.Model.WithoutDeferred().Get(ctx, []string{path}, func(p *datamodel.Param) {
			if value, known := s.deps.Model.Restorable(p); known {
				old[path] = value
			}
		})
	}
	return old
}

// save makes sure that every hook can undo its part.
func (s *Service) save(ctx context.Context, t *trial) error {
	for _, name := range t.hookNames() {
		hook, exists := s.hooks[name]
		changes, old := t.changesOf(name)
		switch {
		case !exists:
			return missingHook(name)
		case hook.Save != nil:
			if err := hook.Save(ctx); err != nil {
				return err
			}
		case len(old) < len(changes):
			return fmt.Errorf("an old value of %s is not known", name)
		}
	}
	return nil
}

func missingHook(name string) error { return fmt.Errorf("the configuration has no hook for %s", name) }

// apply runs again at each start during a trial. The last run may have been cut
// short, or a reboot may have lost its effect.
func (s *Service) apply(ctx context.Context) error {
	current := s.saved.Get().Trial
	s.deps.Log.Info("applying a network change", "parameters", strings.Join(current.paths(), ","))
	for _, name := range current.hookNames() {
		err := missingHook(name)
		if hook, exists := s.hooks[name]; exists {
			changes, _ := current.changesOf(name)
			err = hook.Apply(ctx, changes)
		}
		if err == nil {
			continue
		}
		if ctx.Err() == nil {
			s.enter(undoing, "the hook failed: "+err.Error())
		}
		return err
	}
	// Whoever is at the box can repair it, and may be joining a network while the ACS is down.
	if current.isLocal() {
		s.enter(keeping, "")
		return nil
	}
	s.isApplied = true
	s.settledAt = s.deps.Clock.Uptime() + settleTime
	s.nextCall = s.settledAt
	s.deadline = s.settledAt
	if current.Restarts <= maxRestarts {
		s.deadline += s.deps.Timeout
	}
	return nil
}

// undo asks every hook, whichever of them fails.
func (s *Service) undo(ctx context.Context, current *trial) {
	reasons := []string{current.Reason}
	var failures error
	for _, name := range slices.Backward(current.hookNames()) {
		hook, exists := s.hooks[name]
		if !exists {
			failures = errors.Join(failures, missingHook(name))
			continue
		}
		_, old := current.changesOf(name)
		remark, err := hook.Undo(ctx, old)
		failures = errors.Join(failures, err)
		if remark != "" {
			reasons = append(reasons, remark)
		}
	}
	if failures == nil {
		s.end(ctx, undone, strings.Join(reasons, "; "))
		return
	}
	s.deps.Log.Error("cannot undo a network change", "error", failures)
	isFirstFailure := s.undoErr == nil
	s.undoErr = failures
	s.nextUndo = s.deps.Clock.Uptime() + undoInterval
	if isFirstFailure {
		s.firstUndoFailure = s.deps.Clock.Uptime()
		s.deps.Call()
	}
}

// end closes the trial. The record goes last, so that a crash repeats the rest.
func (s *Service) end(ctx context.Context, outcome status, reason string) {
	ended := s.saved.Get().Trial
	reason = strings.ToValidUTF8(reason[:min(len(reason), maxReason)], "")
	if err := s.deps.Model.Settle(ended.Writes, outcome == applied); err != nil {
		s.deps.Log.Warn("cannot store the outcome of a network change", "error", err)
	}
	paths := strings.Join(ended.paths(), ",")
	if outcome == applied {
		s.deps.Log.Info("network change kept", "parameters", paths)
	} else {
		s.deps.Log.Warn("network change given up", "status", outcome, "parameters", paths, "reason", reason)
		s.deps.ReportUndone()
	}
	s.record(func(saved *record) {
		saved.Trial = nil
		if len(s.deps.Model.Deferred()) == 0 {
			saved.LastSeen = lastSeen{}
		}
		saved.Outcome = outcome
		if outcome != applied {
			saved.UndoneCount++
			saved.UndonePaths = ended.paths()
			saved.UndoneReason = reason
		}
	})
	s.progress = progress{}
	if outcome == undone {
		s.reportWait = settleTime
		s.nextReport = s.deps.Clock.Uptime() + s.reportWait
	}
	for _, name := range ended.hookNames() {
		if forget := s.hooks[name].Forget; forget != nil {
			forget(ctx)
		}
	}
}
