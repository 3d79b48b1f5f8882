// Package bulkdata sends the reports that an ACS orders under Device.BulkData. to
// an HTTP collector (TR-069 Annex N).
package bulkdata

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/internal/sample"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/internal/schedule"
	"github.com/stbagent/stbagent/jitter"
)

const (
	// maxBytes bounds a profile's current and failed reports together.
	maxBytes    = 256 << 10
	maxRetained = 100
)

// Reporter runs the enabled profiles, each in a goroutine of its own. Its methods never wait.
type Reporter struct {
	*feature.Host

	mu      sync.Mutex
	runners []*runner
	closed  bool
	packing sync.Mutex
}

// runner serves one profile.
type runner struct {
	row  string
	stop context.CancelFunc
	wake chan struct{}
	// stepped is set by a clock step or a resume.
	stepped atomic.Bool
	// troubled is set while reports are incomplete or do not arrive.
	troubled atomic.Bool
}

// New is the feature.Constructor. Device:1.2 has no bulk data.
func New(host *feature.Host) (feature.Feature, error) {
	if host.Root == objects.Device1 {
		return nil, nil
	}
	return &Reporter{Host: host}, nil
}

// Handle follows the settings and the clock.
func (r *Reporter) Handle(ctx context.Context, event feature.Event) {
	switch event {
	case feature.ApplySettings:
		r.applySettings(ctx)
	case feature.ClockOrNetworkChanged:
		r.clockChanged()
	}
}

// applySettings puts the stored profiles into effect. They run until ctx ends or Close.
func (r *Reporter) applySettings(ctx context.Context) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var wanted []string
	if stored := r.Model.Snapshot(objectPath); !r.closed && enable.In(stored) {
		for _, row := range stored.Rows("Profile.") {
			if enable.In(row) && collectorURL.In(row) != "" {
				wanted = append(wanted, row.Path())
			}
		}
	}
	var kept []*runner
	for _, run := range r.runners {
		if i := slices.Index(wanted, run.row); i >= 0 {
			wanted[i], kept = "", append(kept, run)
			run.nudge()
		} else {
			run.stop()
		}
	}
	for _, row := range wanted {
		if row != "" {
			runCtx, stop := context.WithCancel(ctx)
			run := &runner{row: row, stop: stop, wake: make(chan struct{}, 1)}
			kept = append(kept, run)
			go r.serve(runCtx, run)
		}
	}
	r.runners = kept
}

func (r *Reporter) clockChanged() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, run := range r.runners {
		run.stepped.Store(true)
		run.nudge()
	}
}

// Close stops every profile for good, and drops the failed reports.
func (r *Reporter) Close() {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	r.applySettings(context.Background())
}

func (r *Reporter) status() string {
	if !enable.In(r.Model.Snapshot(objectPath)) {
		return "Disabled"
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, run := range r.runners {
		if run.troubled.Load() {
			return "Error"
		}
	}
	return "Enabled"
}

func (run *runner) nudge() {
	select {
	case run.wake <- struct{}{}:
	default:
	}
}

func (r *Reporter) serve(ctx context.Context, run *runner) {
	identity := r.OUI + "-" + r.ProductClass + "-" + r.Serial
	slots := schedule.Recurrence{Identity: identity, Purpose: run.row}
	random := jitter.NewSource(identity+run.row, r.Seed)
	var (
		unsent   []*report
		encoding string
		failures int
		sendAt   = schedule.Never
	)
	for ctx.Err() == nil {
		p := r.readProfile(run.row)
		if encodingType.In(p) != encoding { // TR-069 N.3.3
			encoding, unsent, sendAt = encodingType.In(p), nil, schedule.Never
		}
		if failures > 0 && !retryEnable.In(p) {
			sendAt = schedule.Never
		}
		stepped := run.stepped.Swap(false)
		if slots.Advance(p.rhythm(), r.Box) > 0 {
			unsent = retain(unsent, r.collect(ctx, p, slots.Next()), retained.In(p))
			failures, sendAt = 0, r.Box.Uptime()
			// What a clock step or a resume makes due, it makes due on many boxes.
			if spread := r.Jitter().Window(jitter.ClockStep).Draw(random); stepped && sendAt+spread < slots.Next() {
				sendAt += spread
			}
		}
		if r.Box.Uptime() < sendAt {
			run.sleep(ctx, min(sendAt, slots.Next())-r.Box.Uptime())
			continue
		}

		// An attempt lasts until the next report is due at most (N.2.2.1).
		attempt, cancel := context.WithTimeout(ctx, max(slots.Next()-r.Box.Uptime(), time.Second))
		retryAfter, err := r.send(attempt, p, unsent)
		cancel()
		truncated := unsent[len(unsent)-1].Truncated
		if troubled := err != nil || truncated; run.troubled.Swap(troubled) != troubled && troubled && ctx.Err() == nil {
			r.Log.Warn("a bulk data report failed or is incomplete", "profile", run.row, "error", err, "truncated", truncated)
		}
		if err == nil {
			unsent, sendAt = nil, schedule.Never
		} else {
			failures++
			sendAt = r.Box.Uptime() + p.retry().Wait(failures, retryAfter, r.Jitter().RetryAfterMax, random)
		}
	}
}

func (r *Reporter) collect(ctx context.Context, p *profile, until time.Duration) *report {
	current := &report{uptime: r.Box.Uptime()}
	if r.Box.ClockTrusted() {
		current.time = r.Box.Now()
	}
	ctx, cancel := context.WithTimeout(ctx, max(until-current.uptime, time.Second))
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

func (run *runner) sleep(ctx context.Context, length time.Duration) {
	timer := time.NewTimer(length)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-run.wake:
	case <-ctx.Done():
	}
}
