package tune

import (
	"cmp"
	"math"
	"time"

	"github.com/stbagent/stbagent/lab/plan"
)

// describeQueue fits the planner's queueing ACS to the steps of the ramp.
func (t *tuner) describeQueue(s search) plan.ACS {
	acs := plan.ACS{Capacity: roundRate(s.sustained), SessionTime: s.idleTime.Round(time.Microsecond), Queue: plan.UnlimitedQueue}
	var rounds []round
	for _, step := range t.result.Steps {
		rounds = append(rounds, step.round)
		// The first overload is the heaviest.
		if acs.OverloadedCapacity == 0 && (step.Verdict == Slowed || step.Verdict == Refused) {
			acs.OverloadedCapacity = roundRate(step.round.finishingRate())
		}
	}
	// A rate that the ACS cannot keep up with a long queue lasts only until the first burst.
	if acs.OverloadedCapacity > 0 {
		acs.Capacity = min(acs.Capacity, acs.OverloadedCapacity)
	}
	return t.withRefusals(acs, rounds)
}

// withRefusals gives a queueing ACS the length of its queue and its Retry-After, if the rounds or the user tell them.
func (t *tuner) withRefusals(acs plan.ACS, rounds []round) plan.ACS {
	var openAtRefusal []int
	var retryAfter []time.Duration
	mostOpen := 0
	for _, b := range allBoots(rounds) {
		mostOpen = max(mostOpen, b.open)
		if b.Refused {
			openAtRefusal = append(openAtRefusal, b.open-1) // without the refused one
			retryAfter = append(retryAfter, b.RetryAfter)
		}
	}
	if len(retryAfter) == 0 && t.Site.RetryAfter == 0 {
		return acs
	}
	// Sessions that are under way at their usual pace are not waiting.
	underWay := int(acs.Capacity * acs.SessionTime.Seconds())
	acs.Queue = max(1, cmp.Or(median(openAtRefusal), mostOpen)-underWay)
	acs.RetryAfter = t.Site.RetryAfter
	if len(retryAfter) > 0 {
		acs.RetryAfter = median(retryAfter)
	}
	return acs
}

func allBoots(rounds []round) (boots []boot) {
	for _, r := range rounds {
		boots = append(boots, r.boots...)
	}
	return boots
}

// roundRate keeps three digits, which is more than a measurement can tell.
func roundRate(rate float64) float64 {
	if rate == 0 {
		return 0
	}
	scale := math.Pow10(max(0, 2-int(math.Floor(math.Log10(rate)))))
	return math.Round(rate*scale) / scale
}
