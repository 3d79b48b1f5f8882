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
