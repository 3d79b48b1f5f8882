package fleet

import (
	"context"
	"maps"
	"math"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/internal/testkit/memnet"
	"github.com/stbagent/stbagent/lab/acs"
	"github.com/stbagent/stbagent/lab/plan"
	"github.com/stbagent/stbagent/platform"
)

const acsAddress = "192.0.2.1:80"

// serve puts a handler at acsAddress, on a network of its own.
func serve(t *testing.T, handler http.Handler) platform.DialFunc {
	network := new(memnet.Network)
	listener, _ := network.Listen(t.Context(), "tcp", acsAddress)
	web := &http.Server{Handler: handler}
	go web.Serve(listener) //nolint:errcheck // it ends with Close
	t.Cleanup(func() { web.Close() })
	return network.Dial
}

// against starts an ACS that takes a time over each request, and aims a fleet at it.
func against(t *testing.T, devices, capacity int, latency time.Duration) (Config, *acs.Server) {
	t.Helper()
	settings := acs.DefaultConfig()
	settings.Capacity, settings.RetryAfter, settings.Provision = capacity, 0, false
	server, err := acs.New(settings)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close() })
	dial := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(latency)
		server.ServeHTTP(w, r)
	}))
	t.Cleanup(func() { time.Sleep(latency) })
	config := DefaultConfig()
	config.Agent.ACS.URL, config.Devices, config.Dial = "http://"+acsAddress+"/", devices, dial
	config.Agent.Periodic.Enable = false
	return config, server
}

func mustRun(t *testing.T, config Config) *Result {
	t.Helper()
	result, err := Run(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func count(t *testing.T, server *acs.Server, code string) int {
	t.Helper()
	events, err := server.Events(acs.EventQuery{Code: code, Limit: math.MaxInt32})
	if err != nil {
		t.Fatal(err)
	}
	return len(events)
}

func TestAllAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config, server := against(t, 40, 0, 30*time.Millisecond)
		config.Agent.Jitter.BootMax, config.Register, config.First = 0, true, 501
		r := mustRun(t, config)
		if r.Succeeded != 40 || r.PeakInFlight != 40 || r.PeakRate != 40 || r.Response.Min != 30 || r.Response.P99 != 30 ||
			r.Session.Mean != 60 || *r.AllInSeconds != 0.06 {
			t.Errorf("got %+v", r)
		}
		if boots, bootstraps := count(t, server, "1 BOOT"), count(t, server, "0 BOOTSTRAP"); boots != 80 || bootstraps != 40 {
			t.Errorf("%d boots and %d bootstraps", boots, bootstraps)
		}
		if boxes := server.Boxes(); boxes[0].Serial != "SIM00000501" || boxes[39].Serial != "SIM00000540" {
			t.Errorf("got %v", boxes)
		}
	})
}

func TestThePlannerPredictsARealFleet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config, server := against(t, 1500, 50, 0)
		r := mustRun(t, config)
		p, err := plan.Make(plan.Site{Devices: 1500, ACS: plan.ACS{Capacity: 50}}, plan.Settings{Jitter: config.Agent.Jitter, Retry: config.Agent.Retry})
		if err != nil {
			t.Fatal(err)
		}
		// Peaks and the last arrivals are too much a matter of luck at this size.
		if ratio := float64(p.Current.Refusals) / float64(r.Refusals); ratio < 0.9 || ratio > 1.1 {
			t.Errorf("%d refusals were predicted and %d came", p.Current.Refusals, r.Refusals)
		}
		if refused := int(server.Totals().Refused); r.DevicesIn != 1500 || r.Failures["overloaded (HTTP 503)"] != refused {
			t.Errorf("the ACS refused %d; the fleet has %d in and saw %v", refused, r.DevicesIn, r.Failures)
		}
	})
}

func TestSteadyStateIsOnlyPeriodic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config, server := against(t, 100, 60, 0) // the registration meets refusals
		config.Scenario, config.Duration = Steady, 3*time.Minute
		config.Agent.Periodic.Enable, config.Agent.Periodic.Interval = true, time.Minute
		r := mustRun(t, config)
		if r.Succeeded != 300 || r.Failed != 0 || r.PeakRate > 12 || len(r.Arrivals) != 180 || count(t, server, "1 BOOT") != 100 {
			t.Errorf("got %+v", r)
		}
	})
}

func TestNothingReachesTheACSInAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config, _ := against(t, 50, 0, 0)
		config.Scenario = Outage
		config.Agent.Periodic.Enable, config.Agent.Periodic.Interval = true, 20*time.Second
		r := mustRun(t, config)
		for second, arrivals := range r.Arrivals[:30] {
			if arrivals > 0 {
				t.Errorf("%d arrivals in second %d", arrivals, second)
			}
		}
		if r.Failures["staged outage"] < 100 || r.FirstError != "" || r.DevicesIn != 50 || *r.AllInSeconds > 50 || r.Unfinished != 0 {
			t.Errorf("got %+v", r)
		}
	})
}

