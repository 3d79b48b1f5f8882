package connection_test

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/boot"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/internal/featuretest"
	"github.com/stbagent/stbagent/agent/usp/connection"
	"github.com/stbagent/stbagent/jitter"
)

// longBoot has windows that tell the causes apart.
func longBoot() jitter.Policy {
	return jitter.Policy{BootMin: time.Hour, BootMax: 2 * time.Hour, RebootMax: new(time.Second), BootstrapMax: new(30 * time.Minute)}
}

func TestTheFirstConnectionWaitsAsCWMPDoes(t *testing.T) {
	for facts, want := range map[boot.Facts]jitter.Window{
		{}:                                 {Min: 2 * time.Second, Max: 30 * time.Minute},
		{Registered: true}:                 {Min: time.Hour, Max: 2 * time.Hour},
		{Registered: true, Ordered: true}:  {Max: time.Second},
		{Registered: true, Reported: true}: {Max: time.Second},
	} {
		virtual(t, func(_ *testing.T, s *server, b *box) {
			b.facts, b.Policy = facts, longBoot()
			s.expectOneDial(fmt.Sprintf("%+v", facts), want.Min, want.Max, func() { b.start(target()) })
		})
	}
}

func TestABoxWithoutAnACSKnowsItsOwnPast(t *testing.T) {
	virtual(t, func(t *testing.T, s *server, b *box) {
		b.Policy = longBoot()
		restart := func() {
			b.Close()
			b.start(target())
		}
		s.expectOneDial("a new box", 0, 30*time.Minute, func() { b.start(target()) })
		s.expectOneDial("a restart", 0, time.Second, restart)
		b.Sim.Reboot()
		s.expectOneDial("a power cut", time.Hour, 2*time.Hour, restart)
		featuretest.Expect(t, "flash writes", b.FlashWrites.Load(), 1)

		s.expectOneDial("a factory reset", 2*time.Second, 30*time.Minute, func() {
			featuretest.Expect(t, "Reset", b.Store.Reset(), nil)
			b.Handle(t.Context(), feature.FactoryReset)
			b.Apply(t.Context(), []connection.Target{target()})
		})
	})
}

func TestTheBootDelayStartsWhenTheBoxIsReady(t *testing.T) {
	for readyAfter, want := range map[time.Duration]time.Duration{time.Minute: time.Minute, time.Hour: 5 * time.Minute} {
		virtual(t, func(t *testing.T, s *server, b *box) {
			b.Policy = jitter.Policy{BootMin: 7 * time.Second, BootMax: 7 * time.Second}
			b.Readiness = boot.NewReadiness(5 * time.Minute)
			defer time.AfterFunc(readyAfter, b.Readiness.SetReady).Stop()
			s.expectOneDial("ready", want+7*time.Second, want+7*time.Second, func() {
				b.start(target())
				b.Handle(t.Context(), feature.ClockOrNetworkChanged)
				b.Handle(t.Context(), feature.Online)
			})
		})
	}
}

func expectTable(t *testing.T, dials []time.Duration, row func(retry int) jitter.Window) {
	t.Helper()
	if len(dials) < 12 {
		t.Fatalf("only %d attempts", len(dials))
	}
	for retry := 1; retry < len(dials); retry++ {
		if wait, want := dials[retry]-dials[retry-1], row(retry); wait < want.Min || wait > want.Max {
			t.Errorf("retry %d came after %v, want %v", retry, wait, want)
		}
	}
}

func TestRetriesFollowTheTable(t *testing.T) {
	standard := func(retry int) jitter.Window {
		shortest := 5 * time.Second << (min(retry, 10) - 1)
		return jitter.Window{Min: shortest, Max: 2 * shortest}
	}
	for name, fail := range map[string]func(*server){
		"refused":         func(s *server) { s.refuse(syscall.ECONNREFUSED) },
		"dropped at once": func(s *server) { s.dropsAtOnce.Store(true) },
	} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(t *testing.T, s *server, b *box) {
				fail(s)
				expectTable(t, s.dialsWithin(6*time.Hour, func() { b.start(target()) }), standard)

				s.failure.Store(nil)
				s.dropsAtOnce.Store(false)
				time.Sleep(2 * time.Hour)
				s.expectOneDial("after a connection that lasted", 5*time.Second, 10*time.Second, s.dropAll)
				featuretest.Expect(t, "flash writes", b.FlashWrites.Load(), 1)
			})
		})
	}
}

