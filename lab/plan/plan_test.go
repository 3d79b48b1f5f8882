package plan

import (
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/jitter"
)

func defaults() Settings {
	return Settings{Jitter: jitter.DefaultPolicy(), Retry: jitter.DefaultRetry(), Interval: time.Hour}
}

func mustMake(t testing.TB, site Site, current Settings) *Plan {
	t.Helper()
	plan, err := Make(site, current)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func TestTheRecommendationTamesALargeStorm(t *testing.T) {
	for seed := range uint64(2) {
		plan := mustMake(t, Site{Devices: 100_000, ACS: ACS{Capacity: 500}, Seed: seed}, defaults())
		if refusals := float64(plan.Current.Refusals); math.Abs(refusals-370_000) > 10_000 {
			t.Errorf("seed %d: %v refusals with 10 s, want about 370,000", seed, refusals)
		}
		if plan.Recommended.Refusals*100 > plan.Current.Refusals {
			t.Errorf("seed %d: %d refusals are not 100 times fewer", seed, plan.Recommended.Refusals)
		}
		if all := *plan.Recommended.AllInSeconds; all < 200 || all > 1.25*200 {
			t.Errorf("seed %d: all are in after %v s, where 200 s is the limit", seed, all)
		}
	}
}

// With a retry table of exactly 5 s, the course can be worked out by hand.
func TestAStormWithoutChance(t *testing.T) {
	current := Settings{Jitter: jitter.DefaultPolicy(), Retry: jitter.Retry{MinimumWait: 5 * time.Second, Multiplier: 1000}}
	got := mustMake(t, Site{Devices: 250, ACS: ACS{Capacity: 100}}, current).NoDelay
	if want := []int{250, 0, 0, 0, 0, 150, 0, 0, 0, 0, 50}; !reflect.DeepEqual(got.Arrivals, want) ||
		got.Refusals != 200 || got.PeakRate != 250 || *got.AllInSeconds != 10 {
		t.Errorf("got %+v", got)
	}
}

func TestRetryAfterHoldsBoxesBack(t *testing.T) {
	current := defaults()
	current.Interval = time.Minute // its slots must not cut the wait short
	got := mustMake(t, Site{Devices: 1000, ACS: ACS{Capacity: 500, RetryAfter: 100 * time.Second}}, current).NoDelay
	if got.In[99] != 500 || *got.AllInSeconds < 190 || *got.AllInSeconds > 200 {
		t.Errorf("%d are in after 100 s and all after %v s", got.In[99], *got.AllInSeconds)
	}
}

func TestACrowdedIntervalIsLengthened(t *testing.T) {
	current := defaults()
	current.Interval = 10 * time.Second
	plan := mustMake(t, Site{Devices: 1200, ACS: ACS{Capacity: 100}}, current)
	if !strings.Contains(plan.Config, "interval: 120s") || len(plan.Page().Warnings) != 1 || plan.Recommended.Refusals > 30 {
		t.Errorf("%d refusals with\n%s", plan.Recommended.Refusals, plan.Config)
	}
}

func TestTheWindowStaysWithinTheAgentsLimit(t *testing.T) {
	if got, err := Recommend(Site{Devices: 60_000, ACS: ACS{Capacity: 1}}, defaults()); err != nil || got.Jitter.BootMax != jitter.MaxWindow {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestEqualSitesGiveEqualPlans(t *testing.T) {
	site := Site{Devices: 3000, ACS: ACS{Capacity: 100}}
	if !reflect.DeepEqual(mustMake(t, site, defaults()), mustMake(t, site, defaults())) {
		t.Error("two plans differ")
	}
}

func TestImpossibleSitesAreExplained(t *testing.T) {
	for want, site := range map[string]Site{
		"devices must":       {Devices: 0, ACS: ACS{Capacity: 1}},
		"not 10000001":       {Devices: MaxDevices + 1, ACS: ACS{Capacity: 1000}},
		"not NaN":            {Devices: 1, ACS: ACS{Capacity: math.NaN()}},
		"fleet must":         {Devices: 2, Fleet: 1},
		"headroom must":      {Devices: 1, Headroom: 100},
		"give its queue":     {Devices: 1, ACS: ACS{Capacity: 2, OverloadedCapacity: 1}},
		"capacity must":      {Devices: 1},
		"raise the capacity": {Devices: 1_000_000, ACS: ACS{Capacity: 10}},
	} {
		if _, err := Make(site, defaults()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q in %v", want, err)
		}
	}
}

func BenchmarkMillionBoxes(b *testing.B) {
	for b.Loop() {
		mustMake(b, Site{Devices: 1_000_000, ACS: ACS{Capacity: 500}}, defaults())
	}
}
