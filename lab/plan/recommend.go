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

// Recommend returns current with the shortest window, in whole seconds, that
// keeps refusals rare. It keeps the interval if a window can work with it.
func Recommend(site Site, current Settings) (Settings, error) {
	if err := Validate(site, current); err != nil {
		return Settings{}, err
	}
	devices := float64(site.Devices)
	usable := site.lowerCapacity() * (float64(100-site.Headroom) / 100)
	for _, interval := range intervalsToTry(site.fleet(), usable, current.Interval) {
		spare := usable - periodicRate(site.fleet(), interval)
		if devices > spare*maxLoad*jitter.MaxWindow.Seconds() {
			continue
		}
		longest := int(math.Ceil(min(devices/(spare*minLoad), jitter.MaxWindow.Seconds())))
		window := 1 + sort.Search(longest-1, func(shorter int) bool {
			// Boots and delays together are spread at least as thinly as the wider of the two.
			spread := max(float64(shorter+1), site.BootSpread.Seconds())
			return (site.Headroom == 0 || devices/spread <= spare) && expectedRefusals(site, spread, interval) <= devices*refusalsPerBox
		})
		current.Jitter.BootMin, current.Jitter.BootMax = 0, time.Duration(window)*time.Second
		current.Interval = interval
		return current, nil
	}
	return Settings{}, fmt.Errorf("%d devices at %g sessions a second need a boot window beyond the agent's limit of %v: raise the capacity",
		site.Devices, site.lowerCapacity(), jitter.MaxWindow)
}

// intervalsToTry returns the periodic intervals that leave room for a storm, the best first.
func intervalsToTry(fleet int, capacity float64, current time.Duration) []time.Duration {
	if current == 0 {
		return []time.Duration{0}
	}
	minutes := math.Ceil(min(float64(fleet)/capacity/targetPeriodicShare, MaxInterval.Seconds()) / 60)
	longer := max(time.Duration(minutes)*time.Minute, current)
	if periodicRate(fleet, current) > capacity*maxPeriodicShare {
		return []time.Duration{longer}
	}
	return []time.Duration{current, longer}
}

// expectedRefusals sums the refusals along the window. The load rises as it
// goes by, since the boxes that are in begin their periodic reports.
func expectedRefusals(site Site, window float64, interval time.Duration) float64 {
	const samples = 20
	steady := float64(site.Devices)/window + periodicRate(site.fleet()-site.Devices, interval)
	total := 0.0
	for i := range samples {
		rate := steady + periodicRate(site.Devices, interval)*(float64(i)+0.5)/samples
		total += site.refusalRate(rate) * window / samples
	}
	return total
}
