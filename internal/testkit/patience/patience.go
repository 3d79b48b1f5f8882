// Package patience says how long a scripted server waits for a box before it fails a test.
package patience

import "time"

// Timeout is 30 days on virtual time, and 30 seconds on real time.
func Timeout() time.Duration {
	if now := time.Now(); now == now.Round(0) { //nolint:staticcheck // only synctest's clock has no monotonic reading
		return 30 * 24 * time.Hour
	}
	return 30 * time.Second
}
