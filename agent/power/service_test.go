package power

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/platform"
	"github.com/stbagent/stbagent/platform/sim"
)

type countingRunner struct{ runs atomic.Int32 }

func (r *countingRunner) Run(context.Context, platform.Command, []byte) ([]byte, error) {
	r.runs.Add(1)
	return nil, nil
}

// newService returns a Service that has not been started, and a check of how often it has rebooted.
func newService(t *testing.T) (s *Service, expectReboots func(int32)) {
	runner := new(countingRunner)
	s = New(Deps{
		Store: state.InMemory(), Clock: sim.New("SN1"), BootID: "1", Runner: runner, Log: slog.New(slog.DiscardHandler),
		Hooks:         platform.Hooks{Reboot: platform.Command{"reboot"}},
		BarInstallers: func() (func(), bool) { return func() {}, true },
		Announce:      func(State) {},
		Idle:          func() {},
		Changed:       func() {},
	})
	t.Cleanup(s.Close)
	return s, func(want int32) {
		t.Helper()
		synctest.Wait()
		if got := runner.runs.Load(); got != want {
			t.Errorf("%d reboots, want %d", got, want)
		}
	}
}

func TestUpgradeMayAskForItsRebootBeforeTheStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, expectReboots := newService(t)
		s.RebootForUpgrade()
		expectReboots(0)
		s.Start(t.Context())
		expectReboots(1)
	})
}

func TestRebootWaitsForEverySession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, expectReboots := newService(t)
		s.Start(t.Context())
		first, _ := s.Hold(false)
		second, _ := s.Hold(false)
		if err := s.Reboot("key"); err != nil {
			t.Fatal(err)
		}
		first(true)
		time.Sleep(time.Hour)
		expectReboots(0)
		second(true)
		expectReboots(1)

		_, ordinary := s.Hold(false)
		_, urgent := s.Hold(true)
		if ordinary || !urgent {
			t.Errorf("while the box goes down, an ordinary session may open: %v, and an urgent one: %v", ordinary, urgent)
		}
	})
}
