package tune

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/stbagent/stbagent/lab/plan"
	"github.com/stbagent/stbagent/lab/report"
)

const (
	// The rate doubles from firstRate until it reaches doublingEnd, and then grows by half.
	firstRate, doublingEnd, growth = 2.0, 32.0, 1.5
	// lowestRate is where the search for a rate below firstRate gives up.
	lowestRate = 0.2
	// precision is the ratio of an overloading rate to a sustained one that ends the search.
	precision = 1.07

	minStepTime, maxStepTime = 3 * time.Second, 10 * time.Second
	minStepBoots             = 4
	// soloBoots time the idle ACS, within soloTime. A step must have steadySample sessions to correct them.
	soloBoots, steadySample = 7, 15
	soloTime                = 5 * time.Second

	// A session is slow if it takes half as long again as on the idle ACS, and at least minSlowdown longer.
	minSlowdown = 100 * time.Millisecond
	// generatorShare is how many times a session's work in this process exceeds that of starting its agent.
	generatorShare = 5
)

// Limit is what ended the ramp.
type Limit string

// The limits. With any but LimitACS, the ACS may sustain more than was found.
const (
	LimitACS       Limit = "acs"
	LimitCeiling   Limit = "ceiling"
	LimitGenerator Limit = "generator"
	LimitTime      Limit = "time"
)

// Verdict is how the ACS took a step.
type Verdict string

// The verdicts.
const (
	Sustained       Verdict = "sustained"
	Refused         Verdict = "refused"
	Failed          Verdict = "failed"
	Slowed          Verdict = "slowed down"
	GeneratorBehind Verdict = "generator fell behind"
)

// Step is a few seconds of evenly spaced boots.
type Step struct {
	// Rate is what was really offered.
	Rate      float64 `json:"rate"`
	Sessions  int     `json:"sessions"`
	Failed    int     `json:"failed"`
	SessionMS float64 `json:"session_ms"`
	Verdict   Verdict `json:"verdict"`

	round round
}

// search is what the ramp has learned so far.
type search struct {
	// sustained is the highest rate that went well, and overloaded the lowest that did not, or zero.
	sustained, overloaded float64
	// idleTime is how long a session typically takes without a queue.
	idleTime time.Duration
}

// next never exceeds a rate that has overloaded the ACS. It is zero when the search is over.
func (s search) next(ceiling float64) float64 {
	switch {
	case s.overloaded == 0 && s.sustained < doublingEnd:
		return min(max(firstRate, s.sustained*2), ceiling)
	case s.overloaded == 0:
		return min(s.sustained*growth, ceiling)
	case s.sustained == 0 && s.overloaded/2 >= lowestRate:
		return s.overloaded / 2
	case s.sustained > 0 && s.overloaded > s.sustained*precision:
		return math.Sqrt(s.sustained * s.overloaded)
	}
	return 0
}

func (s search) isSlow(p pace) bool {
	return p.quick > s.idleTime+max(minSlowdown, s.idleTime/2)
}

// ramp raises the load until the first sign of overload, and from then on looks only below it.
func (t *tuner) ramp(ctx context.Context) (plan.ACS, error) {
	// One box goes first, so that a wrong URL or password costs the ACS one session.
	if err := t.register(ctx, 1, firstRate); err != nil {
		return plan.ACS{}, err
	}
	s := search{idleTime: t.timeIdleACS(ctx)}
	for t.result.LimitedBy == "" {
		rate := s.next(t.MaxRate)
		step, err := t.step(ctx, rate, &s)
		if err != nil {
			return plan.ACS{}, err
		}
		if limit := s.perSecondLimit(step); limit > 0 {
			t.result.LimitedBy = LimitACS
			return plan.ACS{Capacity: limit, RetryAfter: step.round.firstFailure().RetryAfter}, nil
		}
		t.result.LimitedBy = t.learn(&s, rate, step)
		if t.result.LimitedBy != "" && s.sustained == 0 {
			return plan.ACS{}, fmt.Errorf("no rate was sustained: at %s sessions a second the verdict was %q", report.Rate(rate), step.Verdict)
		}
	}
	return t.describeQueue(s), nil
}

