package plan

import (
	"math"
	"time"
)

// rateLimit is an ACS that admits the earliest attempts of each second and refuses the others.
type rateLimit struct {
	// saved adds up the fractions of a capacity that is not whole.
	saved float64
}

func (r *rateLimit) serve(s *storm, start time.Duration, attempts []attempt) {
	whole, fraction := math.Modf(s.Capacity)
	room := int(min(whole, math.MaxInt32))
	r.saved = min(r.saved, 1) + fraction
	if r.saved >= 1 && len(attempts) > room {
		r.saved--
		room++
	}
	cutoff, roomAtCutoff := admissionCutoff(attempts, room)
	for _, box := range attempts {
		if box.millisecond == cutoff {
			roomAtCutoff--
		}
		if box.millisecond < cutoff || box.millisecond == cutoff && roomAtCutoff >= 0 {
			s.admitted(box, start+box.offset())
		} else {
			s.refused(box, start+box.offset())
		}
	}
}

// admissionCutoff returns the millisecond in which capacity runs out, and how
// many of that millisecond's attempts still get in.
func admissionCutoff(attempts []attempt, capacity int) (millisecond uint16, room int) {
	var counts [1000]int32
	if len(attempts) <= capacity {
		return uint16(len(counts)), 0
	}
	for _, box := range attempts {
		counts[box.millisecond]++
	}
	for room = capacity; int(counts[millisecond]) <= room; millisecond++ {
		room -= int(counts[millisecond])
	}
	return millisecond, room
}
