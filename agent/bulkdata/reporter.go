// Package bulkdata sends the reports that an ACS orders under Device.BulkData. to
// an HTTP collector (TR-069 Annex N).
package bulkdata

import (
	"context"
	"slices"
	"sync"

	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/objects"
)

// Reporter runs the enabled profiles, each in a goroutine of its own. Its methods never wait.
type Reporter struct {
	*feature.Host

	mu sync.Mutex
	// runners has the enabled profiles, by the path of their row.
	runners map[string]*runner
	closed  bool
	packing sync.Mutex
}

// New is the feature.Constructor. Device:1.2 has no bulk data.
func New(host *feature.Host) (feature.Feature, error) {
	if host.Root == objects.Device1 {
		return nil, nil
	}
	return &Reporter{Host: host, runners: map[string]*runner{}}, nil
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
	for row, run := range r.runners {
		if slices.Contains(wanted, row) {
			run.wakeUp()
		} else {
			run.stop()
			delete(r.runners, row)
		}
	}
	for _, row := range wanted {
		if r.runners[row] == nil {
			r.runners[row] = r.startRunner(ctx, row)
		}
	}
}

func (r *Reporter) clockChanged() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, run := range r.runners {
		run.clockStepped.Store(true)
		run.wakeUp()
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
		if run.failing.Load() {
			return "Error"
		}
	}
	return "Enabled"
}
