package agent_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/internal/digest"
	"github.com/stbagent/stbagent/internal/httpclient"
	"github.com/stbagent/stbagent/lab/acstest"
	"github.com/stbagent/stbagent/platform/sim"
)

// expectSpread requires delays to fill the window from low to high evenly, by
// the Kolmogorov-Smirnov test at p = 0.001.
func expectSpread(t *testing.T, delays []time.Duration, low, high time.Duration) {
	t.Helper()
	slices.Sort(delays)
	within(t, "shortest", delays[0], low, high)
	within(t, "longest", delays[len(delays)-1], low, high)
	n := float64(len(delays))
	for i, delay := range delays {
		if gap := float64(delay-low)/float64(high-low) - (float64(i)+0.5)/n; gap*gap*n > 1.95*1.95 {
			t.Fatalf("delay %d of %v is %v, which is not even over %v to %v", i, n, delay, low, high)
		}
	}
}

func TestBootDelayOfIdenticalBoxes(t *testing.T) {
	for _, window := range [][2]time.Duration{{0, 10 * time.Second}, {time.Minute, 4 * time.Minute}} {
		virtual(t, func(t *testing.T, r *rig) {
			r.config.Jitter.BootMin, r.config.Jitter.BootMax = window[0], window[1]
			r.config.Jitter.BootstrapMax = new(window[1])
			var delays []time.Duration
			for i := range 400 {
				r.stop()
				r.box, r.flash, r.seed = sim.New(fmt.Sprint("SN", i)), nil, 0
				booted := time.Now()
				delays = append(delays, r.register().Time.Sub(booted))
			}
			expectSpread(t, delays, window[0], window[1])
		})
	}
}

func TestRetryTable(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.acs.Fail(slices.Repeat([]acstest.Failure{{DropAfterInform: true}}, 12)...)
		last := r.register().Time
		writes := r.written()
		for i, low := range []int{5, 10, 20, 40, 80, 160, 320, 640, 1280, 2560, 2560, 2560} {
			session := r.next()
			within(t, fmt.Sprint("retry ", i+1), session.Time.Sub(last), time.Duration(low)*time.Second, time.Duration(2*low)*time.Second)
			if last = session.Time; session.Inform.RetryCount != uint32(i+1) {
				t.Errorf("retry %d says %d", i+1, session.Inform.RetryCount)
			}
		}
		if extra := r.written() - writes; extra != 2 {
			t.Errorf("the outage wrote the flash %d more times, want only the retry count and the working settings at its end", extra)
		}
		r.quiet(24 * time.Hour)
		if r.call(); r.sessions()[13].RetryCount != 0 {
			t.Error("the retry count outlived a successful session")
		}
	})
}

func TestNewEventCutsTheWaitButNotTheBackoff(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.acs.Fail(slices.Repeat([]acstest.Failure{{Status: 500}}, 2)...)
		first := r.register().Time
		r.must(r.RaiseEvent("Alarm"))
		events := []string{"0 BOOTSTRAP", "1 BOOT", "X 00AB12 Alarm"}
		within(t, "the event's session", r.next(events...).Time.Sub(first), 0, 0)
		within(t, "the second retry", r.next(events...).Time.Sub(first), 10*time.Second, 20*time.Second)
	})
}

func TestUndeliveredPeriodicSurvivesAPowerCut(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.config.Periodic.Enable = true
		r.register()
		r.acs.Fail(slices.Repeat([]acstest.Failure{{Status: 500}}, 6)...)
		for range 5 {
			r.next("2 PERIODIC")
		}
		r.powerCut()
		booted := r.next("1 BOOT", "2 PERIODIC")
		again := r.next("1 BOOT", "2 PERIODIC")
		within(t, "the first retry after a boot", again.Time.Sub(booted.Time), 5*time.Second, 10*time.Second)
		if booted.Inform.RetryCount == 0 {
			t.Error("the reboot reset RetryCount")
		}
	})
}

// week runs seven days of hourly reports, stepping the clock every ninth hour.
func week(r *rig, each func(session acstest.Session, sinceLast time.Duration, stepped bool)) {
	steps := []time.Duration{57 * 365 * 24 * time.Hour, -20 * time.Minute, 3 * time.Second, -30 * 24 * time.Hour, 7 * time.Minute}
	last, writes := r.next("2 PERIODIC").Time, r.written()
	for hour := range 7 * 24 {
		if hour%9 == 0 {
			time.Sleep(10 * time.Minute)
			r.box.SetClock(r.box.Now().Add(steps[hour/9%len(steps)]).AddDate(-hour/45*40, 0, 0), true)
		}
		session := r.next("2 PERIODIC")
		each(session, session.Time.Sub(last), hour%9 == 0)
		last = session.Time
	}
	if r.written() != writes {
		r.t.Errorf("a week of reports wrote the flash %d times", r.written()-writes)
	}
}

