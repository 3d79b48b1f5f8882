package timerslack

import (
	"os/exec"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

func TestChildHasTheUsualSlackAndItsParentKeepsItsOwn(t *testing.T) {
	runtime.LockOSThread() // The thread ends with the test.
	set(relaxed)
	var printed []byte
	err := Usual(func() (err error) {
		printed, err = exec.Command("cat", "/proc/self/timerslack_ns").Output()
		return err
	})
	if string(printed) != "50000\n" || err != nil {
		t.Errorf("the child has %q, %v", printed, err)
	}
	if own, err := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0); own != int(relaxed) {
		t.Errorf("the parent has %d, %v", own, err)
	}
}
