package jitter

import (
	"errors"
	"math"
	"math/rand/v2"
	"time"
)

const (
	lastRetryRow = 10

	// longestRetry clamps the table, whose legal extremes overflow a Duration.
	longestRetry = 7 * 24 * time.Hour
)

// Retry is the session retry table of TR-069 3.2.1.1.
type Retry struct {
	// MinimumWait is m, the start of the first row.
	MinimumWait time.Duration `key:"minimum_wait" min:"1s" max:"65535s"`
	// Multiplier is k, in thousandths.
	Multiplier uint32 `key:"multiplier" min:"1000" max:"65535"`
}

// DefaultRetry is the standard's table: 5-10 s, doubling up to 2560-5120 s.
func DefaultRetry() Retry {
	return Retry{MinimumWait: 5 * time.Second, Multiplier: 2000}
}

// Window returns the range of waits before retry n, counted from 1.
func (r Retry) Window(n int) Window {
	growth := float64(r.Multiplier) / 1000
	low := float64(r.MinimumWait) * math.Pow(growth, float64(min(max(n, 1), lastRetryRow)-1))
	return Window{
		Min: time.Duration(min(low, float64(longestRetry/2))),
		Max: time.Duration(min(low*growth, float64(longestRetry))),
	}
}

// Wait draws the wait before retry n. retryAfter is what an overloaded ACS
// asked for, or zero: the box then waits between that and twice that, at most
// limit, and never less than the table gives.
func (r Retry) Wait(n int, retryAfter, limit time.Duration, random *rand.Rand) time.Duration {
	wait := r.Window(n).Draw(random)
	if retryAfter <= 0 {
		return wait
	}
	// The cap narrows the window rather than clipping draws, which would bring
	// the fleet back at one instant.
	asked := Window{Min: retryAfter, Max: min(2*min(retryAfter, limit), limit)}
	if asked.Min >= limit {
		asked.Min = limit / 2
	}
	return max(wait, asked.Draw(random))
}

// Validate refuses a fraction of a second, which CWMPRetryMinimumWaitInterval cannot hold.
func (r Retry) Validate() error {
	if r.MinimumWait%time.Second != 0 {
		return errors.New("minimum_wait: expected a whole number of seconds")
	}
	return nil
}
