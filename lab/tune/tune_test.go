package tune

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/internal/testkit/memnet"
	"github.com/stbagent/stbagent/jitter"
	"github.com/stbagent/stbagent/lab/acs"
	"github.com/stbagent/stbagent/lab/fleet"
	"github.com/stbagent/stbagent/lab/plan"
)

// model is an ACS and its boxes in one, without CWMP. It works on one session at a time.
type model struct {
	capacity float64
	// queue, if above zero, is how many sessions it holds before it refuses.
	queue   int
	latency time.Duration
	// change, if set, may replace the outcome of a boot. It is told the boots of the last second.
	change func(rate int, session *fleet.Session)

	mu     sync.Mutex
	free   time.Time
	starts []time.Time
}

var errRefused = errors.New("HTTP 503")

func (*model) Serial(index int) string { return fmt.Sprint("BOX", index+1) }

func (m *model) NewBox() func(context.Context) fleet.Session {
	return func(ctx context.Context) fleet.Session {
		session := m.arrive()
		sleep(ctx, session.BootTime+session.Duration)
		if ctx.Err() != nil {
			return fleet.Session{Err: context.Cause(ctx)}
		}
		return session
	}
}

func (m *model) arrive() (session fleet.Session) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	m.starts = append(m.starts, now)
	wait := max(0, m.free.Sub(now))
	if m.queue > 0 && wait.Seconds()*m.capacity >= float64(m.queue) {
		return fleet.Session{Err: errRefused, Refused: true, RetryAfter: time.Minute}
	}
	m.free = now.Add(wait + time.Duration(float64(time.Second)/m.capacity))
	session.Duration = m.free.Sub(now) + m.latency
	if m.change != nil {
		first, _ := slices.BinarySearchFunc(m.starts, now.Add(-time.Second), time.Time.Compare)
		m.change(len(m.starts)-first, &session)
	}
	return session
}

func configFor(devices int) Config {
	config := DefaultConfig()
	config.Site.Devices = devices
	config.Boxes.Agent.ACS.URL = "http://192.0.2.1/"
	return config
}

// mustTune also checks what every run promises.
func mustTune(t *testing.T, config Config, m *model) *Result {
	t.Helper()
	r, err := run(t.Context(), config, m)
	if err != nil {
		t.Fatal(err)
	}
	if r.Seconds > 170 || r.Left.Boxes > MaxBoxes || r.Left.Sessions != len(m.starts) {
		t.Errorf("it took %v s and left %+v, after %d sessions", r.Seconds, r.Left, len(m.starts))
	}
	ceiling := config.MaxRate
	for _, step := range r.Steps {
		if step.Rate > ceiling {
			t.Errorf("%v a second came after a limit of %v", step.Rate, ceiling)
		}
		if step.Verdict != Sustained {
			ceiling = step.Rate
		}
	}
	return r
}

func near(got, want float64) bool { return math.Abs(got/want-1) <= 0.1 }

func warns(r *Result, text string) bool {
	return strings.Contains(strings.Join(r.Page().Warnings, " "), text)
}

func TestRealAgentsFindTheBenchACSsLimit(t *testing.T) {
	for _, capacity := range []int{2, 7, 31, 48} {
		synctest.Test(t, func(t *testing.T) {
			settings := acs.DefaultConfig()
			settings.Capacity = capacity
			server, err := acs.New(settings)
			if err != nil {
				t.Fatal(err)
			}
			defer server.Close()
			network := new(memnet.Network)
			listener, _ := network.Listen(t.Context(), "tcp", "192.0.2.1:80")
			web := &http.Server{Handler: server}
			go web.Serve(listener) //nolint:errcheck // it ends with Close
			defer web.Close()
			config := configFor(2000)
			config.Boxes.Dial = network.Dial
			r, err := Run(t.Context(), config)
			if err != nil {
				t.Fatal(err)
			}
			if !near(r.Capacity, float64(capacity)) || r.Queue != 0 || r.RetryAfterSeconds != 2 || r.LimitedBy != LimitACS || !r.Proven {
				t.Errorf("for %d: got %v\n%v", capacity, r.DescribeACS(), r.proofSection().Table)
			}
			boxes := server.Boxes()
			if len(boxes) != r.Left.Boxes || boxes[0].Serial != r.Left.FirstSerial || boxes[len(boxes)-1].Serial != r.Left.LastSerial {
				t.Errorf("the ACS has %d boxes, not %+v", len(boxes), r.Left)
			}
		})
	}
}

