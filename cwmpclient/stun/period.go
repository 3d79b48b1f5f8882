package stun

import (
	"math/rand/v2"
	"time"

	"github.com/stbagent/stbagent/jitter"
)

const (
	// A probe is short, since the keep-alive waits for it.
	probeSends = 4
	probeTime  = firstInterval * (1<<probeSends - 1)

	// The search for the time-out stays within these where the ACS leaves it open.
	usualShortest = 10 * time.Second
	usualLongest  = 10 * time.Minute

	// Once the time-out is known, one keep-alive in this many checks that it still holds.
	roundsPerCheck = 16
)

// periodSearch finds how long the NAT binding survives without traffic (TR-069
// G.2.1.2). It about doubles the wait until the binding is lost, then bisects.
// The ACS cannot contact the box after each loss, so the search stops at three
// quarters of the time-out. Every wait has a random part, so boxes drift apart.
type periodSearch struct {
	minPeriod, maxPeriod time.Duration
	survived             time.Duration // the longest wait that the binding survived; at least minPeriod
	lost                 time.Duration // the last wait that lost the binding, or zero
	rounds               int
}

func newPeriodSearch(shortest, longest time.Duration) periodSearch {
	if longest < 0 {
		longest = max(shortest, usualLongest)
	}
	if shortest == 0 {
		shortest = usualShortest
	}
	maxPeriod := max(longest, time.Second)
	minPeriod := min(shortest, maxPeriod)
	return periodSearch{minPeriod: minPeriod, maxPeriod: maxPeriod, survived: minPeriod}
}

// longestTrial leaves time for a probe before the next keep-alive is due.
func (p *periodSearch) longestTrial() time.Duration { return p.maxPeriod - probeTime }

// canSearch reports whether the bounds leave any choice of period.
func (p *periodSearch) canSearch() bool { return p.longestTrial() > p.minPeriod }

// safeWait returns a wait that is safe as far as is known.
func (p *periodSearch) safeWait(random *rand.Rand) time.Duration {
	shortest := max(p.minPeriod, p.survived-p.survived/8)
	return jitter.Window{Min: shortest, Max: max(p.survived, min(p.maxPeriod, p.minPeriod+p.minPeriod/8))}.Draw(random)
}

// next returns a wait, and whether to probe the binding after it.
func (p *periodSearch) next(random *rand.Rand) (wait time.Duration, probe bool) {
	switch {
	case p.lost == 0 && p.survived < p.longestTrial():
		return min(p.longestTrial(), jitter.Window{Min: p.survived + p.survived/4, Max: 2 * p.survived}.Draw(random)), true
	case p.lost-p.survived > p.survived/3:
		return p.survived + (p.lost-p.survived)/2, true
	}
	p.rounds++
	return p.safeWait(random), p.rounds%roundsPerCheck == 0 && p.survived > p.minPeriod
}

// recordProbe takes the outcome of a probe that followed an idle time.
func (p *periodSearch) recordProbe(idle time.Duration, survived bool) {
	if survived {
		p.survived = max(p.survived, idle)
		return
	}
	if idle <= p.survived {
		p.survived = p.minPeriod // The NAT has changed.
	}
	p.lost = idle
}
