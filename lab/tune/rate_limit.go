package tune

import "time"

// perSecondLimit is above zero if the step shows an ACS that admits so many sessions in each
// second: it refuses while no sessions are waiting, and has sustained no more.
func (s search) perSecondLimit(step Step) float64 {
	if step.Verdict != Refused {
		return 0
	}
	var open []int
	for _, b := range step.round.boots {
		if b.Refused {
			open = append(open, b.open)
		}
	}
	usuallyOpen := 2 + step.Rate*(s.idleTime*3/2+maxCatchUp).Seconds()
	if float64(median(open)) > usuallyOpen {
		return 0
	}
	limit := step.round.successesPerSecond(time.Duration(float64(time.Second) / step.Rate))
	if limit*precision < s.sustained {
		return 0
	}
	return limit
}
