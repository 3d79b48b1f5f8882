// Package timerslack lets the kernel delay the agent's timers by a little, to save wake-ups.
package timerslack

import (
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	kernelDefault = 50 * time.Microsecond
	relaxed       = time.Millisecond
)

// Relax applies to every thread of the process. While any Go code runs, the runtime's
// monitor thread naps for 20 µs at a time, which costs a short session a fifth of its CPU.
func Relax() {
	// It fails only in a build with cgo, or where the kernel refuses. Either does no harm.
	_, _, _ = syscall.AllThreadsSyscall(unix.SYS_PRCTL, unix.PR_SET_TIMERSLACK, uintptr(relaxed), 0)
}

// Usual calls start, whose child process then has the kernel's default slack. A child
// takes its slack from the thread that starts it, and a hook may start the player.
func Usual(start func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	own, err := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0)
	if err == nil {
		set(kernelDefault)
		defer set(time.Duration(own))
	}
	return start()
}

func set(slack time.Duration) {
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(slack), 0, 0, 0) // It works wherever reading the slack does.
}
