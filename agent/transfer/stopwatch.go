package transfer

import (
	"time"

	"github.com/stbagent/stbagent/platform"
)

const (
	// clockSlack is the drift that is not worth a flash write.
	clockSlack = time.Minute
	// lapInterval bounds what a power cut can lose while the clock is unset.
	lapInterval = time.Hour
)

// stopwatch measures the time since a request, which is what the ACS's delays
// and windows count from. Within a boot it follows the uptime. Across one it
// needs the wall clock; without that it counts only the time it saw pass.
type stopwatch struct {
	// Elapsed was the reading at Uptime in the boot with the id Boot.
	Elapsed time.Duration `json:"elapsed"`
	Uptime  time.Duration `json:"uptime"`
	Boot    string        `json:"boot"`
	// Origin is when the request came, or zero until the clock is trusted.
	Origin time.Time `json:"origin,omitzero"`
	// Behind says that the time spent switched off is yet to be added.
	Behind bool `json:"behind,omitempty"`
}

func startStopwatch(box platform.Box) stopwatch {
	return stopwatch{Uptime: box.Uptime(), Boot: box.BootID()}.adjusted(box)
}

func (s stopwatch) read(clock platform.Clock) time.Duration {
	return s.Elapsed + clock.Uptime() - s.Uptime
}

// lap stores the present reading.
func (s stopwatch) lap(clock platform.Clock) stopwatch {
	uptime := clock.Uptime()
	s.Elapsed, s.Uptime = s.Elapsed+uptime-s.Uptime, uptime
	return s
}

// resumed carries the stopwatch over a start of the agent.
func (s stopwatch) resumed(box platform.Box) stopwatch {
	if rebootedSince(box, s.Boot) {
		s.Boot, s.Uptime, s.Behind = box.BootID(), 0, !s.Origin.IsZero()
		if s.Boot == "" {
			s.Uptime = box.Uptime() // This may be the same boot, whose uptime must not count twice.
		}
	}
	return s
}

// adjusted takes account of the wall clock. It changes s only when that is
// worth a flash write.
func (s stopwatch) adjusted(clock platform.Clock) stopwatch {
	if !clock.ClockTrusted() {
		if s.Origin.IsZero() && clock.Uptime()-s.Uptime >= lapInterval {
			return s.lap(clock)
		}
		return s
	}
	now := clock.Now().UTC()
	if s.Behind {
		s = s.lap(clock)
		s.Elapsed, s.Behind = max(s.Elapsed, now.Sub(s.Origin)), false
	}
	if origin := now.Add(-s.read(clock)); origin.Sub(s.Origin).Abs() > clockSlack {
		s.Origin = origin
	}
	return s
}

func rebootedSince(box platform.Box, bootID string) bool {
	return bootID == "" || bootID != box.BootID()
}