func TestAQueueIsMeasured(t *testing.T) {
	for _, m := range []*model{
		{capacity: 0.8}, {capacity: 2.5}, {capacity: 250}, {capacity: 200, queue: 40},
		{capacity: 130, queue: 60, latency: 200 * time.Millisecond},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := mustTune(t, configFor(int(60*m.capacity)), m)
			if !near(r.Capacity, m.capacity) || !near(r.OverloadedCapacity, m.capacity) || r.LimitedBy != LimitACS || !r.Proven {
				t.Errorf("for %v: got %v\n%+v", m.capacity, r.DescribeACS(), r.proofSection().Table)
			}
			if m.queue == 0 && r.Queue != plan.UnlimitedQueue || m.queue > 0 && (!near(float64(r.Queue), float64(m.queue)) || r.RetryAfterSeconds != 60) {
				t.Errorf("for a queue of %d: got %v", m.queue, r.DescribeACS())
			}
			if ratio := r.BootMaxSeconds / r.LimitSeconds; ratio < 1.15 || ratio > 1.3 {
				t.Errorf("for %v: the window is %v times devices over capacity", m.capacity, ratio)
			}
		})
	}
}

func TestSessionsOfUnevenLengthAreNoOverload(t *testing.T) {
	for seed := range uint64(4) {
		synctest.Test(t, func(t *testing.T) {
			random := jitter.NewSource("uneven", seed)
			extra := jitter.Window{Max: 600 * time.Millisecond}
			m := &model{capacity: 100, latency: 100 * time.Millisecond}
			m.change = func(_ int, session *fleet.Session) { session.Duration += extra.Draw(random) }
			if r := mustTune(t, configFor(5000), m); r.Capacity < 85 || r.Capacity > 105 {
				t.Errorf("seed %d: got %v", seed, r.DescribeACS())
			}
		})
	}
}

func TestTheUserMayKnowHowTheACSRefuses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config := configFor(5000)
		config.Site.RetryAfter = time.Minute
		if r := mustTune(t, config, &model{capacity: 80}); r.Queue < 1 || r.RetryAfterSeconds != 60 || r.NoDelay.Refusals < 4000 {
			t.Errorf("got %v", r.DescribeACS())
		}
	})
}

func TestALimitThatIsNotTheACSsIsNamed(t *testing.T) {
	above := func(limit int, outcome fleet.Session) func(int, *fleet.Session) {
		return func(rate int, session *fleet.Session) {
			if rate > limit {
				*session = outcome
			}
		}
	}
	for _, c := range []struct {
		model   *model
		ceiling float64
		want    Limit
		warning string
	}{
		{&model{capacity: 5000}, 90, LimitCeiling, "--max-rate"},
		{&model{capacity: 5000, latency: 3 * time.Second}, 2000, LimitTime, "time for raising"},
		{&model{capacity: 5000, change: above(100, fleet.Session{BootTime: 100 * time.Millisecond, Duration: 300 * time.Millisecond})}, 2000, LimitGenerator, "generator was the limit"},
		{&model{capacity: 5000, change: above(100, fleet.Session{Err: errNoSockets, NoSockets: true})}, 2000, LimitGenerator, "generator was the limit"},
	} {
		synctest.Test(t, func(t *testing.T) {
			config := configFor(5000)
			config.MaxRate = c.ceiling
			if r := mustTune(t, config, c.model); r.LimitedBy != c.want || !warns(r, c.warning) || !strings.Contains(r.Page().Summary, "at least") {
				t.Errorf("want %s, got %s: %q", c.want, r.LimitedBy, r.Page().Warnings)
			}
		})
	}
}