func TestWeekOnTheBoxsOwnPhase(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.config.Periodic.Enable = true
		r.box.SetClock(time.Unix(0, 0), false)
		if clock := r.register().Inform.CurrentTime; clock.Year() != 1 {
			t.Errorf("a box without a clock says that it is %v", clock)
		}
		week(r, func(_ acstest.Session, sinceLast time.Duration, _ bool) {
			within(t, "between reports", sinceLast, time.Hour, time.Hour)
		})
	})
}

func TestWeekOnTheACSsPhase(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.config.Periodic.Enable, r.config.Jitter.ClockStepMax = true, new(time.Minute)
		r.register(set(server+"PeriodicInformTime", "9999-01-01T00:17:00Z"))
		week(r, func(session acstest.Session, sinceLast time.Duration, stepped bool) {
			clock := session.Inform.CurrentTime.UTC()
			if onPhase := clock.Minute() == 17 && clock.Second() == 0; onPhase {
				within(t, "between reports", sinceLast, 10*time.Minute, 80*time.Minute)
			} else if stepped {
				within(t, "the one report for the slots that a step passed over", sinceLast, 10*time.Minute, 11*time.Minute)
			} else {
				t.Errorf("report at %v", clock)
			}
		})
	})
}

func TestPeriodicPhasesOfAFleetCoverTheInterval(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.config.Periodic.Enable = true
		var phases []time.Duration
		for i := range 200 {
			r.stop()
			r.box, r.flash = sim.New(fmt.Sprint("SN", i)), nil
			r.box.SetClock(time.Unix(0, 0), false)
			booted := r.register().Time
			phases = append(phases, r.next("2 PERIODIC").Time.Sub(booted))
		}
		expectSpread(t, phases, 0, time.Hour)
	})
}

func TestWhatHitsAFleetAtOnceIsSpread(t *testing.T) {
	for name, cause := range map[string]func(r *rig, round int) (events []string){
		"NetworkMaxMs": func(r *rig, _ int) []string {
			r.locked(func() { r.dialErr = syscall.ENETUNREACH })
			r.must(r.RaiseEvent("A"))
			time.Sleep(time.Hour)
			r.locked(func() { r.dialErr = nil })
			r.box.SetAddress(netip.MustParseAddr("127.0.0.1"))
			return []string{"X 00AB12 A"}
		},
		"AddressMaxMs": func(r *rig, round int) []string {
			r.box.SetAddress(netip.AddrFrom4([4]byte{192, 0, 2, byte(round + 2)}))
			return []string{"4 VALUE CHANGE"}
		},
		"NewACSMaxMs": func(r *rig, round int) []string {
			r.call(set(server+"URL", fmt.Sprint(r.config.ACS.URL, round)))
			return []string{"0 BOOTSTRAP"}
		},
		"ClockStepMaxMs": func(r *rig, _ int) []string {
			r.call(set(server+"PeriodicInformEnable", "1", server+"PeriodicInformInterval", "86400", server+"PeriodicInformTime", "1970-01-01T23:00:00Z"))
			r.box.SetClock(r.box.Now().Add(48*time.Hour), true)
			return []string{"2 PERIODIC"}
		},
		"WakeupMaxMs": func(r *rig, _ int) []string {
			r.call(set(server+"StandbyPolicy.CRUnawarenessMaxDuration", "60"))
			r.must(r.Standby())
			r.box.Suspend(time.Hour)
			r.must(r.Wake())
			return []string{"13 WAKEUP"}
		},
		"BootMaxMs": func(r *rig, _ int) []string {
			r.powerCut()
			return []string{"1 BOOT"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			virtual(t, func(t *testing.T, r *rig) {
				r.config.Retry.MinimumWait = 2 * time.Hour
				r.register(set(jitterAt+name, "90000"))
				var delays []time.Duration
				for round := range 60 {
					events := cause(r, round)
					began := time.Now()
					delays = append(delays, r.next(events...).Time.Sub(began))
				}
				expectSpread(t, delays, 0, 90*time.Second)
			})
		})
	}
}

func TestAddressRenewalsDoNotUndoTheBackoff(t *testing.T) {
	virtual(t, func(_ *testing.T, r *rig) {
		r.acs.Fail(acstest.Failure{Status: 500})
		r.register()
		r.box.SetAddress(netip.MustParseAddr("127.0.0.1"))
		r.quiet(5*time.Second - 1)
	})
}

func (r *rig) requestConnection(url string) {
	r.t.Helper()
	synctest.Wait()
	client := httpclient.Client{Guard: httpclient.Guard{
		Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return r.network.Dial(ctx, network, ":7547")
		},
		Lookup: net.DefaultResolver.LookupNetIP,
		ACS:    func() netip.Addr { return netip.MustParseAddr("127.0.0.1") },
	}}
	response, err := client.Do(r.t.Context(), httpclient.Request{
		URL: url, Credentials: digest.Credentials{Username: "00AB12-Box-SN1", Password: "ring"},
	})
	r.must(err)
	if r.must(response.Body.Close()); response.StatusCode != http.StatusOK {
		r.t.Fatal(response.Status)
	}
}