func TestTheRetryParametersTakeEffect(t *testing.T) {
	virtual(t, func(t *testing.T, s *server, b *box) {
		s.refuse(syscall.ECONNREFUSED)
		own := target()
		own.Retry, own.MaxRetryWait = jitter.Retry{MinimumWait: 10 * time.Second, Multiplier: 3000}, 100*time.Second
		expectTable(t, s.dialsWithin(time.Hour, func() { b.start(own) }), func(retry int) jitter.Window {
			return []jitter.Window{{Min: 10 * time.Second, Max: 30 * time.Second}, {Min: 30 * time.Second, Max: 90 * time.Second}, {Min: 50 * time.Second, Max: 100 * time.Second}}[min(retry, 3)-1]
		})
	})
}

func TestOnlyRealNewsShortensABackoff(t *testing.T) {
	tell := func(event feature.Event) func(*box) { return func(b *box) { b.Handle(b.T.Context(), event) } }
	change := func(edit func(*connection.Target)) func(*box) {
		return func(b *box) {
			changed := target()
			edit(&changed)
			b.Apply(b.T.Context(), []connection.Target{changed})
		}
	}
	for name, c := range map[string]struct {
		failure syscall.Errno
		news    func(*box)
		dials   int
	}{
		"the network is back": {syscall.ENETUNREACH, tell(feature.ClockOrNetworkChanged), 1},
		"a renewed lease":     {syscall.ECONNREFUSED, tell(feature.ClockOrNetworkChanged), 0},
		"waking":              {syscall.ECONNREFUSED, tell(feature.Online), 1},
		"the same settings":   {syscall.ECONNREFUSED, change(func(*connection.Target) {}), 0},
		"a new password":      {syscall.ECONNREFUSED, change(func(t *connection.Target) { t.Server.Password = "new" }), 1},
		"a shorter table":     {syscall.ECONNREFUSED, change(func(t *connection.Target) { t.MaxRetryWait = time.Second }), 1},
	} {
		virtual(t, func(t *testing.T, s *server, b *box) {
			s.refuse(c.failure)
			b.start(target())
			time.Sleep(3 * time.Hour)
			s.expectOneDial("RetryNow", 0, 0, b.RetryNow)
			s.failure.Store(nil)
			featuretest.Expect(t, name, len(s.dialsWithin(time.Second, func() { c.news(b) })), c.dials)
		})
	}
}

// busiest counts the dials in the fullest span of the given length.
func busiest(dials []time.Duration, span time.Duration) (most int) {
	for i, at := range dials {
		end, _ := slices.BinarySearch(dials, at+span)
		most = max(most, end-i)
	}
	return most
}

func TestADistrictComesBackSpread(t *testing.T) {
	const size, window = 1000, 200 * time.Second
	virtual(t, func(t *testing.T, s *server, _ *box) {
		quiet := target()
		quiet.Server.KeepAlive = 24 * time.Hour
		var boxes []*box
		check := func(what string, dials []time.Duration) {
			most := busiest(dials, 10*time.Second)
			t.Logf("%s: %d attempts, at most %d in 10 s, the last after %v", what, len(dials), most, dials[len(dials)-1])
			if most > 90 { // An even spread has 50.
				t.Errorf("%s: %d attempts within 10 s", what, most)
			}
			synctest.Wait()
			if i := slices.IndexFunc(boxes, func(b *box) bool { return !b.Status("one").Connected }); i >= 0 {
				t.Errorf("%s: box %d is not back", what, i)
			}
		}
		check("a power cut", s.dialsWithin(window, func() {
			for i := range size {
				b := newBox(t, fmt.Sprint("SN", i), s.dial) // All have the same seed.
				b.Policy.BootMax, b.facts.Registered = window, true
				b.start(quiet)
				boxes = append(boxes, b)
			}
		}))
		time.Sleep(time.Hour)
		check("a restart of the server", s.dialsWithin(window+5*time.Second, s.dropAll))
		check("another, at once", s.dialsWithin(window+10*time.Second, s.dropAll))

		s.refuse(syscall.ECONNREFUSED)
		s.dropAll()
		time.Sleep(15 * time.Minute)
		check("an outage of 15 minutes", s.dialsWithin(45*time.Minute, func() { s.failure.Store(nil) }))
	})
}
