package plan

import (
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/stbagent/stbagent/jitter"
)

// A storm that has not ended within these bounds is reported as unfinished.
const (
	maxSimulatedTime = 7 * 24 * time.Hour
	attemptsPerBox   = 16
	minAttempts      = 16_000_000
)

// Outcome is the course of one power cut, until the last box is in.
type Outcome struct {
	BootMinSeconds  float64 `json:"boot_min_seconds"`
	BootMaxSeconds  float64 `json:"boot_max_seconds"`
	IntervalSeconds float64 `json:"interval_seconds"`
	// PeakRate is the most attempts in one second.
	PeakRate int `json:"peak_rate"`
	Refusals int `json:"refusals"`
	// MostInSeconds and AllInSeconds are when 99% and 100% of the boxes have had
	// a session, or nil if the simulation gave up before.
	MostInSeconds *float64 `json:"seconds_until_99_percent"`
	AllInSeconds  *float64 `json:"seconds_until_all"`
	// Arrivals has the attempts in each second, and In the boxes in by its end.
	Arrivals []int `json:"-"`
	In       []int `json:"-"`
}

// attempt is a box's next session. It carries all that is known of the box, so
// that a million of them are read in order rather than looked up.
type attempt struct {
	phase       uint32 // of periodic reports, in milliseconds
	millisecond uint16 // within its second
	retries     uint8
	in          bool
}

// periodicPhases returns the reference time of each box in Unix milliseconds.
func periodicPhases(devices int, interval time.Duration) []uint32 {
	phases := make([]uint32, devices)
	if interval > 0 {
		for i := range phases {
			phases[i] = uint32(jitter.OwnReference(strconv.Itoa(i), "periodic", interval).UnixMilli())
		}
	}
	return phases
}

type storm struct {
	Site
	Settings
	Outcome
	random *rand.Rand
	// attemptsBySecond has the attempts of each second, in no order.
	attemptsBySecond [][]attempt
	boxesIn          int
}

func simulate(site Site, settings Settings, phases []uint32) Outcome {
	s := &storm{Site: site, Settings: settings, random: jitter.NewSource("plan", site.Seed)}
	s.BootMinSeconds, s.BootMaxSeconds = s.Jitter.BootMin.Seconds(), s.Jitter.BootMax.Seconds()
	s.IntervalSeconds = s.Interval.Seconds()
	boot := s.Jitter.Window(jitter.Boot)
	for _, phase := range phases {
		s.schedule(attempt{phase: phase}, boot.Draw(s.random))
	}
	budget := max(site.Devices*attemptsPerBox, minAttempts)
	for second := 0; second < len(s.attemptsBySecond) && s.boxesIn < s.Devices && budget > 0; second++ {
		budget -= len(s.attemptsBySecond[second])
		s.serve(second)
	}
	return s.Outcome
}

func (s *storm) schedule(next attempt, at time.Duration) {
	if at >= maxSimulatedTime {
		return
	}
	second := int(at / time.Second)
	if missing := second + 1 - len(s.attemptsBySecond); missing > 0 {
		s.attemptsBySecond = append(s.attemptsBySecond, make([][]attempt, missing)...)
	}
	next.millisecond = uint16(at % time.Second / time.Millisecond)
	s.attemptsBySecond[second] = append(s.attemptsBySecond[second], next)
}

// serve admits the earliest attempts of a second and refuses the others.
func (s *storm) serve(second int) {
	attempts := s.attemptsBySecond[second]
	s.attemptsBySecond[second] = nil
	start := time.Duration(second) * time.Second
	latest := time.Duration(0)
	cutoff, roomAtCutoff := admissionCutoff(attempts, s.Capacity)
	for _, box := range attempts {
		now := start + time.Duration(box.millisecond)*time.Millisecond
		wait := maxSimulatedTime
		if box.millisecond == cutoff {
			roomAtCutoff--
		}
		admitted := box.millisecond < cutoff || box.millisecond == cutoff && roomAtCutoff >= 0
		if admitted {
			if !box.in {
				s.boxesIn++
				latest = max(latest, now)
			}
			box.in = true
			box.retries = 0
		} else {
			s.Refusals++
			box.retries = min(box.retries, math.MaxUint8-1) + 1
			wait = s.Retry.Wait(int(box.retries), s.RetryAfter, s.Jitter.RetryAfterMax, s.random)
		}
		// A periodic report cuts a retry wait short (TR-069 3.2.1.1), unless the ACS asked for the wait.
		if s.Interval > 0 && (admitted || s.RetryAfter == 0) {
			wait = min(wait, jitter.UntilSlot(time.UnixMilli(now.Milliseconds()), time.UnixMilli(int64(box.phase)), s.Interval))
		}
		s.schedule(box, max(now+wait, start+time.Second))
	}
	s.Arrivals = append(s.Arrivals, len(attempts))
	s.In = append(s.In, s.boxesIn)
	s.PeakRate = max(s.PeakRate, len(attempts))
	if s.MostInSeconds == nil && s.boxesIn*100 >= s.Devices*99 {
		s.MostInSeconds = new(float64(latest.Milliseconds()) / 1000)
	}
	if s.boxesIn == s.Devices {
		s.AllInSeconds = new(float64(latest.Milliseconds()) / 1000)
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
