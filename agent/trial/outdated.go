package trial

import (
	"context"
	"maps"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// lastSeen says when this service last had a change in hand. A release without
// trials leaves it as it is, but goes on reporting boots to the ACS.
type lastSeen struct {
	Boot string `json:"boot"`
	// ReportedBoot is the last boot that had been reported by then.
	ReportedBoot string `json:"reported_boot,omitempty"`
}

// noteBoot updates LastSeen, once in each boot that has a change waiting or on trial.
func (s *Service) noteBoot() {
	saved := s.saved.Get()
	var seen lastSeen
	if saved.Trial != nil || len(s.deps.Model.Deferred()) > 0 {
		seen = lastSeen{Boot: s.deps.BootID, ReportedBoot: s.deps.ReportedBoot()}
	}
	if seen.Boot != saved.LastSeen.Boot {
		s.record(func(saved *record) { saved.LastSeen = seen })
	}
}

// noteWrite sees a change before it is acknowledged, since the box may roll back at any moment after that.
func (s *Service) noteWrite(update datamodel.Update) {
	if update.Kind == datamodel.ValuesSet {
		s.noteBoot()
	}
}

// dropOutdated gives up what was in hand when the box rolled back to a release
// without trials, perhaps months ago. That release has reached the ACS with the
// settings in force, and both the change and its way back may be wrong by now.
func (s *Service) dropOutdated(ctx context.Context) {
	saved, reported := s.saved.Get(), s.deps.ReportedBoot()
	if seen := saved.LastSeen; seen.Boot == "" || reported == seen.Boot || reported == seen.ReportedBoot {
		return
	}
	dropped := &trial{Phase: refusing, Writes: map[string]datamodel.DeferredWrite{}}
	dropped.Reason = "an older release has run since, so the settings in force were left as they are"
	outcome := undone
	if saved.Trial != nil {
		outcome = undoFailed
		maps.Copy(dropped.Writes, saved.Trial.Writes)
	}
	maps.Copy(dropped.Writes, s.deps.Model.Deferred())
	if len(dropped.Writes) > 0 {
		s.record(func(saved *record) { saved.Trial = dropped })
		s.end(ctx, outcome, dropped.Reason)
	}
}
