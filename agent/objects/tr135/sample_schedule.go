package tr135

import (
	"time"

	"github.com/stbagent/stbagent/jitter"
	"github.com/stbagent/stbagent/platform"
)

// schedule says when sample intervals end. Its instants are uptimes, which do not step.
type schedule struct {
	interval time.Duration
	// reference is TimeReference, and zero for the Unknown Time.
	reference time.Time
	// bootTime is when the uptime was zero. It is the zero Time while the clock
	// is not trusted, which makes reported times relative (TR-106 3.2.1).
	bootTime time.Time
	// began is when sampling was enabled. start and end bound the current interval.
	began, start, end time.Duration
}

// smallestClockStep keeps the time between two readings from passing for a step.
const smallestClockStep = time.Second

func newSchedule(clock platform.Clock, interval time.Duration, reference time.Time) schedule {
	now := clock.Uptime()
	s := schedule{interval: interval, reference: reference, bootTime: bootTimeOf(clock), began: now, start: now}
	s.end = s.slotAfter(now, interval)
	return s
}

func bootTimeOf(clock platform.Clock) time.Time {
	if !clock.ClockTrusted() {
		return time.Time{}
	}
	return clock.Now().Add(-clock.Uptime())
}

// followClock moves the end of the current interval if the wall clock has stepped.
func (s *schedule) followClock(clock platform.Clock, now time.Duration) {
	if bootTime := bootTimeOf(clock); bootTime.Sub(s.bootTime).Abs() >= smallestClockStep {
		s.bootTime = bootTime
		s.end = s.slotAfter(now, s.interval)
	}
}

// slotAfter returns the next instant that lies a whole number of periods from the
// reference. Without one, or without absolute time, it counts from the beginning.
func (s *schedule) slotAfter(instant, period time.Duration) time.Duration {
	if s.reference.IsZero() || s.bootTime.IsZero() {
		return instant + period - (instant-s.began)%period
	}
	return instant + jitter.UntilSlot(s.bootTime.Add(instant), s.reference, period)
}

// next begins the following interval. After a long suspend it passes over those
// that would not be among the newest count.
func (s *schedule) next(now time.Duration, count int) {
	missed := int64((now - s.end) / s.interval)
	skipped := max(missed-int64(count), 0)
	s.start = s.end + time.Duration(skipped)*s.interval
	s.end = s.start + s.interval
}

// fetchHasEnded reports whether a fetch interval of so many samples ended between
// firstEnd and the start of the current interval, both included.
func (s *schedule) fetchHasEnded(firstEnd time.Duration, fetchSamples int64) bool {
	const longest = 200 * 365 * 24 * time.Hour // A Duration holds little more.
	if fetchSamples > int64(longest/s.interval) {
		return false
	}
	return s.slotAfter(firstEnd-1, time.Duration(fetchSamples)*s.interval) <= s.start
}
