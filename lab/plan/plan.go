// Package plan predicts what a power cut does to an ACS, with the agent's own
// jitter and retry code, and recommends a boot window.
package plan

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/jitter"
)

// Limits of what can be planned.
const (
	MaxDevices  = 10_000_000
	MaxInterval = 30 * 24 * time.Hour
	MaxHeadroom = 50
)

// Site is a fleet and its ACS.
type Site struct {
	// Devices lose power together.
	Devices int
	// Fleet is how many boxes the ACS manages, or zero for Devices. Those that
	// keep their power go on sending periodic Informs.
	Fleet int
	// BootSpread is how much longer the slowest box takes to boot than the fastest.
	BootSpread time.Duration
	ACS
	// Headroom is the percentage of the capacity that the recommendation leaves unused.
	Headroom int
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

// SettingsOf picks the settings from an agent's configuration.
func SettingsOf(config *agent.Config) Settings {
	settings := Settings{Jitter: config.Jitter, Retry: config.Retry}
	if config.Periodic.Enable {
		settings.Interval = config.Periodic.Interval
	}
	return settings
}

// Plan compares three ways to come back from a power cut.
type Plan struct {
	Devices           int     `json:"devices"`
	Fleet             int     `json:"fleet"`
	BootSpreadSeconds float64 `json:"boot_spread_seconds"`
	HeadroomPercent   int     `json:"headroom_percent"`

	Capacity           float64 `json:"capacity"`
	RetryAfterSeconds  float64 `json:"retry_after_seconds"`
	Queue              int     `json:"queue"`
	OverloadedCapacity float64 `json:"overloaded_capacity"`
	SessionSeconds     float64 `json:"session_seconds"`

	// LimitSeconds is the least time in which the ACS could admit every box.
	LimitSeconds float64 `json:"limit_seconds"`
	// BootMaxSeconds and IntervalSeconds are the recommendation, and Config the
	// same as lines of the agent's file.
	BootMaxSeconds  float64 `json:"boot_max_seconds"`
	IntervalSeconds float64 `json:"interval_seconds"`
	Config          string  `json:"config"`
	// RebootMaxSeconds and BootstrapMaxSeconds are the windows of the boots that
	// the plan does not cover, once the recommendation is in force.
	RebootMaxSeconds    float64 `json:"reboot_max_seconds"`
	BootstrapMaxSeconds float64 `json:"bootstrap_max_seconds"`

	NoDelay     Outcome `json:"no_delay"`
	Current     Outcome `json:"current"`
	Recommended Outcome `json:"recommended"`
}

// Validate reports the first thing that cannot be planned for.
func Validate(site Site, current Settings) error {
	switch {
	case site.Devices < 1 || site.Devices > MaxDevices:
		return fmt.Errorf("devices must be from 1 to %d, not %d", MaxDevices, site.Devices)
	case site.Fleet != 0 && (site.Fleet < site.Devices || site.Fleet > MaxDevices):
		return fmt.Errorf("fleet must be from the %d devices that lose power to %d, not %d", site.Devices, MaxDevices, site.Fleet)
	case site.BootSpread > time.Hour:
		return fmt.Errorf("boot-spread must be at most 1h, not %v", site.BootSpread)
	case site.Headroom < 0 || site.Headroom > MaxHeadroom:
		return fmt.Errorf("headroom must be from 0 to %d percent, not %d", MaxHeadroom, site.Headroom)
	case current.Interval != 0 && (current.Interval < time.Second || current.Interval > MaxInterval):
		return fmt.Errorf("interval must be from 1s to %v, or 0 for no periodic Informs, not %v", MaxInterval, current.Interval)
	case current.Jitter.BootMax > jitter.MaxWindow:
		return fmt.Errorf("boot_max must be at most %v, not %v", jitter.MaxWindow, current.Jitter.BootMax)
	}
	return cmp.Or(site.validate(), current.Jitter.Validate())
}

func (s Site) fleet() int { return cmp.Or(s.Fleet, s.Devices) }

// periodicRate is how many Informs a second so many boxes send.
func periodicRate(boxes int, interval time.Duration) float64 {
	if interval == 0 {
		return 0
	}
	return float64(boxes) / interval.Seconds()
}

// PeakRate is the mean number of sessions a second in the busiest part of a
// storm without refusals: the boots, and the whole fleet's periodic Informs.
func PeakRate(site Site, settings Settings) float64 {
	window := max(settings.Jitter.BootMax-settings.Jitter.BootMin, site.BootSpread, time.Second)
	return float64(site.Devices)/window.Seconds() + periodicRate(site.fleet(), settings.Interval)
}

// Make simulates site with no delay, with the current settings and with the
// recommended ones.
func Make(site Site, current Settings) (*Plan, error) {
	recommended, err := Recommend(site, current)
	if err != nil {
		return nil, err
	}
	noDelay := current
	noDelay.Jitter.BootMin, noDelay.Jitter.BootMax = 0, 0

	plan := &Plan{
		Devices: site.Devices, Fleet: site.fleet(), BootSpreadSeconds: site.BootSpread.Seconds(), HeadroomPercent: site.Headroom,
		Capacity: site.Capacity, RetryAfterSeconds: site.RetryAfter.Seconds(),
		Queue: site.Queue, OverloadedCapacity: site.overloadedCapacity(), SessionSeconds: site.SessionTime.Seconds(),
		LimitSeconds:   float64(site.Devices) / site.Capacity,
		BootMaxSeconds: recommended.Jitter.BootMax.Seconds(), IntervalSeconds: recommended.Interval.Seconds(),
		Config:              fmt.Sprintf("jitter:\n  boot_min: 0s\n  boot_max: %.0fs\n", recommended.Jitter.BootMax.Seconds()),
		RebootMaxSeconds:    recommended.Jitter.Window(jitter.Reboot).Max.Seconds(),
		BootstrapMaxSeconds: recommended.Jitter.Window(jitter.Bootstrap).Max.Seconds(),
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
