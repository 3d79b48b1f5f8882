package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/stbagent/stbagent/cwmpclient"
)

// queue is an ACS that works on sessions in the order of their arrival, and refuses
// when its queue is full. It also does the work of a session whose box has given up.
type queue struct {
	// ends has the time at which the ACS will be done with each session that it holds.
	ends []time.Duration
}

func (q *queue) serve(s *storm, start time.Duration, attempts []attempt) {
	slices.SortFunc(attempts, func(a, b attempt) int { return cmp.Compare(a.millisecond, b.millisecond) })
	for _, box := range attempts {
		now := start + box.offset()
		for len(q.ends) > 0 && q.ends[0] <= now {
			q.ends = q.ends[1:]
		}
		if len(q.ends) == s.Queue {
			s.refused(box, now)
			continue
		}
		begin := now
		if len(q.ends) > 0 {
			begin = q.ends[len(q.ends)-1]
		}
		work := s.workTime(len(q.ends))
		q.ends = append(q.ends, min(begin+work, maxSimulatedTime))
		if begin-now > cwmpclient.DefaultTimeout {
			s.timedOut(box, now+cwmpclient.DefaultTimeout)
		} else {
			s.admitted(box, begin+max(work, s.SessionTime))
		}
	}
}

// workTime is how long a session occupies the ACS. The pace goes from Capacity to
// OverloadedCapacity as the queue fills, or comes to hold a second's work.
func (a ACS) workTime(queued int) time.Duration {
	long := a.Capacity
	if a.Queue != UnlimitedQueue {
		long = min(long, float64(a.Queue))
	}
	rate := a.Capacity + (a.overloadedCapacity()-a.Capacity)*min(1, float64(queued)/long)
	return time.Duration(float64(time.Second) / rate)
}
