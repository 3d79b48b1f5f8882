package main

import (
	"runtime"
	"runtime/debug"
	"testing"
)

func TestGoVariablesWinOverTheMemoryDefaults(t *testing.T) {
	type settings struct {
		gcPercent  int
		limit      int64
		processors int
	}
	swap := func(s settings) settings {
		return settings{debug.SetGCPercent(s.gcPercent), debug.SetMemoryLimit(s.limit), runtime.GOMAXPROCS(s.processors)}
	}
	// The runtime reads the variables only at start, so the test applies them in its place.
	given := settings{77, 1 << 30, 3}
	for _, c := range []struct {
		gogc, gomemlimit, gomaxprocs string
		want                         settings
	}{
		{"77", "1GiB", "3", given},
		{"77", "", "", settings{77, busyMemoryLimit, 1}},
		{"", "1GiB", "", settings{busyGCPercent, 1 << 30, 1}},
	} {
		t.Setenv("GOGC", c.gogc)
		t.Setenv("GOMEMLIMIT", c.gomemlimit)
		t.Setenv("GOMAXPROCS", c.gomaxprocs)
		original := swap(given)
		tuner := newMemoryTuner()
		tuner.cleanUpTimer.Stop()
		tuner.cleanUp()
		if got := swap(original); got != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
