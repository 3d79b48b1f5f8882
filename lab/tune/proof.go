package tune

import (
	"context"
	"slices"
	"time"

	"github.com/stbagent/stbagent/jitter"
	"github.com/stbagent/stbagent/lab/plan"
	"github.com/stbagent/stbagent/lab/report"
)

const (
	proofTime = 20 * time.Second
	maxProofs = 5
	// quietTime comes before each proof. A storm meets an idle ACS, which is slower at first than one that is kept busy.
	quietTime = 8 * time.Second
	// failuresPerBoot is what a proof tolerates of a limit on each second, which random arrivals
	// exceed now and then. A queue absorbs those, so there any failure counts.
	failuresPerBoot = 0.001
	// drainTime is how long after the last boot a proof may end, beyond a usual session or two.
	drainTime = 2 * time.Second

	// After a failed proof, the capacity of a queueing ACS is cut to lowerCapacity of
	// itself. A limit on each second is known exactly, and gets moreHeadroom instead.
	lowerCapacity = 0.8
	moreHeadroom  = 15
)

// Proof is a short storm with at least the arrival rate of the planned one at its busiest.
type Proof struct {
	BootMaxSeconds float64 `json:"boot_max_seconds"`
	// Rate is what was really offered, over Seconds.
	Rate     float64 `json:"rate"`
	Seconds  float64 `json:"duration_seconds"`
	Boots    int     `json:"boots"`
	Refusals int     `json:"refusals"`
	Failed   int     `json:"failed"`
	Passed   bool    `json:"passed"`
	// GeneratorBehind means that the storm was gentler than the plan's, and proves nothing.
	GeneratorBehind bool `json:"generator_behind"`
}

// prove tries the plan, and widens it until it passes or time is short. It returns the site to plan for.
func (t *tuner) prove(ctx context.Context, site plan.Site, current plan.Settings) (plan.Site, error) {
	for range maxProofs {
		settings, err := plan.Recommend(site, current)
		if err != nil {
			return site, err
		}
		if time.Since(t.started)+quietTime+proofTime+drainTime+2*site.SessionTime > loadTime {
			break
		}
		sleep(ctx, quietTime)
		proof, played := t.storm(ctx, site, settings)
		if ctx.Err() != nil && time.Since(t.started) < loadTime {
			return site, context.Cause(ctx)
		}
		t.result.Proofs = append(t.result.Proofs, proof)
		t.progressf("%s of %s boots failed: %s.", report.Count(proof.Failed), report.Count(proof.Boots), proof.verdict())
		if proof.Passed {
			t.result.Proven = true
			break
		}
		if proof.GeneratorBehind && proof.Failed == 0 {
			t.result.LimitedBy = LimitGenerator
		}
		if site.Queue == 0 {
			site.Headroom = min(site.Headroom+moreHeadroom, plan.MaxHeadroom)
		} else {
			site.Capacity = roundRate(site.Capacity * lowerCapacity)
			if site.Queue == plan.UnlimitedQueue {
				site.ACS = t.withRefusals(site.ACS, []round{played})
			}
		}
	}
	return site, nil
}

// storm boots boxes after delays that are drawn as the agent draws them. Extra boots stand for the periodic Informs.
func (t *tuner) storm(ctx context.Context, site plan.Site, settings plan.Settings) (Proof, round) {
	rate := plan.PeakRate(site, settings)
	// A queue that has failed a proof fails only now and then at a little less, and may pass by
	// luck. So it must show its whole capacity, which leaves the plan its headroom for bad luck.
	if site.Queue != 0 && len(t.result.Proofs) > 0 {
		rate = max(rate, site.Capacity)
	}
	window := jitter.Window{Max: min(max(settings.Jitter.BootMax, site.BootSpread), proofTime)}
	schedule := make([]time.Duration, max(1, int(rate*window.Max.Seconds())))
	random := jitter.NewSource("tune", site.Seed+uint64(len(t.result.Proofs)))
	for i := range schedule {
		schedule[i] = window.Draw(random)
	}
	slices.Sort(schedule)
	t.progressf("Trying a window of %s on a storm of %s boots in %s.",
		report.Seconds(settings.Jitter.BootMax.Seconds()), report.Count(len(schedule)), report.Seconds(window.Max.Seconds()))

	tolerated := 0
	if site.Queue == 0 {
		tolerated = int(float64(len(schedule)) * failuresPerBoot)
	}
	start := time.Now()
	r := t.play(ctx, t.registered, schedule, stopAt{failures: tolerated + 1, open: MaxBoxes})
	length := window.Max + r.lost
	drained := time.Since(start) <= length+drainTime+2*site.SessionTime
	complete := len(r.boots) == len(schedule)
	onTime := r.lost <= window.Max/10+maxCatchUp*10
	return Proof{
		BootMaxSeconds: settings.Jitter.BootMax.Seconds(), Rate: float64(len(schedule)) / length.Seconds(), Seconds: time.Since(start).Seconds(),
		Boots: len(r.boots), Refusals: r.count(refused), Failed: r.count(failed),
		GeneratorBehind: !onTime,
		Passed:          complete && drained && onTime && r.count(failed) <= tolerated,
	}, r
}

func (p Proof) verdict() string {
	switch {
	case p.Passed:
		return "passed"
	case p.Failed > 0:
		return "too many failures"
	case p.GeneratorBehind:
		return string(GeneratorBehind)
	}
	return "too slow"
}
