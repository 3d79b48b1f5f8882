package linux

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/stbagent/stbagent/platform"
)

// Watch implements platform.Box. If the kernel refuses to report on the network
// or on the clock, the error says so and the other is still watched.
func (*Box) Watch(ctx context.Context, notify func(platform.Change)) error {
	return errors.Join(
		watchNetwork(ctx, func() { notify(platform.NetworkChanged) }),
		watchClock(ctx, func() { notify(platform.ClockChanged) }),
	)
}

// watchClock relies on a timer that is never armed. The kernel still cancels
// it at each clock step and resume. It has no expiry date, so it works after 2038.
func watchClock(ctx context.Context, changed func()) error {
	fd, err := unix.TimerfdCreate(unix.CLOCK_REALTIME, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return os.NewSyscallError("timerfd_create", err)
	}
	timer := os.NewFile(uintptr(fd), "timerfd")
	if err := unix.TimerfdSettime(fd, unix.TFD_TIMER_ABSTIME|unix.TFD_TIMER_CANCEL_ON_SET, &unix.ItimerSpec{}, nil); err != nil {
		_ = timer.Close()
		return os.NewSyscallError("timerfd_settime", err)
	}
	go readEvents(ctx, timer, 8, unix.ECANCELED, func([]byte) { changed() })
	return nil
}

// readEvents waits in Go's poller and calls handle for each read until ctx ends. The
// error named by signal is an event too, with no data.
func readEvents(ctx context.Context, file *os.File, size int, signal unix.Errno, handle func([]byte)) {
	defer file.Close()
	defer context.AfterFunc(ctx, func() { _ = file.Close() })()
	buffer := make([]byte, size)
	for {
		n, err := file.Read(buffer)
		if ctx.Err() != nil || err != nil && !errors.Is(err, signal) {
			return
		}
		handle(buffer[:n])
	}
}