func TestAFailedTrialWidensTheWindow(t *testing.T) {
	for badTrials, proven := range map[int]bool{1: true, maxProofs: false} {
		synctest.Test(t, func(t *testing.T) {
			m := &model{capacity: 100}
			config := configFor(5000)
			config.Boxes.Progress = writerFunc(func(line string) {
				if strings.Contains(line, "Trying") {
					m.change = nil
					if badTrials--; badTrials >= 0 {
						m.change = func(_ int, session *fleet.Session) { session.Err = errors.New("HTTP 500") }
					}
				}
			})
			r := mustTune(t, config, m)
			if r.Proven != proven || warns(r, "not proven") == proven || r.BootMaxSeconds < r.Proofs[0].BootMaxSeconds*1.2 || r.Proofs[0].Boots > 10 {
				t.Errorf("got %v s after %+v", r.BootMaxSeconds, r.proofSection().Table)
			}
		})
	}
}

// This is how GenieACS behaves: kept busy it takes a rate that it refuses after a rest.
func TestAnACSThatIsSlowAfterARestGetsAWiderWindow(t *testing.T) {
	const coldCapacity = 60
	synctest.Test(t, func(t *testing.T) {
		m := &model{capacity: 100, queue: 20}
		var woke time.Time
		m.change = func(rate int, session *fleet.Session) {
			if n := len(m.starts); n > 1 && m.starts[n-1].Sub(m.starts[n-2]) > 5*time.Second {
				woke = time.Now()
			}
			if time.Since(woke) < 3*time.Second && rate > coldCapacity {
				*session = fleet.Session{Err: errRefused, Refused: true, RetryAfter: time.Minute}
			}
		}
		r := mustTune(t, configFor(5000), m)
		if !r.Proven || r.Capacity > coldCapacity || r.Capacity < coldCapacity/2 {
			t.Errorf("got %v a second after %+v", r.Capacity, r.Proofs)
		}
	})
}

type writerFunc func(string)

func (w writerFunc) Write(text []byte) (int, error) {
	w(string(text))
	return len(text), nil
}

func TestAnACSThatTakesNoBoxIsLeftAlone(t *testing.T) {
	for _, c := range []struct {
		outcome  fleet.Session
		sessions int
		want     string
	}{
		{fleet.Session{Err: errors.New("HTTP 401\x1b[2J")}, 1, `HTTP 401\x1b[2J`},
		{fleet.Session{Err: errRefused, Refused: true}, registrationRounds, "HTTP 503"},
		{fleet.Session{Duration: time.Hour}, 1, "had not finished"},
	} {
		synctest.Test(t, func(t *testing.T) {
			m := &model{capacity: 100, change: func(_ int, session *fleet.Session) { *session = c.outcome }}
			_, err := run(t.Context(), configFor(5000), m)
			if err == nil || !strings.Contains(err.Error(), c.want) || len(m.starts) != c.sessions {
				t.Errorf("%v, after %d sessions", err, len(m.starts))
			}
		})
	}
}

func TestAnInterruptedRunSaysWhatItLeft(t *testing.T) {
	for _, after := range []time.Duration{10 * time.Second, 62 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			ctx, stop := context.WithTimeout(t.Context(), after)
			defer stop()
			start := time.Now()
			_, err := run(ctx, configFor(5000), &model{capacity: 100})
			if err == nil || !strings.Contains(err.Error(), "the serials BOX1 to BOX") || time.Since(start) != after {
				t.Errorf("%v, after %v", err, time.Since(start))
			}
		})
	}
}