// timeIdleACS boots one box at a time, since even the first step may be too much for the ACS.
func (t *tuner) timeIdleACS(ctx context.Context) time.Duration {
	var sessions []time.Duration
	start := time.Now()
	for range soloBoots {
		sleep(ctx, time.Duration(float64(time.Second)/min(firstRate, t.MaxRate)))
		if r := t.play(ctx, t.registered, []time.Duration{0}, stopAt{failures: 1, open: 1}); r.pace().sessions > 0 {
			sessions = append(sessions, r.pace().typical)
		}
		if time.Since(start) > soloTime {
			break
		}
	}
	return median(sessions)
}

// learn adds a step to the search, and returns what ends the ramp, if anything does.
func (t *tuner) learn(s *search, asked float64, step Step) Limit {
	const leastGain = 1.1
	switch step.Verdict {
	case GeneratorBehind:
		return LimitGenerator
	case Sustained:
		gained := step.Rate > s.sustained*leastGain
		s.sustained = max(s.sustained, step.Rate)
		if s.overloaded == 0 && step.Rate < asked/leastGain && !gained {
			return LimitGenerator
		}
		if s.overloaded == 0 && asked == t.MaxRate {
			return LimitCeiling
		}
	default:
		s.overloaded = step.Rate
	}
	outOfTime := time.Since(t.started) > rampTime
	switch {
	case s.overloaded > 0 && (outOfTime || s.next(t.MaxRate) == 0):
		return LimitACS
	case outOfTime:
		return LimitTime
	}
	return ""
}

func (t *tuner) step(ctx context.Context, rate float64, s *search) (Step, error) {
	if s.overloaded == 0 {
		// An ACS that takes no more new boxes shows a sign of overload. Those that it has are enough to go on with.
		err := t.register(ctx, boxesFor(rate, s.idleTime), max(s.sustained*0.6, min(rate, firstRate)))
		if err != nil && len(t.registered) < minBoxes {
			return Step{}, err
		}
		if errors.Is(err, errNoSockets) {
			return Step{Verdict: GeneratorBehind}, nil
		}
		if err != nil {
			t.progressf("Going on with %s: %v.", report.Boxes(len(t.registered)), err)
			s.overloaded = rate
			rate = max(s.next(t.MaxRate), s.sustained)
		}
	}
	length := min(max(minStepTime, 5*s.idleTime), maxStepTime)
	count := max(minStepBoots, int(rate*length.Seconds()))
	r := t.play(ctx, t.registered, evenly(count, rate), stopAt{failures: 1, outlastRefusals: true, open: MaxBoxes})
	if ctx.Err() != nil {
		return Step{}, context.Cause(ctx)
	}
	session := r.pace().typical
	if r.pace().sessions >= steadySample {
		s.idleTime = min(s.idleTime, session)
	}
	planned := float64(len(r.boots)) / rate
	step := Step{
		Rate: rate * (planned / (planned + r.lost.Seconds())), Sessions: len(r.boots), Failed: r.count(failed),
		SessionMS: session.Seconds() * 1000, Verdict: s.judge(r), round: r,
	}
	t.result.Steps = append(t.result.Steps, step)
	t.progressf("%s a second: %s (a session took %s, %s of %s failed).", report.Rate(step.Rate), step.Verdict,
		report.Seconds(session.Seconds()), report.Count(step.Failed), report.Count(step.Sessions))
	if step.Verdict != Sustained {
		sleep(ctx, restTime)
	}
	return step, nil
}

func (s search) judge(r round) Verdict {
	p := r.pace()
	failure := r.firstFailure()
	slow := s.isSlow(p)
	switch {
	case failure != nil && failure.NoSockets:
		return GeneratorBehind
	case failure != nil && failure.Refused:
		return Refused
	case failure != nil:
		return Failed
	case (slow || r.piledUp) && p.bootTime*generatorShare > p.typical-s.idleTime:
		return GeneratorBehind
	case r.piledUp && !slow && r.boots[len(r.boots)-1].open >= MaxBoxes:
		return GeneratorBehind
	case slow || r.piledUp:
		return Slowed
	}
	return Sustained
}
