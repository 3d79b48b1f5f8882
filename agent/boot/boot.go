// Package boot decides how long a box waits after a start before it calls its
// managers. CWMP and USP both ask it, so they wait alike.
package boot

import (
	"sync"
	"time"

	"github.com/stbagent/stbagent/jitter"
)

// Facts tell a boot that may be part of a storm from one that is not.
type Facts struct {
	// Ordered says that a manager or an upgrade has caused this boot.
	Ordered bool
	// Reported says that a manager has heard from the box in this boot.
	Reported bool
	// Registered is false for a box that is new or was reset.
	Registered bool
}

// Cause chooses the window of the delay that follows a start.
func (f Facts) Cause() jitter.Cause {
	// An agent that was merely restarted is part of no storm either.
	return jitter.CauseOfBoot(f.Ordered || f.Reported, f.Registered)
}

// Policy shortens the windows of a box that has yet to report a boot outside a storm.
func (f Facts) Policy(configured jitter.Policy) jitter.Policy {
	if f.Reported {
		return configured
	}
	return configured.DuringBoot(f.Cause())
}

// Readiness is what the agent knows of the box's software. It outlasts a factory
// reset, as that software and its values do. It is safe for concurrent use.
type Readiness struct {
	limit time.Duration

	ready     chan struct{}
	saidReady sync.Once

	// deadline is the uptime at which the wait ends anyway. The first Wait sets it.
	deadline    time.Duration
	setDeadline sync.Once
}

// NewReadiness waits for the box's software for at most limit.
func NewReadiness(limit time.Duration) *Readiness {
	return &Readiness{limit: limit, ready: make(chan struct{})}
}

// Limit is the longest wait.
func (r *Readiness) Limit() time.Duration { return r.limit }

// SetReady says that the box's software is up.
func (r *Readiness) SetReady() { r.saidReady.Do(func() { close(r.ready) }) }

// Ready is closed by SetReady.
func (r *Readiness) Ready() <-chan struct{} { return r.ready }

// IsReady reports whether SetReady has been called.
func (r *Readiness) IsReady() bool {
	select {
	case <-r.ready:
		return true
	default:
		return false
	}
}

// Wait returns how long, from the uptime now, the start of the boot delay is put off
// at most. After a mere restart it is not, since a script that says "ready" runs once in a boot.
func (r *Readiness) Wait(now time.Duration, facts Facts) time.Duration {
	r.setDeadline.Do(func() { r.deadline = now + r.limit })
	if facts.Reported || r.IsReady() {
		return 0
	}
	return max(0, r.deadline-now)
}
