package schedule

import (
	"time"

	"github.com/stbagent/stbagent/jitter"
	"github.com/stbagent/stbagent/platform"
)

// Rhythm is how often something recurs. The zero Rhythm never does.
type Rhythm struct {
	Interval time.Duration
	// Reference is the phase that the ACS chose. With the zero Time, or a clock
	// that is not set, the box uses a phase of its own.
	Reference time.Time
}

// Recurrence counts the slots of a Rhythm. It is not safe for concurrent use.
type Recurrence struct {
	// Identity and Purpose pick the box's own phase.
	Identity, Purpose string

	rhythm Rhythm
	// next is an uptime.
	next time.Duration
	// nextSlot and lastSlot are on the wall clock, and used with the ACS's phase only.
	nextSlot, lastSlot time.Time
}

// Advance returns how many slots have passed since the last call. Call it when
// Next comes, when the rhythm may have changed and when the clock has stepped.
func (r *Recurrence) Advance(rhythm Rhythm, clock platform.Clock) (passed int64) {
	if rhythm.Interval <= 0 {
		r.rhythm = Rhythm{}
		return 0
	}
	if !clock.ClockTrusted() {
		rhythm.Reference = time.Time{}
	}
	uptime, now := clock.Uptime(), clock.Now()
	changed := rhythm.Interval != r.rhythm.Interval || !rhythm.Reference.Equal(r.rhythm.Reference)
	r.rhythm = rhythm

	if rhythm.Reference.IsZero() {
		// The box's own phase runs on uptime, so a clock step that hits a whole
		// fleet moves nothing.
		if changed {
			own := jitter.OwnReference(r.Identity, r.Purpose, rhythm.Interval)
			r.next = uptime + jitter.UntilSlot(now, own, rhythm.Interval)
		} else if uptime >= r.next {
			passed = 1 + int64((uptime-r.next)/rhythm.Interval)
			r.next += time.Duration(passed) * rhythm.Interval
		}
		return passed
	}

	if changed {
		r.lastSlot = time.Time{}
	} else if !now.Before(r.nextSlot) {
		passed = 1 + int64(now.Sub(r.nextSlot)/rhythm.Interval)
	}
	r.nextSlot = now.Add(jitter.UntilSlot(now, rhythm.Reference, rhythm.Interval))
	if passed > 0 {
		r.lastSlot = r.nextSlot.Add(-rhythm.Interval)
	} else if r.nextSlot.Equal(r.lastSlot) {
		// A small step back must not repeat the slot just served.
		r.nextSlot = r.nextSlot.Add(rhythm.Interval)
	}
	r.next = uptime + r.nextSlot.Sub(now)
	return passed
}

// Next returns the uptime of the next slot, or Never.
func (r *Recurrence) Next() time.Duration {
	if r.rhythm.Interval <= 0 {
		return Never
	}
	return r.next
}
