package jitter

import (
	"math"
	"testing"
	"time"
)

func TestReconnectGivesTheWindowsOfTR181(t *testing.T) {
	standard := Reconnect{Initial: time.Minute, Max: 30720 * time.Second, Multiplier: 2000, Attempts: 16}
	for i, minutes := range []int{1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 512, 512, 512, 512, 512, 512, 1} {
		if got := standard.Window(i + 1); got != (Window{Max: time.Duration(minutes) * time.Minute}) {
			t.Errorf("retry %d: got %v", i+1, got)
		}
	}
	extreme := Reconnect{Initial: 65535 * time.Second, Max: math.MaxUint32 * time.Second, Multiplier: 65535}
	if got := extreme.Window(math.MaxInt32); got != (Window{Max: longestRetry}) {
		t.Errorf("the extremes give %v", got)
	}
}
