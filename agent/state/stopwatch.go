package state

import (
	"time"

	"github.com/stbagent/stbagent/platform"
)

const (
	// clockSlack is the drift of the wall clock that is not worth a flash write.
	clockSlack = time.Minute
	// checkpointInterval is how often a reading is worth saving while the clock is unset.
	checkpointInterval = time.Hour
)

// Stopwatch measures time over reboots, and can be stored in a section. Within a
// boot it follows the uptime, which cannot step. The time for which the box was
// switched off comes from the wall clock, and is left out if that is never set.
type Stopwatch struct {
	// Elapsed was the reading at Uptime in the boot with the id Boot.
	Elapsed time.Duration `json:"elapsed"`
	Uptime  time.Duration `json:"uptime"`
	Boot    string        `json:"boot"`
	// Origin is the date of the reading zero. It is unset until the clock is trusted.
	Origin time.Time `json:"origin,omitzero"`
	// Behind says that Elapsed lacks time which only Origin can supply.
	Behind bool `json:"behind,omitempty"`
}

// StartStopwatch returns a Stopwatch that reads zero now.
func StartStopwatch(bootID string, clock platform.Clock) Stopwatch {
	return Stopwatch{Uptime: clock.Uptime(), Boot: bootID}.Synced(clock)
}

// Read returns the elapsed time. Unless IsCertain, that is a lower bound.
func (s Stopwatch) Read(clock platform.Clock) time.Duration {
	counted := s.Checkpoint(clock).Elapsed
	if s.Behind && clock.ClockTrusted() {
		return max(counted, clock.Now().Sub(s.Origin))
	}
	return counted
}

// IsCertain is false after a reboot, until the clock is set again.
func (s Stopwatch) IsCertain(clock platform.Clock) bool { return !s.Behind || clock.ClockTrusted() }

// Checkpoint moves the uptime counted so far into Elapsed, where it outlasts a reboot.
func (s Stopwatch) Checkpoint(clock platform.Clock) Stopwatch {
	uptime := clock.Uptime()
	s.Elapsed += uptime - s.Uptime
	s.Uptime = uptime
	return s
}

// Resumed carries a stored Stopwatch into the present boot. An empty bootID says
// that the box cannot tell one boot from another.
func (s Stopwatch) Resumed(bootID string, clock platform.Clock) Stopwatch {
	switch bootID {
	case "":
		s.Uptime = clock.Uptime() // This may be the same boot, whose uptime must not count twice.
	case s.Boot:
		return s
	default:
		s.Uptime = 0
	}
	s.Boot = bootID
	s.Behind = !s.Origin.IsZero()
	return s
}

// Synced brings Elapsed and Origin into line with each other. The result differs
// from s only when it is worth a flash write.
func (s Stopwatch) Synced(clock platform.Clock) Stopwatch {
	if !clock.ClockTrusted() {
		if s.Origin.IsZero() && clock.Uptime()-s.Uptime >= checkpointInterval {
			return s.Checkpoint(clock)
		}
		return s
	}
	if s.Behind {
		s.Elapsed = s.Read(clock)
		s.Uptime = clock.Uptime()
		s.Behind = false
	}
	if origin := clock.Now().UTC().Add(-s.Read(clock)); origin.Sub(s.Origin).Abs() > clockSlack {
		s.Origin = origin
	}
	return s
}
