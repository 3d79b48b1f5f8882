package plan

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/jitter"
)

func withoutPeriodic() Settings {
	settings := defaults()
	settings.Interval = 0
	return settings
}

func TestAQueueDelaysWhatALimitRefuses(t *testing.T) {
	// 100 are done after 1 s. The other 50 come back after exactly 5 s, and take 0.5 s.
	current := Settings{Jitter: jitter.DefaultPolicy(), Retry: jitter.Retry{MinimumWait: 5 * time.Second, Multiplier: 1000}}
	got := mustMake(t, Site{Devices: 150, ACS: ACS{Capacity: 100, Queue: 100}}, current).NoDelay
	if got.Refusals != 50 || got.In[1] != 100 || *got.AllInSeconds != 5.5 {
		t.Errorf("got %+v", got)
	}
}

func TestAnOverloadedACSSlowsDown(t *testing.T) {
	site := Site{Devices: 1000, ACS: ACS{Capacity: 100, Queue: UnlimitedQueue, OverloadedCapacity: 50}}
	plan := mustMake(t, site, withoutPeriodic())
	if all := *plan.NoDelay.AllInSeconds; all < 19 || all > 20 || plan.NoDelay.Refusals != 0 {
		t.Errorf("got %+v", plan.NoDelay)
	}
	if plan.BootMaxSeconds < 20 {
		t.Errorf("%v s is too short to recover from a burst", plan.BootMaxSeconds)
	}
}

func TestTheWindowSuitsAnACSThatCollapsesUnderLoad(t *testing.T) {
	plan := mustMake(t, Site{Devices: 20_000, ACS: ACS{Capacity: 100, Queue: 5, OverloadedCapacity: 10}}, withoutPeriodic())
	if plan.BootMaxSeconds < 20_000/(10*maxLoad) || plan.Recommended.Refusals > 20 {
		t.Errorf("a window of %v s, with %d refusals", plan.BootMaxSeconds, plan.Recommended.Refusals)
	}
}

func TestBoxesGiveUpOnALongQueue(t *testing.T) {
	plan := mustMake(t, Site{Devices: 5000, ACS: ACS{Capacity: 100, Queue: UnlimitedQueue}}, withoutPeriodic())
	// The 3,001 whose turn comes within 30 s get in. The ACS works on the others in vain until 50 s.
	if got := plan.NoDelay; got.In[45] != 3001 || got.Timeouts < 1999 || *got.AllInSeconds < 69 {
		t.Errorf("%d were in after 45 s, with %d time-outs", got.In[45], got.Timeouts)
	}
	if got := plan.Recommended; got.Timeouts != 0 || *got.AllInSeconds > 1.15*50 {
		t.Errorf("got %+v", got)
	}
}

func TestAFractionalCapacity(t *testing.T) {
	current := Settings{Jitter: jitter.DefaultPolicy(), Retry: jitter.Retry{MinimumWait: time.Second, Multiplier: 1000}}
	for _, capacity := range []float64{0.25, 2.7} {
		plan := mustMake(t, Site{Devices: 270, ACS: ACS{Capacity: capacity}}, current)
		if all := *plan.NoDelay.AllInSeconds; math.Abs(all-270/capacity) > 1 {
			t.Errorf("at %v a second all were in after %v s", capacity, all)
		}
	}
}

func TestTheRestOfTheFleetTakesItsShare(t *testing.T) {
	site := Site{Devices: 10_000, ACS: ACS{Capacity: 500}}
	alone := mustMake(t, site, defaults())
	site.Fleet = 730_000 // the others send 200 a second
	among := mustMake(t, site, defaults())
	if ratio := among.BootMaxSeconds / alone.BootMaxSeconds; ratio < 1.6 || ratio > 2 || among.Recommended.Refusals > 50 {
		t.Errorf("%v s alone, and %v s with %d refusals", alone.BootMaxSeconds, among.BootMaxSeconds, among.Recommended.Refusals)
	}
	if quiet := among.NoDelay.Arrivals[2]; quiet < 150 || quiet > 250 {
		t.Errorf("%d attempts came before the first retry", quiet)
	}
	site.Fleet = 2_000_000
	if crowded := mustMake(t, site, defaults()); !crowded.ChangesInterval() {
		t.Errorf("got %s", crowded.Config)
	}
}

func TestBootTimesSpreadAStorm(t *testing.T) {
	site := Site{Devices: 10_000, BootSpread: 40 * time.Second, ACS: ACS{Capacity: 500}}
	plan := mustMake(t, site, withoutPeriodic())
	if plan.NoDelay.Refusals != 0 || plan.NoDelay.PeakRate > 320 || *plan.Current.AllInSeconds < 48 || plan.BootMaxSeconds != 1 {
		t.Errorf("got %+v", plan)
	}
}

func TestHeadroomLengthensTheWindow(t *testing.T) {
	if plan := mustMake(t, Site{Devices: 100_000, Headroom: 50, ACS: ACS{Capacity: 1000}}, withoutPeriodic()); plan.BootMaxSeconds != 200 {
		t.Errorf("got %v s", plan.BootMaxSeconds)
	}
}

func TestTheReportSaysWhichStormsItDoesNotCover(t *testing.T) {
	current := withoutPeriodic()
	current.Jitter.RebootMax = new(time.Minute)
	costs := mustMake(t, Site{Devices: 100_000, Headroom: 50, ACS: ACS{Capacity: 1000}}, current).costSection().Items
	if text := strings.Join(costs, " "); !strings.Contains(text, "switch on at most 5,000 at once") || !strings.Contains(text, "Reboot at most 30,000 boxes") {
		t.Errorf("got %s", text)
	}
}
