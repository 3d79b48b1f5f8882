// Package plan predicts what a power cut does to an ACS, with the agent's own
// jitter and retry code, and recommends a boot window.
package plan

import (
	"fmt"
	"sync"
	"time"

	"github.com/stbagent/stbagent/jitter"
)

// Limits of what can be planned.
const (
	MaxDevices  = 10_000_000
	MaxInterval = 30 * 24 * time.Hour
)

// Site is a fleet and its ACS.
type Site struct {
	Devices int
	// Capacity is how many sessions the ACS admits in each second. It refuses the rest.
	Capacity int
	// RetryAfter is what the ACS sends with a refusal, or zero for nothing.
	RetryAfter time.Duration
	// Seed selects the random draws. Equal sites give equal plans.
	Seed uint64
}

// Settings is the part of the agent's configuration that shapes a storm.
type Settings struct {
	Jitter jitter.Policy
	Retry  jitter.Retry
	// Interval is that of periodic Informs, or zero when they are off.
	Interval time.Duration
}

// Plan compares three ways to come back from a power cut.
type Plan struct {
	Devices           int     `json:"devices"`
	Capacity          int     `json:"capacity"`
	RetryAfterSeconds float64 `json:"retry_after_seconds"`
	// LimitSeconds is the least time in which the ACS could admit every box.
	LimitSeconds float64 `json:"limit_seconds"`
	// BootMaxSeconds and IntervalSeconds are the recommendation, and Config the
	// same as lines of the agent's file.
	BootMaxSeconds  float64 `json:"boot_max_seconds"`
	IntervalSeconds float64 `json:"interval_seconds"`
	Config          string  `json:"config"`
	NoDelay         Outcome `json:"no_delay"`
	Current         Outcome `json:"current"`
	Recommended     Outcome `json:"recommended"`
}

// Make simulates site with no delay, with the current settings and with the
// recommended ones.
func Make(site Site, current Settings) (*Plan, error) {
	switch {
	case site.Devices < 1 || site.Devices > MaxDevices:
		return nil, fmt.Errorf("devices must be from 1 to %d, not %d", MaxDevices, site.Devices)
	case site.Capacity < 1:
		return nil, fmt.Errorf("capacity must be at least 1 session a second, not %d", site.Capacity)
	case current.Interval != 0 && (current.Interval < time.Second || current.Interval > MaxInterval):
		return nil, fmt.Errorf("interval must be from 1s to %v, or 0 for no periodic Informs, not %v", MaxInterval, current.Interval)
	case current.Jitter.BootMax > jitter.MaxWindow:
		return nil, fmt.Errorf("boot_max must be at most %v, not %v", jitter.MaxWindow, current.Jitter.BootMax)
	}
	if err := current.Jitter.Validate(); err != nil {
		return nil, err
	}
	recommended, err := recommend(site, current)
	if err != nil {
		return nil, err
	}
	noDelay := current
	noDelay.Jitter.BootMin, noDelay.Jitter.BootMax = 0, 0

	plan := &Plan{
		Devices: site.Devices, Capacity: site.Capacity, RetryAfterSeconds: site.RetryAfter.Seconds(),
		LimitSeconds:   float64(site.Devices) / float64(site.Capacity),
		BootMaxSeconds: recommended.Jitter.BootMax.Seconds(), IntervalSeconds: recommended.Interval.Seconds(),
		Config: fmt.Sprintf("jitter:\n  boot_min: 0s\n  boot_max: %.0fs\n", recommended.Jitter.BootMax.Seconds()),
	}
	if recommended.Interval != current.Interval {
		plan.Config += fmt.Sprintf("periodic:\n  interval: %.0fs\n", recommended.Interval.Seconds())
	}
	phases := sync.OnceValue(func() []uint32 { return periodicPhases(site.Devices, current.Interval) })
	var running sync.WaitGroup
	running.Go(func() { plan.NoDelay = simulate(site, noDelay, phases()) })
	running.Go(func() { plan.Current = simulate(site, current, phases()) })
	if recommended.Interval == current.Interval {
		plan.Recommended = simulate(site, recommended, phases())
	} else {
		plan.Recommended = simulate(site, recommended, periodicPhases(site.Devices, recommended.Interval))
	}
	running.Wait()
	return plan, nil
}
