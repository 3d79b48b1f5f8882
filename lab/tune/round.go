package tune

import (
	"cmp"
	"slices"
	"time"

	"github.com/stbagent/stbagent/lab/fleet"
)

// boot is one box's session in a round.
type boot struct {
	fleet.Session
	// at counts from the start of the round, and open is how many sessions were then in flight.
	at   time.Duration
	open int
}

// round is what came of one schedule.
type round struct {
	boots []boot
	// lost is how far the generator fell behind the schedule.
	lost time.Duration
	// piledUp means that the round ended early because too many sessions were open.
	piledUp bool
}

func (r round) count(match func(boot) bool) (n int) {
	for _, b := range r.boots {
		if match(b) {
			n++
		}
	}
	return n
}

func refused(b boot) bool { return b.Refused }
func failed(b boot) bool  { return b.Err != nil }

// firstFailure prefers one that is not a refusal, and is nil if there is none.
func (r round) firstFailure() *boot {
	i := slices.IndexFunc(r.boots, func(b boot) bool { return failed(b) && !b.Refused })
	if i < 0 {
		i = slices.IndexFunc(r.boots, refused)
	}
	if i < 0 {
		return nil
	}
	return &r.boots[i]
}

func median[T cmp.Ordered](values []T) (middle T) {
	if len(values) == 0 {
		return middle
	}
	slices.Sort(values)
	return values[len(values)/2]
}

// pace describes the last third of a round's successful sessions, where a queue that grows is longest.
type pace struct {
	sessions int
	// typical is their median. quick is their lower quartile, which a queue raises and a few slow sessions do not.
	typical, quick time.Duration
	bootTime       time.Duration
}

func (r round) pace() pace {
	var sessions, boots []time.Duration
	for _, b := range r.boots {
		if !failed(b) {
			sessions = append(sessions, b.Duration)
			boots = append(boots, b.BootTime)
		}
	}
	if len(sessions) == 0 {
		return pace{}
	}
	from := max(0, min(len(sessions)*2/3, len(sessions)-minStepBoots))
	last := slices.Sorted(slices.Values(sessions[from:]))
	return pace{sessions: len(last), typical: median(last), quick: last[(len(last)-1)/4], bootTime: median(boots[from:])}
}

// successesPerSecond is the median of the successes within a second of each one.
// A limit on each second shows as that limit, wherever the ACS's seconds begin.
func (r round) successesPerSecond(gap time.Duration) float64 {
	var starts []time.Duration
	for _, b := range r.boots {
		if !failed(b) {
			starts = append(starts, b.at)
		}
	}
	var counts []int
	for i, start := range starts {
		end := start + time.Second - gap/2
		if end > r.boots[len(r.boots)-1].at {
			break
		}
		after, _ := slices.BinarySearch(starts, end)
		counts = append(counts, after-i)
	}
	return float64(median(counts))
}

// finishingRate is the successes a second from the first one's end to the last one's, or zero.
func (r round) finishingRate() float64 {
	var ends []time.Duration
	for _, b := range r.boots {
		if !failed(b) {
			ends = append(ends, b.at+b.Duration)
		}
	}
	if len(ends) < 2 || slices.Max(ends) == slices.Min(ends) {
		return 0
	}
	return float64(len(ends)-1) / (slices.Max(ends) - slices.Min(ends)).Seconds()
}
