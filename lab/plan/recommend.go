package plan

import (
	"fmt"
	"math"
	"sort"
	"time"

	"github.com/stbagent/stbagent/jitter"
)

const (
	// refusalsPerBox is what the recommended window tolerates. Arrivals are
	// random, so no window avoids every refusal.
	refusalsPerBox = 0.001

	// The window is chosen so that boots take from minLoad to maxLoad of the spare capacity.
	// With a tiny capacity refusals are common at any load, and waiting for them
	// to be rare would cost more than retrying.
	minLoad, maxLoad = 0.5, 0.9

	// An interval whose reports take more than maxPeriodicShare of the capacity is
	// lengthened until they take targetPeriodicShare.
	maxPeriodicShare, targetPeriodicShare = 0.5, 0.1
)

// recommend returns current with the shortest window, in whole seconds, that
// keeps refusals rare. It keeps the interval if a window can work with it.
func recommend(site Site, current Settings) (Settings, error) {
	devices, capacity := float64(site.Devices), float64(site.Capacity)
	intervals := []time.Duration{current.Interval}
	if current.Interval > 0 {
		longer := time.Duration(math.Ceil(min(devices/capacity/targetPeriodicShare, MaxInterval.Seconds())/60)) * time.Minute
		intervals = append(intervals, max(longer, current.Interval))
		if devices/current.Interval.Seconds() > capacity*maxPeriodicShare {
			intervals = intervals[1:]
		}
	}
	for _, interval := range intervals {
		spare := capacity
		if interval > 0 {
			spare -= devices / interval.Seconds()
		}
		if devices <= spare*maxLoad*jitter.MaxWindow.Seconds() {
			longest := int(math.Ceil(min(devices/(spare*minLoad), jitter.MaxWindow.Seconds())))
			window := 1 + sort.Search(longest-1, func(shorter int) bool {
				return expectedRefusals(site, float64(shorter+1), interval) <= devices*refusalsPerBox
			})
			current.Jitter.BootMin, current.Jitter.BootMax = 0, time.Duration(window)*time.Second
			current.Interval = interval
			return current, nil
		}
	}
	return Settings{}, fmt.Errorf("%d devices at %d sessions a second need a boot window beyond the agent's limit of %v: raise the capacity",
		site.Devices, site.Capacity, jitter.MaxWindow)
}

// expectedRefusals sums the overflow along the window. The load rises as it
// goes by, since the boxes that are in begin their periodic reports.
func expectedRefusals(site Site, window float64, interval time.Duration) float64 {
	const samples = 20
	devices := float64(site.Devices)
	total := 0.0
	for i := range samples {
		rate := devices / window
		if interval > 0 {
			rate += devices / interval.Seconds() * (float64(i) + 0.5) / samples
		}
		total += overflow(rate, float64(site.Capacity)) * window / samples
	}
	return total
}

// overflow is the mean excess over capacity of a Poisson count with mean rate.
func overflow(rate, capacity float64) float64 {
	spread := 8*math.Sqrt(rate) + 8
	excess := 0.0
	if rate-spread > capacity {
		return rate - capacity
	}
	for count := capacity + 1; count < rate+spread; count++ {
		logFactorial, _ := math.Lgamma(count + 1)
		excess += (count - capacity) * math.Exp(count*math.Log(rate)-rate-logFactorial)
	}
	return excess
}
