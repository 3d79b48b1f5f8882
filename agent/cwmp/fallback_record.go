package cwmp

import (
	"time"

	"github.com/stbagent/stbagent/agent/cwmp/management"
)

// storedFallback is what the fall-back keeps over a reboot. After a rollback, an
// older release may have run since it was written. That release knows only Other
// and FailingSince, and updates neither while acs.fallback_after is zero.
type storedFallback struct {
	// Other is the settings that last worked or, after a fall-back, the ones that did not.
	Other access `json:"other,omitzero"`
	// Worked says that Other is the settings that last worked.
	Worked bool `json:"worked,omitempty"`
	// FailingSince is the date of the trial's first failure with the clock set.
	FailingSince time.Time `json:"failing_since,omitzero"`
	Trial        *trial    `json:"trial,omitempty"`
}

// trial lasts from a change of settings until a session completes.
type trial struct {
	// Failed is the uptime, over all boots, for which the settings have failed.
	Failed time.Duration `json:"failed_ns,omitempty"`
	// BootReported is a copy of the event queue's. If the two differ, the ACS has
	// accepted an Inform that this record knows nothing of.
	BootReported string `json:"boot_reported,omitempty"`
	// SwapTo is set during a swap, so that a power cut loses neither of the two settings.
	SwapTo access `json:"swap_to,omitzero"`
}

func (f *fallback) record(change func(*storedFallback)) {
	f.logSaveError(f.saved.SaveBestEffort(change))
}

func (f *fallback) newTrial() *trial { return &trial{BootReported: f.events.BootReported()} }

// recordWorking notes settings with which the ACS has managed the box, and
// forgets any older password. If they are being replaced, a trial begins.
func (f *fallback) recordWorking(working access, replaced bool) {
	if f.after() == 0 {
		return
	}
	record := storedFallback{Other: working, Worked: true}
	if replaced {
		record.Trial = f.newTrial()
	}
	f.record(func(s *storedFallback) { *s = record })
}

// beginTrial starts the count afresh after a change. before is the access that was replaced.
func (f *fallback) beginTrial(before access) {
	f.failing = nil
	fresh := f.newTrial()
	f.record(func(s *storedFallback) {
		if s.Other.URL == "" {
			return
		}
		if !s.Worked && s.Trial != nil && s.Trial.SwapTo.URL == "" {
			// The box had fallen back, so the settings that it leaves are those that worked.
			s.Other = before
			s.Worked = true
		}
		s.FailingSince = time.Time{}
		s.Trial = fresh
	})
}

func (f *fallback) recordFailed(length time.Duration) {
	updated := f.newTrial()
	updated.Failed = length
	f.record(func(s *storedFallback) {
		s.Trial = updated
		if s.FailingSince.IsZero() && f.clock.ClockTrusted() {
			s.FailingSince = f.clock.Now().UTC()
		}
	})
}

// recordSwap notes that the box is about to leave current for the other settings.
func (f *fallback) recordSwap(current access) {
	swap := f.newTrial()
	f.record(func(s *storedFallback) {
		swap.SwapTo = s.Other
		s.Trial = swap
		s.FailingSince = time.Time{}
		if current.URL != "" {
			s.Other = current
			s.Worked = !s.Worked
		}
	})
}

// start brings the record up to date, and completes a swap that a power cut
// interrupted. registered says that the current URL has accepted BOOTSTRAP.
func (f *fallback) start(registered bool) {
	f.failing = nil
	stored := f.saved.Get()
	current := f.current()
	switch {
	case f.after() == 0:
		f.record(func(s *storedFallback) { *s = storedFallback{} })
	case stored.Trial != nil && stored.Trial.SwapTo.URL != "" && stored.Trial.BootReported == f.events.BootReported():
		f.restore(stored.Trial.SwapTo)
		f.beginTrial(current)
	case stored.Other == current, registered && f.mayHaveWorked(current):
		f.recordWorking(current, false)
	case stored.Other.URL != "" && stored.Trial == nil:
		fresh := f.newTrial()
		f.record(func(s *storedFallback) {
			s.Worked = true
			s.Trial = fresh
		})
	}
}

// mayHaveWorked reports whether the settings in force, whose URL has accepted an
// Inform, may have completed a session that the record does not show.
func (f *fallback) mayHaveWorked(current access) bool {
	stored := f.saved.Get()
	switch {
	case stored.Other.URL == "":
		return true
	case stored.Trial != nil:
		tried := stored.Trial.Failed > 0 || !stored.FailingSince.IsZero() || stored.Other.URL != current.URL
		lastSessionCompleted := f.events.RetryCount() == 0
		return tried && lastSessionCompleted || stored.Trial.BootReported != f.events.BootReported()
	case !stored.Worked || !stored.FailingSince.IsZero():
		return false // An earlier release has been keeping the record.
	}
	// The settings changed and no trial began. Unless the file has new
	// credentials, that was under a release that kept no record.
	_, usernameStored := f.server.Model.Stored(management.UsernamePath)
	_, passwordStored := f.server.Model.Stored(management.PasswordPath)
	newInFile := !usernameStored && current.Username != stored.Other.Username ||
		!passwordStored && current.Password != stored.Other.Password
	return !newInFile
}
