package dvb

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stbagent/stbagent/platform"
)

func TestHungDriverCostsOneWaitAndOneThread(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var opens atomic.Int32
		release := make(chan struct{})
		hung := &tuner{open: func(string) (device, error) {
			opens.Add(1)
			<-release
			return terrestrialDriver(), nil
		}}
		start := time.Now()
		for range 5 {
			_, infoErr := hung.Info(t.Context())
			if _, err := hung.Reception(t.Context()); !errors.Is(err, errNoAnswer) || !errors.Is(infoErr, errNoAnswer) {
				t.Fatalf("got %v and %v", infoErr, err)
			}
		}
		if waited := time.Since(start); waited != driverTimeout || opens.Load() != 1 {
			t.Errorf("waited %s and opened %d times", waited, opens.Load())
		}
		close(release)
		synctest.Wait()
		if !mustReceive(t, hung).Locked {
			t.Error("no lock after the driver recovered")
		}
	})
}

func TestSharedHardwareIsBusyRatherThanBroken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const kernelWait = 5 * time.Second
		sibling := &tuner{open: func(string) (device, error) {
			time.Sleep(kernelWait)
			return nil, unix.EBUSY
		}}
		for _, want := range []error{errNoAnswer, platform.ErrTunerBusy} {
			if _, err := sibling.Reception(t.Context()); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
			time.Sleep(kernelWait)
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := sibling.Reception(ctx); !errors.Is(err, context.Canceled) {
			t.Errorf("a cancelled request got %v", err)
		}
		time.Sleep(2 * kernelWait)
	})
}

func touch(t *testing.T, root string, nodes ...string) {
	t.Helper()
	for _, node := range nodes {
		path := filepath.Join(root, node)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestFinder(t *testing.T) {
	finder := Finder{Root: filepath.Join(t.TempDir(), "a[1]")}
	expect := func(want string) {
		t.Helper()
		got := ""
		for _, tuner := range finder.Tuners() {
			got += fmt.Sprintf("%d=%s ", tuner.Number(), tuner.Device())
		}
		if got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	expect("")
	touch(t, finder.Root, "dev/dvb/adapter1/frontend10", "dev/dvb/adapter1/frontend9", "dev/dvb/adapter1/demux0", "dev/dvb/adapter10/frontend0",
		"dev/dvb1.frontend9", "dev/dvb1.demux0")
	expect("1=/dev/dvb/adapter1/frontend9 2=/dev/dvb/adapter1/frontend10 3=/dev/dvb/adapter10/frontend0 ")

	touch(t, finder.Root, "dev/dvb/adapter0/frontend0")
	if err := os.RemoveAll(filepath.Join(finder.Root, "dev/dvb/adapter1")); err != nil {
		t.Fatal(err)
	}
	expect("3=/dev/dvb/adapter10/frontend0 4=/dev/dvb/adapter0/frontend0 ")

	if err := os.RemoveAll(filepath.Join(finder.Root, "dev/dvb")); err != nil {
		t.Fatal(err)
	}
	expect("5=/dev/dvb1.frontend9 ")
	if _, err := finder.Tuners()[0].Reception(t.Context()); err == nil || !strings.HasPrefix(err.Error(), "FE_GET_INFO") {
		t.Errorf("a plain file gave %v", err)
	}
}

func TestNodeIsOpenedReadOnlyAndNonBlocking(t *testing.T) {
	root := t.TempDir()
	touch(t, root, "frontend0")
	d, err := openNode(filepath.Join(root, "frontend0"))
	if err != nil {
		t.Fatal(err)
	}
	defer d.close()
	flags, err := unix.FcntlInt(uintptr(d.(descriptor)), unix.F_GETFL, 0)
	if err != nil || flags&(unix.O_ACCMODE|unix.O_NONBLOCK) != unix.O_RDONLY|unix.O_NONBLOCK {
		t.Errorf("flags %#o, %v", flags, err)
	}
}
