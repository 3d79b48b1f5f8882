package connection_test

import (
	"errors"
	"net/netip"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/internal/featuretest"
	"github.com/stbagent/stbagent/agent/usp/connection"
)

func TestConnectIsFirstAndDisconnectLast(t *testing.T) {
	virtual(t, func(t *testing.T, s *server, b *box) {
		before := featuretest.Goroutines()
		b.start(target())
		s.send("request")
		synctest.Wait()
		featuretest.Expect(t, "Send", b.Send(t.Context(), controllerID, []byte("notify")), nil)
		featuretest.Expect(t, "Send to another", b.Send(t.Context(), "self::other", []byte("x")), connection.ErrNotConnected)
		b.Close()
		featuretest.Expect(t, "Send after Close", b.Send(t.Context(), controllerID, []byte("x")), connection.ErrNotConnected)
		s.expect(connectRecord, "request", "notify", disconnectRecord("the agent is stopping"))
		if after := featuretest.Goroutines(); after > before {
			t.Errorf("%d goroutines are left", after-before)
		}
	})
}

func TestTheAnswerPrecedesTheChangeThatItReports(t *testing.T) {
	moved := target()
	moved.Server.WebSocket.Path = "/new"
	for _, c := range []struct {
		targets []connection.Target
		want    []string
	}{
		{nil, []string{connectRecord, "set", disconnectRecord("the connection was disabled")}},
		{[]connection.Target{moved}, []string{connectRecord, "set", disconnectRecord("the connection's settings have changed")}},
		{[]connection.Target{target()}, []string{connectRecord, "set"}},
	} {
		virtual(t, func(t *testing.T, s *server, b *box) {
			b.beforeAnswer = func() {
				b.Apply(t.Context(), c.targets)
				time.Sleep(10 * time.Second)
			}
			b.start(target())
			s.send("set")
			s.refuse(syscall.ECONNREFUSED)
			time.Sleep(10 * time.Second)
			s.expect(c.want...)
		})
	}
}

func TestARebootDisconnectsUntilItIsGivenUp(t *testing.T) {
	virtual(t, func(t *testing.T, s *server, b *box) {
		b.start(target())
		s.expect(connectRecord)
		b.Handle(t.Context(), feature.Standby)
		b.Handle(t.Context(), feature.Online)
		s.expect()
		b.Handle(t.Context(), feature.Reboot)
		b.Apply(t.Context(), []connection.Target{target()})
		time.Sleep(time.Hour)
		s.expect(disconnectRecord("the box is rebooting"))
		b.Handle(t.Context(), feature.Online)
		s.expect(connectRecord)
	})
}

func TestADeadServerDoesNotHoldUpTheEnd(t *testing.T) {
	virtual(t, func(t *testing.T, s *server, b *box) {
		b.start(target())
		s.expect(connectRecord)
		s.silent.Store(true)
		began := time.Now()
		b.Close()
		if waited := time.Since(began); waited > 400*time.Millisecond {
			t.Errorf("Close took %v", waited)
		}
	})
}

func TestKeepAlivesAreAllThatAnIdleBoxSends(t *testing.T) {
	virtual(t, func(t *testing.T, s *server, b *box) {
		writesInAnHour := func() int32 {
			synctest.Wait()
			s.writes.Store(0)
			time.Sleep(time.Hour)
			synctest.Wait()
			return s.writes.Load()
		}
		b.start(target())
		featuretest.Expect(t, "pings", writesInAnHour(), 60)
		faster := target()
		faster.Server.KeepAlive = 10 * time.Second
		b.Apply(t.Context(), []connection.Target{faster})
		featuretest.Expect(t, "pings after the change", writesInAnHour(), 360)
		s.expect(connectRecord)

		s.silent.Store(true)
		time.Sleep(41 * time.Second)
		if status := b.Status("one"); status.Connected || status.Err == nil || status.RetryCount != 1 {
			t.Errorf("a dead link has the status %+v", status)
		}
	})
}

func TestAConnectionIsTestedAfterWakingOrANetworkChange(t *testing.T) {
	for _, event := range []feature.Event{feature.Online, feature.ClockOrNetworkChanged} {
		virtual(t, func(t *testing.T, s *server, b *box) {
			slow := target()
			slow.Server.KeepAlive = time.Hour
			b.start(slow)
			s.expect(connectRecord)
			s.silent.Store(true)
			s.expectOneDial("after the ping", 35*time.Second, 40*time.Second, func() { b.Handle(t.Context(), event) })
		})
	}
}

func TestANewAddressReconnects(t *testing.T) {
	virtual(t, func(t *testing.T, s *server, b *box) {
		b.Policy.AddressMax = new(3 * time.Second)
		b.start(target())
		s.expectOneDial("a new address", time.Millisecond, 3*time.Second, func() {
			b.Sim.SetAddress(netip.MustParseAddr("192.0.2.99"))
			b.Handle(t.Context(), feature.ClockOrNetworkChanged)
		})
	})
}

func TestReconnectReportsItsAttempt(t *testing.T) {
	virtual(t, func(t *testing.T, s *server, b *box) {
		b.start(target())
		time.Sleep(time.Hour)
		s.expectOneDial("Reconnect", 0, 0, b.Reconnect)
		featuretest.Expect(t, "reached", b.Attempts().Reached, b.Sim.Uptime())

		time.Sleep(time.Hour)
		failure := errors.New("no route")
		s.failure.Store(&failure)
		s.expectOneDial("Reconnect", 0, 0, b.Reconnect)
		featuretest.Expect(t, "failed", b.Attempts().Failed, b.Sim.Uptime())
		featuretest.Expect(t, "the error", b.Status("one").Err, failure)
		s.failure.Store(nil)
		s.expectOneDial("RetryNow", 0, 0, b.RetryNow)
	})
}
