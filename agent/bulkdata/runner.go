package bulkdata

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/stbagent/stbagent/agent/internal/sample"
	"github.com/stbagent/stbagent/internal/schedule"
	"github.com/stbagent/stbagent/jitter"
)

const (
	// maxBytes bounds a profile's current and failed reports together.
	maxBytes    = 256 << 10
	maxRetained = 100
)

// runner collects and sends the reports of one profile.
type runner struct {
	*Reporter
	row  string
	stop context.CancelFunc
	wake chan struct{}
	// clockStepped is set by a clock step or a resume.
	clockStepped atomic.Bool
	// failing is set while reports are incomplete or do not arrive.
	failing atomic.Bool

	// The rest belongs to the runner's goroutine.
	intervals schedule.Recurrence
	random    *rand.Rand
	unsent    []*report
	encoding  string
	failures  int
	// sendAt is the uptime of the next attempt.
	sendAt time.Duration
}

func (r *Reporter) startRunner(ctx context.Context, row string) *runner {
	identity := r.OUI + "-" + r.ProductClass + "-" + r.Serial
	ctx, stop := context.WithCancel(ctx)
	run := &runner{
		Reporter: r, row: row, stop: stop, wake: make(chan struct{}, 1), sendAt: schedule.Never,
		intervals: schedule.Recurrence{Identity: identity, Purpose: row}, random: jitter.NewSource(identity+row, r.Seed),
	}
	go func() {
		for ctx.Err() == nil {
			run.step(ctx, r.readProfile(row))
		}
	}()
	return run
}

// step collects a report if one is due, and then sends or waits.
func (r *runner) step(ctx context.Context, p *profile) {
	if encodingType.In(p) != r.encoding { // A new encoding drops the failed reports (TR-069 N.3.3).
		r.encoding = encodingType.In(p)
		r.unsent = nil
		r.sendAt = schedule.Never
	}
	if r.failures > 0 && !retryEnable.In(p) {
		r.sendAt = schedule.Never
	}
	clockStepped := r.clockStepped.Swap(false)
	if r.intervals.Advance(p.period(), r.Box) > 0 {
		r.unsent = retain(r.unsent, r.collect(ctx, p), retained.In(p))
		r.failures = 0
		r.sendAt = r.Box.Uptime()
		// A clock step or a resume can make a report due on many boxes at once.
		delay := r.Jitter().Window(jitter.ClockStep).Draw(r.random)
		if clockStepped && r.sendAt+delay < r.intervals.Next() {
			r.sendAt += delay
		}
	}
	if now := r.Box.Uptime(); now < r.sendAt {
		r.sleep(ctx, min(r.sendAt, r.intervals.Next())-now)
	} else {
		r.tryToSend(ctx, p)
	}
}

// untilNextReport bounds collecting, and each attempt to send (TR-069 N.2.2.1).
func (r *runner) untilNextReport(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, max(r.intervals.Next()-r.Box.Uptime(), time.Second))
}

func (r *runner) tryToSend(ctx context.Context, p *profile) {
	attempt, cancel := r.untilNextReport(ctx)
	defer cancel()
	retryAfter, err := r.send(attempt, p, r.unsent)

	truncated := r.unsent[len(r.unsent)-1].Truncated
	failing := err != nil || truncated
	wasFailing := r.failing.Swap(failing)
	if failing && !wasFailing && ctx.Err() == nil {
		r.Log.Warn("a bulk data report failed or is incomplete", "profile", r.row, "error", err, "truncated", truncated)
	}
	if err == nil {
		r.unsent = nil
		r.sendAt = schedule.Never
		return
	}
	r.failures++
	r.sendAt = r.Box.Uptime() + p.retry().Wait(r.failures, retryAfter, r.Jitter().RetryAfterMax, r.random)
}

func (r *runner) collect(ctx context.Context, p *profile) *report {
	current := &report{uptime: r.Box.Uptime()}
	if r.Box.ClockTrusted() {
		current.time = r.Box.Now()
	}
	ctx, cancel := r.untilNextReport(ctx)
	defer cancel()
	current.Sample = sample.Collect(ctx, r.Model, p.references, maxBytes)
	return current
}

// retain appends current to as many of the newest failed reports as the ACS
// wants and the memory allows (TR-069 N.3.3).
func retain(failed []*report, current *report, wanted int64) []*report {
	if wanted < 0 || wanted > maxRetained {
		wanted = maxRetained
	}
	first, size := len(failed), current.Size
	for ; first > 0 && wanted > 0 && size+failed[first-1].Size <= maxBytes; wanted-- {
		first--
		size += failed[first].Size
	}
	return append(append([]*report(nil), failed[first:]...), current)
}

func (r *runner) sleep(ctx context.Context, length time.Duration) {
	timer := time.NewTimer(length)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-r.wake:
	case <-ctx.Done():
	}
}

func (r *runner) wakeUp() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}
