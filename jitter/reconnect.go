package jitter

import (
	"math"
	"time"
)

// Reconnect is the backoff of an XMPP connection (RFC 6120 3.3, and TR-181's ServerRetry parameters).
type Reconnect struct {
	// Initial ends the first window. Each later one is Multiplier thousandths as long, up to Max.
	Initial, Max time.Duration
	Multiplier   uint32
	// Attempts is the number of windows after which they start again from the first. Zero is never.
	Attempts uint32
}

// DefaultReconnect waits up to a minute, doubling up to half an hour.
func DefaultReconnect() Reconnect {
	return Reconnect{Initial: time.Minute, Max: 30 * time.Minute, Multiplier: 2000}
}

// Window returns the range of waits before retry n, counted from 1.
func (r Reconnect) Window(n int) Window {
	earlier := int64(max(n, 1) - 1)
	if r.Attempts > 0 {
		earlier %= int64(r.Attempts)
	}
	longest := float64(r.Initial) * math.Pow(float64(r.Multiplier)/1000, float64(earlier))
	return Window{Max: time.Duration(min(longest, float64(r.Max), float64(longestRetry)))}
}
