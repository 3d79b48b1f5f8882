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
	// Timeouts are sessions that waited in the ACS's queue until the box gave up.
	Timeouts int `json:"timeouts"`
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
	stage       stage
}

// stage is how far a box has come since the power cut.
type stage uint8

const (
	notIn stage = iota
	in
	keptPower
)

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

// server is a model of an ACS. It calls admitted, refused or timedOut for each attempt of a second.
type server interface {
	serve(s *storm, start time.Duration, attempts []attempt)
}

type storm struct {
	Site
	Settings
	Outcome
	random *rand.Rand
	// attemptsBySecond has the attempts of each second, in no order.
	attemptsBySecond [][]attempt
	// firstSessions has, for each second, the boxes whose first session ends in it.
	firstSessions []tally
	// nextOther is when the next box that kept its power calls, in seconds.
	nextOther float64
	boxesIn   int
}

// tally counts boxes, and notes when the last of them came.
type tally struct {
	boxes  int
	latest time.Duration
}

func simulate(site Site, settings Settings, phases []uint32) Outcome {
	s := &storm{Site: site, Settings: settings, random: jitter.NewSource("plan", site.Seed)}
	s.BootMinSeconds, s.BootMaxSeconds = s.Jitter.BootMin.Seconds(), s.Jitter.BootMax.Seconds()
	s.IntervalSeconds = s.Interval.Seconds()
	boot := s.Jitter.Window(jitter.Boot)
	for _, phase := range phases {
		at := boot.Draw(s.random)
		if s.BootSpread > 0 {
			at += jitter.Window{Max: s.BootSpread}.Draw(s.random)
		}
		s.schedule(attempt{phase: phase}, at)
	}
	var acs server = &rateLimit{}
	if s.Queue != 0 {
		acs = &queue{}
	}
	budget := max(site.fleet()*attemptsPerBox, minAttempts)
	for second := 0; second < max(len(s.attemptsBySecond), len(s.firstSessions)) && s.boxesIn < s.Devices && budget > 0; second++ {
		attempts := s.takeAttempts(second)
		budget -= len(attempts)
		acs.serve(s, time.Duration(second)*time.Second, attempts)
		s.endSecond(second, len(attempts))
	}
	return s.Outcome
}

// element returns the address of element i, and first lengthens the list if need be.
func element[T any](list *[]T, i int) *T {
	if missing := i + 1 - len(*list); missing > 0 {
		*list = append(*list, make([]T, missing)...)
	}
	return &(*list)[i]
}

func (s *storm) schedule(next attempt, at time.Duration) {
	if at >= maxSimulatedTime {
		return
	}
	next.millisecond = uint16(at % time.Second / time.Millisecond)
	attempts := element(&s.attemptsBySecond, int(at/time.Second))
	*attempts = append(*attempts, next)
}

// takeAttempts returns the attempts of a second, with the periodic Informs of
// the boxes that kept their power. Those have phases of their own, so they come at random.
func (s *storm) takeAttempts(second int) []attempt {
	if rate := periodicRate(s.fleet()-s.Devices, s.Interval); rate > 0 {
		for ; s.nextOther < float64(second+1); s.nextOther += s.random.ExpFloat64() / rate {
			s.schedule(attempt{stage: keptPower}, time.Duration(s.nextOther*1000)*time.Millisecond)
		}
	}
	stored := element(&s.attemptsBySecond, second)
	attempts := *stored
	*stored = nil
	return attempts
}

func (a attempt) offset() time.Duration { return time.Duration(a.millisecond) * time.Millisecond }

// admitted ends a session with success.
func (s *storm) admitted(box attempt, end time.Duration) {
	if box.stage == notIn && end < maxSimulatedTime {
		first := element(&s.firstSessions, int(end/time.Second))
		first.boxes++
		first.latest = max(first.latest, end)
		box.stage = in
	}
	box.retries = 0
	s.callAgain(box, end, s.untilPeriodic(box, end))
}

func (s *storm) refused(box attempt, now time.Duration) {
	s.Refusals++
	s.retry(box, now, s.RetryAfter)
}

func (s *storm) timedOut(box attempt, now time.Duration) {
	s.Timeouts++
	s.retry(box, now, 0)
}

func (s *storm) retry(box attempt, now, retryAfter time.Duration) {
	box.retries = min(box.retries, math.MaxUint8-1) + 1
	wait := s.Retry.Wait(int(box.retries), retryAfter, s.Jitter.RetryAfterMax, s.random)
	// A periodic report cuts a retry wait short (TR-069 3.2.1.1), unless the ACS asked for the wait.
	if retryAfter == 0 {
		wait = min(wait, s.untilPeriodic(box, now))
	}
	s.callAgain(box, now, wait)
}

func (s *storm) untilPeriodic(box attempt, now time.Duration) time.Duration {
	if s.Interval == 0 || box.stage == keptPower {
		return maxSimulatedTime
	}
	return jitter.UntilSlot(time.UnixMilli(now.Milliseconds()), time.UnixMilli(int64(box.phase)), s.Interval)
}

// callAgain schedules the box's next attempt, no sooner than the next second.
func (s *storm) callAgain(box attempt, now, wait time.Duration) {
	s.schedule(box, max(now+wait, now.Truncate(time.Second)+time.Second))
}

func (s *storm) endSecond(second, attempts int) {
	first := element(&s.firstSessions, second)
	s.boxesIn += first.boxes
	s.Arrivals = append(s.Arrivals, attempts)
	s.In = append(s.In, s.boxesIn)
	s.PeakRate = max(s.PeakRate, attempts)
	latest := float64(first.latest.Milliseconds()) / 1000
	if s.MostInSeconds == nil && s.boxesIn*100 >= s.Devices*99 {
		s.MostInSeconds = new(latest)
	}
	if s.boxesIn == s.Devices {
		s.AllInSeconds = new(latest)
	}
}