func TestConnectionRequestEndsEveryWait(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		first := r.register(set(server+"ConnectionRequestPassword", "ring", jitterAt+"BootMinMs", "600000", jitterAt+"BootMaxMs", "600000"))
		url, _ := first.Value(server + "ConnectionRequestURL")
		r.powerCut()
		r.quiet(time.Minute)
		r.acs.Fail(acstest.Failure{Status: 503, RetryAfter: 10 * time.Minute}, acstest.Failure{Status: 500})
		for range 3 {
			rang := time.Now()
			r.requestConnection(url)
			within(t, "the session", r.next("1 BOOT", "6 CONNECTION REQUEST").Time.Sub(rang), 0, 0)
		}
		r.quiet(time.Hour)
	})
}

func TestRetryAfterHoldsEveryEvent(t *testing.T) {
	for _, status := range []int{http.StatusServiceUnavailable, http.StatusTooManyRequests} {
		virtual(t, func(t *testing.T, r *rig) {
			r.config.Periodic.Enable, r.config.Periodic.Interval = true, time.Minute
			r.acs.Fail(acstest.Failure{Status: status, RetryAfter: 10 * time.Minute})
			refused := r.register().Time
			r.must(r.Inform())
			r.box.SetAddress(netip.MustParseAddr("192.0.2.9"))
			session := r.next("0 BOOTSTRAP", "1 BOOT", "2 PERIODIC", "X 00AB12 Inform")
			within(t, "the wait", session.Time.Sub(refused), 10*time.Minute, 20*time.Minute)
		})
	}
}

func TestScheduleInformOverSuspendAndReboot(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.register(&soap.ScheduleInform{DelaySeconds: 3600, CommandKey: "a"}, &soap.ScheduleInform{DelaySeconds: 7200, CommandKey: "b"})
		booked := r.box.Now()
		r.box.Suspend(30 * time.Minute)
		first := r.next("3 SCHEDULED", "M ScheduleInform")
		r.powerCut()
		r.next("1 BOOT")
		second := r.next("3 SCHEDULED", "M ScheduleInform")
		got := fmt.Sprint(first.Inform.Event[1].CommandKey, first.Inform.CurrentTime.Sub(booked), second.Inform.Event[1].CommandKey, second.Inform.CurrentTime.Sub(booked))
		if got != "a1h0m0sb2h0m0s" {
			t.Errorf("keys and delays: %s", got)
		}
	})
}

func TestWakeupFollowsThePolicy(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.config.Periodic.Enable, r.config.Jitter.WakeupMax = true, new(time.Minute)
		r.register()
		sleep := func(length time.Duration) {
			r.must(r.Standby())
			r.box.Suspend(length)
			r.must(r.Wake())
		}
		sleep(5 * time.Hour)
		r.next("2 PERIODIC")
		r.call(set(server+"StandbyPolicy.MaxMissedPeriodic", "3", server+"StandbyPolicy.ScheduledAwarenessRequested", "1"))
		sleep(3 * time.Hour)
		r.next("2 PERIODIC")
		sleep(4 * time.Hour)
		r.next("2 PERIODIC", "13 WAKEUP")
		if r.call(&soap.ScheduleInform{DelaySeconds: 60}); r.Standby() == nil {
			t.Error("standby was allowed before a booked Inform")
		}
	})
}

func TestRetryThatExpiresInASuspendIsSpread(t *testing.T) {
	virtual(t, func(_ *testing.T, r *rig) {
		r.config.Jitter.ClockStepMax = new(24 * time.Hour)
		r.acs.Fail(acstest.Failure{Status: 500})
		r.register()
		r.box.Suspend(time.Hour)
		r.quiet(time.Second)
		r.next("0 BOOTSTRAP", "1 BOOT")
	})
}

func TestTransfersWaitForTheBootDelay(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.config.Transfers.Upload.LogFiles = []string{"/nonexistent/log"}
		r.register(set(jitterAt+"BootMinMs", "600000", jitterAt+"BootMaxMs", "600000"),
			&soap.Upload{FileType: "4 Vendor Log File 1", URL: "http://192.0.2.3/", DelaySeconds: 60})
		r.powerCut()
		if r.quiet(9 * time.Minute); r.Status().Transfers[0].State != "waiting" {
			t.Errorf("during the delay: %+v", r.Status().Transfers)
		}
		r.next("1 BOOT")
		r.next("7 TRANSFER COMPLETE", "M Upload")
	})
}

func TestPhaseInTheYearOne(t *testing.T) {
	virtual(t, func(t *testing.T, r *rig) {
		r.config.Periodic.Enable = true
		r.register(set(server+"PeriodicInformTime", "0001-01-01T03:17:05Z"))
		if clock := r.next("2 PERIODIC").Inform.CurrentTime.UTC(); clock.Minute() != 17 || clock.Second() != 5 {
			t.Errorf("report at %v", clock)
		}
	})
}
