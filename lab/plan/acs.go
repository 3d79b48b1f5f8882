package plan

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"
)

// UnlimitedQueue is the Queue of an ACS that never refuses.
const UnlimitedQueue = -1

const minCapacity = 0.001

// ACS describes how a server behaves under load.
type ACS struct {
	// Capacity is how many sessions a second the ACS sustains.
	Capacity float64
	// RetryAfter is what the ACS sends with a refusal, or zero for nothing.
	RetryAfter time.Duration
	// Queue is how many sessions wait their turn before the ACS refuses more.
	// With zero it admits its capacity in each second, and refuses the rest at once.
	Queue int
	// OverloadedCapacity is the sessions a second that a queueing ACS finishes
	// with a long queue, or zero for Capacity.
	OverloadedCapacity float64
	// SessionTime is how long a session takes on a queueing ACS that is idle.
	SessionTime time.Duration
}

func (a ACS) validate() error {
	isRate := func(rate float64) bool { return rate >= minCapacity && !math.IsInf(rate, 0) }
	switch {
	case !isRate(a.Capacity):
		return fmt.Errorf("capacity must be at least %g sessions a second, not %g", minCapacity, a.Capacity)
	case !isRate(a.overloadedCapacity()):
		return fmt.Errorf("overloaded-capacity must be at least %g sessions a second, not %g", minCapacity, a.OverloadedCapacity)
	case a.Queue < UnlimitedQueue:
		return fmt.Errorf("queue must be a number of sessions, or %d for no limit, not %d", UnlimitedQueue, a.Queue)
	case a.Queue == 0 && (a.overloadedCapacity() != a.Capacity || a.SessionTime != 0):
		return errors.New("overloaded-capacity and session-time describe an ACS that queues: give its queue too")
	case a.SessionTime > time.Hour:
		return fmt.Errorf("session-time must be at most 1h, not %v", a.SessionTime)
	}
	return nil
}

func (a ACS) overloadedCapacity() float64 { return cmp.Or(a.OverloadedCapacity, a.Capacity) }

// lowerCapacity is what a plan may count on. A queue that is fed faster than it
// drains when long never recovers from a burst.
func (a ACS) lowerCapacity() float64 { return min(a.Capacity, a.overloadedCapacity()) }

// refusalRate is how many sessions fail each second when they arrive at random, at rate.
func (a ACS) refusalRate(rate float64) float64 {
	if a.Queue == 0 {
		return overflow(rate, a.Capacity)
	}
	load := rate / a.lowerCapacity()
	switch {
	case load > maxLoad:
		return rate
	case a.Queue == UnlimitedQueue:
		return 0
	}
	// This is the chance that an M/M/1/K queue is full. With sessions of equal length,
	// a queue does about as well as one of twice its size.
	power := math.Pow(load, 2*float64(a.Queue)-1)
	return rate * (1 - load) * power / (1 - power*load)
}

// overflow is the mean excess over capacity of a Poisson count with mean rate.
func overflow(rate, capacity float64) float64 {
	spread := 8*math.Sqrt(rate) + 8
	excess := 0.0
	if rate-spread > capacity {
		return rate - capacity
	}
	for count := math.Floor(capacity) + 1; count < rate+spread; count++ {
		logFactorial, _ := math.Lgamma(count + 1)
		excess += (count - capacity) * math.Exp(count*math.Log(rate)-rate-logFactorial)
	}
	return excess
}
