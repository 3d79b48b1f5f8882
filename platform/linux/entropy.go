package linux

import (
	"context"
	"unsafe"

	"golang.org/x/sys/unix"
)

// AwaitEntropy returns once crypto/rand will not block. Kernels from 3.17 to 5.3
// can take minutes to gather entropy on a box that has no hardware generator.
func AwaitEntropy(ctx context.Context) error {
	ready := make(chan struct{})
	go func() {
		defer close(ready)
		// unix.Getrandom may wait in the vDSO, where it keeps other goroutines from running.
		var one byte
		for errno := unix.EINTR; errno == unix.EINTR; {
			_, _, errno = unix.Syscall(unix.SYS_GETRANDOM, uintptr(unsafe.Pointer(&one)), 1, 0)
		}
	}()
	select {
	case <-ready:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
