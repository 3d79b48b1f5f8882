package systemd

import (
	"context"
	"log/slog"
	"os"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// watch runs a watchdog on virtual time. expect lets time pass, and counts the pings in it.
func watch(t *testing.T, period time.Duration, test func(w *Watchdog, expect func(length time.Duration, want int32))) {
	synctest.Test(t, func(t *testing.T) {
		var pings atomic.Int32
		w := NewWatchdog(Service{watchdog: period}, slog.New(slog.DiscardHandler))
		w.ping = func() error {
			pings.Add(1)
			return nil
		}
		go w.Run(t.Context())
		test(w, func(length time.Duration, want int32) {
			t.Helper()
			<-time.After(length)
			synctest.Wait()
			if got := pings.Swap(0); got != want {
				t.Errorf("%d pings in %v, want %d", got, length, want)
			}
		})
	})
}

func TestPingsStopWhileACheckIsOverItsLimit(t *testing.T) {
	watch(t, 3*time.Minute, func(w *Watchdog, expect func(time.Duration, int32)) {
		expect(time.Hour, 60)

		proceed := make(chan struct{})
		stop := w.Require(
			Check{Limit: time.Minute, Call: func(context.Context) {}},
			Check{Limit: 10 * time.Minute, Call: func(ctx context.Context) {
				select {
				case <-proceed:
				case <-ctx.Done():
				}
			}})
		for range 6 {
			expect(10*time.Minute, 10)
			proceed <- struct{}{}
		}
		expect(time.Hour, 11)
		proceed <- struct{}{}
		expect(time.Hour, 11)

		stop()
		expect(time.Hour, 60)
	})
}

func TestNoWatchdogMeansNoPings(t *testing.T) {
	watch(t, 0, func(_ *Watchdog, expect func(time.Duration, int32)) { expect(time.Hour, 0) })
}

func TestTakeFromEnvironment(t *testing.T) {
	for _, c := range []struct {
		socket, microseconds, pid string
		want                      time.Duration
	}{
		{"/notify", "180000000", strconv.Itoa(os.Getpid()), 3 * time.Minute},
		{"@notify", "180000000", "", 3 * time.Minute},
		{"/notify", "180000000", strconv.Itoa(os.Getpid() + 1), 0},
		{"/notify", "", "", 0},
		{"", "180000000", "", 0},
	} {
		variables := map[string]string{"NOTIFY_SOCKET": c.socket, "WATCHDOG_USEC": c.microseconds, "WATCHDOG_PID": c.pid}
		for name, value := range variables {
			t.Setenv(name, value)
		}
		if got := TakeFromEnvironment(); got != (Service{c.socket, c.want}) {
			t.Errorf("%v gave %v", c, got)
		}
		for name := range variables {
			if _, left := os.LookupEnv(name); left {
				t.Errorf("hooks would inherit %s", name)
			}
		}
	}
}
