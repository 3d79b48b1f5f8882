package cwmp

import (
	"time"

	"github.com/stbagent/stbagent/agent/cwmp/management"
)

// storedFallback is what the fall-back keeps over a reboot. A release that knows
// only Other and FailingSince may have run since it was written, and with
// acs.fallback_after at zero that release updates neither.
type storedFallback struct {
	// Other is the settings that last worked or, after a fall-back, the ones that did not.
	Other access `json:"other,omitzero"`
	// Worked says that Other is the settings that last worked.
	Worked bool `json:"worked,omitempty"`
	// FailingSince carries the wait over reboots. It is zero while the clock is unset.
	FailingSince time.Time `json:"failing_since,omitzero"`
	Trial        *trial    `json:"trial,omitempty"`
}

// trial lasts from a change of settings until a session completes.
type trial struct {
	// Failed is the uptime, over all boots, for which the settings have failed.
	Failed time.Duration `json:"failed_ns,omitempty"`
	// BootReported copies that of the events. If the two differ, the ACS has
	// accepted an Inform that this record knows nothing of.
	BootReported string `json:"boot_reported,omitempty"`
	// SwapTo is set during a swap, so that a power cut loses neither of the two settings.
	SwapTo access `json:"swap_to,omitzero"`
}

func (c *Client) newTrial() *trial { return &trial{BootReported: c.events.BootReported()} }

// recordWorking notes settings with which the ACS has managed the box, and
// forgets any older password. If they are being replaced, a trial begins.
func (c *Client) recordWorking(working access, replaced bool) {
	if c.config.ACS.FallbackAfter == 0 {
		return
	}
	record := storedFallback{Other: working, Worked: true}
	if replaced {
		record.Trial = c.newTrial()
	}
	c.logSaveError(c.fallback.Record(func(s *storedFallback) { *s = record }))
}

// beginTrial gives the settings that have just replaced before their full time to work.
func (c *Client) beginTrial(before access) {
	c.failing = nil
	fresh := c.newTrial()
	c.logSaveError(c.fallback.Record(func(s *storedFallback) {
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
	}))
}

func (c *Client) recordFailed(length time.Duration) {
	updated := c.newTrial()
	updated.Failed = length
	c.logSaveError(c.fallback.Record(func(s *storedFallback) {
		s.Trial = updated
		if s.FailingSince.IsZero() && c.deps.Box.ClockTrusted() {
			s.FailingSince = c.deps.Box.Now().UTC()
		}
	}))
}

// recordSwap notes that the box is about to leave current for the other settings.
func (c *Client) recordSwap(current access) {
	swap := c.newTrial()
	c.logSaveError(c.fallback.Record(func(s *storedFallback) {
		swap.SwapTo = s.Other
		s.Trial = swap
		s.FailingSince = time.Time{}
		if current.URL != "" {
			s.Other = current
			s.Worked = !s.Worked
		}
	}))
}

// resumeFallback brings the record up to date at a start.
func (c *Client) resumeFallback() {
	stored, current := c.fallback.Get(), accessOf(c.server.Current())
	registered := c.events.IsRegistered(c.registration(current.URL))
	switch {
	case c.config.ACS.FallbackAfter == 0:
		c.logSaveError(c.fallback.Record(func(s *storedFallback) { *s = storedFallback{} }))
	case stored.Trial != nil && stored.Trial.SwapTo.URL != "" && stored.Trial.BootReported == c.events.BootReported():
		c.restoreAccess(stored.Trial.SwapTo)
		c.beginTrial(current)
	case stored.Other == current, registered && c.mayHaveWorked(current):
		c.recordWorking(current, false)
	case stored.Other.URL != "" && stored.Trial == nil:
		fresh := c.newTrial()
		c.logSaveError(c.fallback.Record(func(s *storedFallback) {
			s.Worked = true
			s.Trial = fresh
		}))
	}
}

// mayHaveWorked reports whether the settings in force, whose URL has accepted an
// Inform, may have completed a session that the record does not show.
func (c *Client) mayHaveWorked(current access) bool {
	stored := c.fallback.Get()
	switch {
	case stored.Other.URL == "":
		return true
	case stored.Trial != nil:
		tried := stored.Trial.Failed > 0 || !stored.FailingSince.IsZero() || stored.Other.URL != current.URL
		lastSessionCompleted := c.events.RetryCount() == 0
		return tried && lastSessionCompleted || stored.Trial.BootReported != c.events.BootReported()
	case !stored.Worked || !stored.FailingSince.IsZero():
		return false // An earlier release has been keeping the record.
	}
	// The settings changed and no trial began. Unless the file has new
	// credentials, that was under a release that kept no record.
	_, usernameStored := c.model.Stored(management.UsernamePath)
	_, passwordStored := c.model.Stored(management.PasswordPath)
	newInFile := !usernameStored && current.Username != stored.Other.Username ||
		!passwordStored && current.Password != stored.Other.Password
	return !newInFile
}
