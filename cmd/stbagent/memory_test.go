package main

import (
	"runtime"
	"runtime/debug"
	"testing"
	"time"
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

// The work ends while the clean-up runs, and so allocates nothing after it.
func TestCleanUpDuringWorkIsRepeated(t *testing.T) {
	t.Setenv("GOGC", "100")
	t.Setenv("GOMEMLIMIT", "1GiB")
	t.Setenv("GOMAXPROCS", "1")
	tuner := newMemoryTuner()
	tuner.cleanUpTimer.Reset(time.Hour)
	inUse := make([]byte, 8<<20)
	tuner.cleanUp()
	tuner.cleanUpTimer.Stop()
	runtime.KeepAlive(inUse)

	tuner.idle()
	if planned := tuner.cleanUpTimer.Stop(); !planned {
		t.Error("what the work has let go of would be held for ever")
	}
}

// The heap need not have grown much: a request's compressor is smaller than
// idleHeadroom, and the clean-up before may have come during work too.
func TestCleanUpDuringSmallWorkIsRepeatedOnce(t *testing.T) {
	t.Setenv("GOGC", "100")
	t.Setenv("GOMEMLIMIT", "1GiB")
	t.Setenv("GOMAXPROCS", "1")
	tuner := newMemoryTuner()
	plansAfterCleanUp := func() bool {
		tuner.cleanUp()
		tuner.cleanUpTimer.Stop()
		tuner.idle()
		return tuner.cleanUpTimer.Stop()
	}
	plansAfterCleanUp()
	inUse := make([]byte, idleHeadroom/2)
	if !plansAfterCleanUp() {
		t.Error("what the work has let go of would be held for ever")
	}
	runtime.KeepAlive(inUse)
	if plansAfterCleanUp() {
		t.Error("an idle agent would go on cleaning up")
	}
}
