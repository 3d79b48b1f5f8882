package jitter

import (
	"fmt"
	"testing"
	"time"
)

// requireUniform applies a chi-squared test with 19 degrees of freedom at p = 0.001.
func requireUniform(t *testing.T, draws []time.Duration, span time.Duration) {
	t.Helper()
	var bins [20]float64
	for _, d := range draws {
		bins[min(19, int(d*20/span))]++
	}
	expected, chi := float64(len(draws))/20, 0.0
	for _, n := range bins {
		chi += (n - expected) * (n - expected) / expected
	}
	if chi > 43.8 {
		t.Errorf("not uniform: chi-squared %.1f, bins %v", chi, bins)
	}
}

func TestBootDelayIsUniformAndReachesBothEnds(t *testing.T) {
	// Every box has the same system seed, as unseeded boxes do.
	draws, seen := make([]time.Duration, 150000), map[time.Duration]bool{}
	for i := range draws {
		draws[i] = DefaultPolicy().Window(Boot).Draw(NewSource(fmt.Sprint("box", i), 7))
		if d := draws[i]; d < 0 || d > 10*time.Second || d%time.Millisecond != 0 {
			t.Fatalf("drew %v", d)
		}
		seen[draws[i]] = true
	}
	if !seen[0] || !seen[10*time.Second] {
		t.Errorf("0 ms drawn: %v; 10,000 ms drawn: %v", seen[0], seen[10*time.Second])
	}
	requireUniform(t, draws, 10*time.Second)
}

func TestSystemSeedChangesTheDraws(t *testing.T) {
	if NewSource("box", 1).Uint64() == NewSource("box", 2).Uint64() {
		t.Error("one box draws the same number at every boot")
	}
}

func TestWindowsFollowTheBootWindow(t *testing.T) {
	policy := Policy{BootMin: time.Second, BootMax: time.Minute, WakeupMax: new(time.Duration(0))}
	if got := policy.Window(NetworkBack); got != (Window{time.Second, time.Minute}) {
		t.Errorf("network window: %v", got)
	}
	if got := policy.Window(Wakeup); got != (Window{}) {
		t.Errorf("wake-up window: %v", got)
	}
}

func TestWindowsOfBootsOutsideAStorm(t *testing.T) {
	const s = time.Second
	for _, c := range []struct {
		boot  Window
		limit *time.Duration
		want  Window
	}{
		{Window{0, 10 * s}, nil, Window{0, 10 * s}},
		{Window{0, time.Hour}, nil, Window{0, 10 * s}},
		{Window{30 * s, time.Hour}, nil, Window{30 * s, 40 * s}},
		{Window{s, 3 * s}, nil, Window{s, 3 * s}},
		{Window{30 * s, 40 * s}, new(time.Hour), Window{30 * s, time.Hour}},
		{Window{30 * s, time.Hour}, new(5 * s), Window{0, 5 * s}},
	} {
		for _, cause := range []Cause{CauseOfBoot(true, true), CauseOfBoot(false, false)} {
			policy := Policy{BootMin: c.boot.Min, BootMax: c.boot.Max, WakeupMax: new(time.Minute)}
			*policy.Limit(cause) = c.limit
			if got := policy.Window(cause); got != c.want || policy.Window(CauseOfBoot(false, true)) != c.boot {
				t.Errorf("cause %d with the boot window %v: got %v, want %v", cause, c.boot, got, c.want)
			}
			if during := policy.DuringBoot(cause); during.Window(NetworkBack) != c.want || during.Window(Wakeup).Max != time.Minute {
				t.Errorf("cause %d with the boot window %v: %+v during the boot", cause, c.boot, during)
			}
		}
	}
}

func TestRetryTable(t *testing.T) {
	for i, low := range []int{5, 10, 20, 40, 80, 160, 320, 640, 1280, 2560, 2560, 2560} {
		if got := DefaultRetry().Window(i + 1); got != (Window{time.Duration(low) * time.Second, time.Duration(2*low) * time.Second}) {
			t.Errorf("retry %d: %v", i+1, got)
		}
	}
	extreme := Retry{MinimumWait: 65535 * time.Second, Multiplier: 65535}.Window(10)
	if extreme.Min <= 0 || extreme.Max != longestRetry || extreme.Min >= extreme.Max {
		t.Errorf("extreme table: %v", extreme)
	}
	if flat := (Retry{MinimumWait: time.Second, Multiplier: 1000}).Wait(9, 0, 0, NewSource("", 0)); flat != time.Second {
		t.Errorf("flat table: %v", flat)
	}
}

func TestRetryAfter(t *testing.T) {
	for _, c := range []struct {
		name       string
		row        int
		retryAfter time.Duration
		want       Window
	}{
		{"up to twice the value", 1, time.Minute, Window{time.Minute, 2 * time.Minute}},
		{"no less than the table", 8, time.Second, Window{640 * time.Second, 1280 * time.Second}},
		{"near the cap", 1, 45 * time.Minute, Window{45 * time.Minute, time.Hour}},
		{"past the cap, and still spread", 1, 1 << 62, Window{30 * time.Minute, time.Hour}},
	} {
		t.Run(c.name, func(t *testing.T) {
			random, offsets := NewSource(c.name, 0), make([]time.Duration, 5000)
			for i := range offsets {
				wait := DefaultRetry().Wait(c.row, c.retryAfter, time.Hour, random)
				if wait < c.want.Min || wait > c.want.Max {
					t.Fatalf("waited %v", wait)
				}
				offsets[i] = wait - c.want.Min
			}
			requireUniform(t, offsets, c.want.Max-c.want.Min)
		})
	}
}

func TestUntilSlot(t *testing.T) {
	now := time.Date(2040, 3, 1, 12, 0, 10, 500_000, time.UTC)
	for _, year := range []int{1, 1970, 2040, 9999} {
		reference := time.Date(year, 6, 1, 0, 15, 0, 0, time.UTC)
		if slot := now.Add(UntilSlot(now, reference, time.Hour)); !slot.Equal(time.Date(2040, 3, 1, 12, 15, 0, 0, time.UTC)) {
			t.Errorf("reference in year %d: next slot at %v", year, slot)
		}
	}
	if got := UntilSlot(time.Unix(7200, 0), time.Unix(0, 0), time.Hour); got != time.Hour {
		t.Errorf("on a slot, the next is %v away", got)
	}
}

func TestOwnPhasesCoverTheInterval(t *testing.T) {
	now, waits := time.Unix(0, 0), make([]time.Duration, 20000)
	for i := range waits {
		waits[i] = UntilSlot(now, OwnReference(fmt.Sprint("box", i), "periodic", 24*time.Hour), 24*time.Hour)
	}
	requireUniform(t, waits, 24*time.Hour)
}
