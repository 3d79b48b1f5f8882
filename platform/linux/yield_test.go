package linux

import (
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"
)

func niceOf(thread int) int {
	priority, _ := unix.Getpriority(unix.PRIO_PROCESS, thread)
	return 20 - priority
}

func TestOnlyYieldingWorkHasALowPriority(t *testing.T) {
	usual := niceOf(0)
	for range 50 {
		err := new(Box).Yielding(func() error {
			if got, want := niceOf(0), max(usual, yieldingNice); got != want {
				t.Errorf("the work has nice %d, want %d", got, want)
			}
			return io.EOF
		})
		if !errors.Is(err, io.EOF) {
			t.Errorf("got %v, want the work's error", err)
		}
		if caller, main := niceOf(0), niceOf(unix.Getpid()); caller != usual || main != usual {
			t.Fatalf("afterwards the caller has nice %d and the main thread %d, want %d", caller, main, usual)
		}
	}
}

func TestAChangeOfTheAutogroupOutwaitsTheKernelsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		allowed := time.Now().Add(100 * time.Millisecond)
		var changes int
		retryWhileBusy(func() error {
			if time.Now().Before(allowed) {
				return unix.EAGAIN
			}
			changes++
			return nil
		})
		if changes != 1 {
			t.Errorf("it was changed %d times", changes)
		}
	})
}