func TestFailuresNameTheirCause(t *testing.T) {
	for cause, errno := range map[string]error{causeNoSockets: syscall.EMFILE, "connection refused": syscall.ECONNREFUSED} {
		synctest.Test(t, func(t *testing.T) {
			config, _ := against(t, 5, 0, 0)
			config.Agent.Jitter.BootMax, config.Duration = time.Second, 2*time.Second
			config.Dial = func(context.Context, string, string) (net.Conn, error) {
				return nil, os.NewSyscallError("socket", errno)
			}
			r := mustRun(t, config)
			if r.Failures[cause] != 5 || r.AllInSeconds != nil || strings.Contains(r.Generator.Bottleneck, "ulimit") != (cause == causeNoSockets) {
				t.Errorf("got %+v", r)
			}
			config.Register = true
			if _, err := Run(t.Context(), config); err == nil || !strings.Contains(err.Error(), errno.Error()) {
				t.Errorf("registering gave %v", err)
			}
		})
	}
}

func TestASlowACSIsNotBlamedOnTheGenerator(t *testing.T) {
	for responseMS, want := range map[float64]bool{100: true, 5000: false} {
		r := &Result{Response: Times{P99: responseMS}, Generator: Generator{CPUWaitP99: 80}}
		if got := bottleneck(r); (got != "") != want {
			t.Errorf("with responses of %v ms: %q", responseMS, got)
		}
	}
}

func TestTimes(t *testing.T) {
	var tally timeHistogram
	for ms := range 1000 {
		tally.add(time.Duration(ms+1) * time.Millisecond)
	}
	got := tally.summary()
	if got.Min != 1 || got.Mean != 500.5 || got.Max != 1000 || got.P99 < 990 || got.P99 > 1000 || math.Abs(got.Percentiles[49]-502.5) > 2.5 {
		t.Errorf("got %+v", got)
	}
	if h := got.Histogram; h[0] != (Bucket{1, 1}) || h[len(h)-1] != (Bucket{1000, 500}) {
		t.Errorf("got %v", h)
	}
}

func TestTheReportSaysWhyBoxesAreNotIn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config, _ := against(t, 300, 5, 0)
		config.Duration = 4 * time.Second // before the first retry
		r := mustRun(t, config)
		want := map[string]int{reasonRetrying + "overloaded (HTTP 503)": r.Refusals, reasonBootDelay: 300 - r.DevicesIn - r.Refusals - r.Unfinished}
		if r.Unfinished > 0 {
			want[reasonInSession] = r.Unfinished
		}
		if !maps.Equal(r.NotIn, want) || r.Refusals == 0 {
			t.Errorf("got %v, want %v", r.NotIn, want)
		}
	})
}

func TestTheSustainedRateLeavesOutTheStragglers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config, _ := against(t, 400, 20, 0)
		if r := mustRun(t, config); r.SustainedRate < 20 || r.SustainedRate > 24 || r.SessionsPerSecond > 18 || len(r.NotIn) != 0 {
			t.Errorf("got %v, and %v over the whole run", r.SustainedRate, r.SessionsPerSecond)
		}
	})
}

func TestThePlannerPredictsARealFleetAgainstAQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const capacity, queue = 40, 60
		config, server := against(t, 800, 0, 0)
		waiting, working := make(chan struct{}, queue), make(chan struct{}, 1)
		config.Dial = serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if len(r.Cookies()) == 0 {
				select {
				case waiting <- struct{}{}:
				default:
					w.Header().Set("Retry-After", "60")
					w.WriteHeader(http.StatusServiceUnavailable)
					return
				}
				working <- struct{}{}
				time.Sleep(time.Second / capacity)
				<-working
				<-waiting
			}
			server.ServeHTTP(w, r)
		}))
		r := mustRun(t, config)
		p, err := plan.Make(plan.Site{Devices: 800, ACS: plan.ACS{Capacity: capacity, Queue: queue, RetryAfter: time.Minute}}, plan.SettingsOf(&config.Agent))
		if err != nil {
			t.Fatal(err)
		}
		if math.Abs(float64(p.Current.Refusals)/float64(r.Refusals)-1) > 0.1 || math.Abs(*p.Current.MostInSeconds / *r.MostInSeconds - 1) > 0.1 {
			t.Errorf("predicted %d refusals and %v s, got %d and %v s", p.Current.Refusals, *p.Current.MostInSeconds, r.Refusals, *r.MostInSeconds)
		}
	})
}
