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

	// Once the time-out is known, every so many keep-alives check that it still holds.
	roundsPerCheck = 16
)

// pace searches for the longest silence that the NAT binding survives
// (TR-069 G.2.1.2): it about doubles the silence until the binding is lost, then
// bisects. Every loss is a spell out of the ACS's reach, so it settles for three
// quarters of the time-out. Every wait has a random part, so boxes drift apart.
type pace struct {
	floor, ceiling time.Duration
	survived       time.Duration // at least floor
	lost           time.Duration // zero until a binding has been lost
	rounds         int
}

func newPace(shortest, longest time.Duration) pace {
	if longest < 0 {
		longest = max(shortest, usualLongest)
	}
	if shortest == 0 {
		shortest = usualShortest
	}
	ceiling := max(longest, time.Second)
	floor := min(shortest, ceiling)
	return pace{floor: floor, ceiling: ceiling, survived: floor}
}

// longestTrial leaves time for a probe before the next keep-alive is due.
func (p *pace) longestTrial() time.Duration { return p.ceiling - probeTime }

func (p *pace) hasRoom() bool { return p.longestTrial() > p.floor }

// steady returns a wait that is safe as far as is known.
func (p *pace) steady(random *rand.Rand) time.Duration {
	shortest := max(p.floor, p.survived-p.survived/8)
	return jitter.Window{Min: shortest, Max: max(p.survived, min(p.ceiling, p.floor+p.floor/8))}.Draw(random)
}

// next returns a wait, and whether to probe the binding after it.
func (p *pace) next(random *rand.Rand) (wait time.Duration, probe bool) {
	switch {
	case p.lost == 0 && p.survived < p.longestTrial():
		return min(p.longestTrial(), jitter.Window{Min: p.survived + p.survived/4, Max: 2 * p.survived}.Draw(random)), true
	case p.lost-p.survived > p.survived/3:
		return p.survived + (p.lost-p.survived)/2, true
	}
	p.rounds++
	return p.steady(random), p.rounds%roundsPerCheck == 0 && p.survived > p.floor
}

// learn takes the outcome of a probe that followed a silence.
func (p *pace) learn(silence time.Duration, alive bool) {
	if alive {
		p.survived = max(p.survived, silence)
		return
	}
	if silence <= p.survived {
		p.survived = p.floor // The NAT has changed.
	}
	p.lost = silence
}
