// Package jitter computes every delay of the agent, as pure functions of a
// policy and a random source. The storm planner calls the same ones.
package jitter

import (
	"crypto/sha256"
	"encoding/binary"
	"math/rand/v2"
	"time"
)

// NewSource returns a box's random source. Identical boxes with no hardware
// entropy draw identical system numbers, so the identity is mixed in.
func NewSource(identity string, system uint64) *rand.Rand {
	seed := sha256.Sum256(binary.BigEndian.AppendUint64([]byte(identity), system))
	return rand.New(rand.NewPCG(binary.BigEndian.Uint64(seed[:8]), binary.BigEndian.Uint64(seed[8:])))
}

// Window is a range of delays. Both ends are included.
type Window struct {
	Min, Max time.Duration
}

// Draw picks a delay uniformly, in steps of one millisecond.
func (w Window) Draw(random *rand.Rand) time.Duration {
	steps := max(0, (w.Max - w.Min).Milliseconds())
	return w.Min + time.Duration(random.Int64N(steps+1))*time.Millisecond
}

// Below returns a window that ends by limit, unless that is zero. It narrows the window
// rather than clipping draws, which would bring the fleet back at one instant.
func (w Window) Below(limit time.Duration) Window {
	if limit == 0 || w.Max <= limit {
		return w
	}
	return Window{Min: min(w.Min, limit/2), Max: limit}
}

// AsWideAs moves the window's end, if that is needed to spread a fleet as well as other does.
func (w Window) AsWideAs(other Window) Window {
	return Window{Min: w.Min, Max: max(w.Max, w.Min+other.Max-other.Min)}
}
