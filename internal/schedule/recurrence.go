package schedule

import (
	"time"

	"github.com/stbagent/stbagent/jitter"
	"github.com/stbagent/stbagent/platform"
)

// Period is how often something recurs. The zero Period never does.
type Period struct {
	Interval time.Duration
	// Reference is the phase that the ACS chose. With the zero Time, or a clock
	// that is not set, the box uses a phase of its own.
	Reference time.Time
}

// Recurrence counts the slots of a Period. It is not safe for concurrent use.
type Recurrence struct {
	// Identity and Purpose pick the box's own phase.
	Identity, Purpose string

	period Period
	// next is an uptime.
	next time.Duration
	// nextSlot and lastSlot are on the wall clock, and used with the ACS's phase only.
	nextSlot, lastSlot time.Time
}

// Advance returns how many slots have passed since the last call. Call it when
// Next comes, when the period may have changed and when the clock has stepped.
func (r *Recurrence) Advance(period Period, clock platform.Clock) (passed int64) {
	if period.Interval <= 0 {
		r.period = Period{}
		return 0
	}
	if !clock.ClockTrusted() {
		period.Reference = time.Time{}
	}
	uptime := clock.Uptime()
	now := clock.Now()
	changed := period.Interval != r.period.Interval || !period.Reference.Equal(r.period.Reference)
	r.period = period

	if period.Reference.IsZero() {
		// The box's own phase runs on uptime, so a clock step that hits a whole
		// fleet moves nothing.
		if changed {
			own := jitter.OwnReference(r.Identity, r.Purpose, period.Interval)
			r.next = uptime + jitter.UntilSlot(now, own, period.Interval)
		} else if uptime >= r.next {
			passed = 1 + int64((uptime-r.next)/period.Interval)
			r.next += time.Duration(passed) * period.Interval
		}
		return passed
	}

	if changed {
		r.lastSlot = time.Time{}
	} else if !now.Before(r.nextSlot) {
		passed = 1 + int64(now.Sub(r.nextSlot)/period.Interval)
	}
	r.nextSlot = now.Add(jitter.UntilSlot(now, period.Reference, period.Interval))
	if passed > 0 {
		r.lastSlot = r.nextSlot.Add(-period.Interval)
	} else if r.nextSlot.Equal(r.lastSlot) {
		// A small step back must not repeat the slot just served.
		r.nextSlot = r.nextSlot.Add(period.Interval)
	}
	r.next = uptime + r.nextSlot.Sub(now)
	return passed
}

// Next returns the uptime of the next slot, or Never.
func (r *Recurrence) Next() time.Duration {
	if r.period.Interval <= 0 {
		return Never
	}
	return r.next
}
