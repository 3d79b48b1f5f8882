package linux

import (
	"errors"
	"os"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// yieldingNice leaves work a tenth of a CPU that another program wants. Less would
// slow the whole agent, whose other goroutines wait while the work has Go's one processor.
const yieldingNice = 10

// Yielding implements platform.Yielder. Linux derives a thread's I/O priority from its nice value too.
func (*Box) Yielding(work func() error) error {
	// With autogroups, a nice value counts only within a session (sched(7)), so the
	// session's is lowered too. A session that we do not lead may hold the player.
	if session, _ := unix.Getsid(0); session == os.Getpid() {
		setSessionNice(yieldingNice)
		defer setSessionNice(0)
	}
	return onSpareThread(func() error {
		lowerThreadPriority()
		return work()
	})
}

func setSessionNice(nice int) {
	// Most boxes' kernels have no autogroups, so an error is usual.
	retryWhileBusy(func() error { return os.WriteFile("/proc/self/autogroup", []byte(strconv.Itoa(nice)), 0) })
}

// retryWhileBusy is needed since, without CAP_SYS_ADMIN, the kernel takes one change of any
// autogroup in 100 ms. Short work would otherwise leave the session's priority low.
func retryWhileBusy(change func() error) {
	const attempts, interval = 10, 110 * time.Millisecond
	for range attempts {
		if !errors.Is(change(), unix.EAGAIN) {
			return
		}
		time.Sleep(interval)
	}
}

func lowerThreadPriority() {
	// The system call gives 20 minus the nice value. Neither call can fail for the calling thread.
	priority, _ := unix.Getpriority(unix.PRIO_PROCESS, 0)
	_ = unix.Setpriority(unix.PRIO_PROCESS, 0, max(20-priority, yieldingNice))
}

// onSpareThread runs work on a thread that ends with it, since only root could raise its priority again.
func onSpareThread(work func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != os.Getpid() {
			result <- work()
			return
		}
		// The main thread cannot end. While it is held here, the next try gets another.
		defer runtime.UnlockOSThread()
		result <- onSpareThread(work)
	}()
	return <-result
}
