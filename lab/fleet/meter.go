package fleet

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/lab/report"
)

// meter gathers the sessions of all boxes.
type meter struct {
	config *Config
	// held, in a power cut with no delay, keeps each box back until all are ready
	// to connect. Starting them takes long enough to soften the storm otherwise.
	held chan struct{}
	// awake gets a value from each agent that has finished starting.
	awake chan struct{}
	allIn chan struct{}

	mu                sync.Mutex
	started           time.Time
	result            Result
	responses, wholes timeTally
	inFlight          int
	firstAttempt      time.Duration
	lastSuccess       time.Duration
	ended             bool
}

func newMeter(config *Config) *meter {
	m := &meter{
		config: config, awake: make(chan struct{}, config.Devices), allIn: make(chan struct{}),
		result: Result{Failures: map[string]int{}}, firstAttempt: config.Duration,
	}
	if config.Scenario == PowerCut && config.Agent.Jitter.BootMax == 0 {
		m.held = make(chan struct{})
	}
	return m
}

func (m *meter) awaitEveryBox(ctx context.Context) {
	for range m.config.Devices {
		select {
		case <-m.awake:
		case <-ctx.Done():
			return
		}
	}
}

func (m *meter) begin() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.started = time.Now()
	if m.held != nil {
		for range m.config.Devices {
			m.arrive(0)
		}
		close(m.held)
	}
}

// second extends the series as far as at, and returns its index in them.
func (m *meter) second(at time.Duration) int {
	r, index := &m.result, int(at/time.Second)
	for len(r.Arrivals) <= index {
		r.Arrivals, r.FailedArrivals, r.InFlight = append(r.Arrivals, 0), append(r.FailedArrivals, 0), append(r.InFlight, m.inFlight)
	}
	return index
}

func (m *meter) arrive(at time.Duration) {
	r, second := &m.result, m.second(at)
	m.inFlight++
	r.Arrivals[second]++
	r.InFlight[second], m.firstAttempt = max(r.InFlight[second], m.inFlight), min(m.firstAttempt, at)
}

func (m *meter) progress() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := &m.result
	return fmt.Sprintf("%4.0f s  %s of %s boxes in, %s sessions succeeded, %s failed, %s in flight", time.Since(m.started).Seconds(),
		report.Count(r.DevicesIn), report.Count(m.config.Devices), report.Count(r.Succeeded), report.Count(r.Failed), report.Count(m.inFlight))
}

func (m *meter) end() *Result {
	m.mu.Lock()
	defer m.mu.Unlock()
	r, length := &m.result, time.Since(m.started)
	m.second(length - length/1000) // a timer's lateness does not begin another second
	m.ended, r.Seconds, r.Unfinished = true, length.Seconds(), m.inFlight
	r.Response, r.Session = m.responses.summary(), m.wholes.summary()
	r.PeakRate, r.PeakInFlight = slices.Max(r.Arrivals), slices.Max(r.InFlight)
	if busy := m.lastSuccess - m.firstAttempt; busy > 0 {
		r.SessionsPerSecond = float64(r.Succeeded) / busy.Seconds()
	}
	return r
}

// probe follows the sessions of one box. The meter's lock guards its flags.
type probe struct {
	*meter
	once                  sync.Once
	called, inSession, in bool
	// heldFor is how long the open session waited for the others, which is not the ACS's doing.
	heldFor time.Duration
}

func (p *probe) reportAwake() { p.once.Do(func() { p.awake <- struct{}{} }) }

// dial sees a session begin.
func (p *probe) dial(ctx context.Context, network, address string) (net.Conn, error) {
	p.mu.Lock()
	hold, now := p.held != nil && !p.called, time.Now()
	out := p.config.Outage > 0 && now.Sub(p.started) < p.config.Outage
	if !hold && !out && !p.inSession && !p.ended {
		p.arrive(now.Sub(p.started))
	}
	p.called, p.inSession = true, !out
	p.mu.Unlock()
	p.reportAwake()
	if out {
		return nil, errStagedOutage
	}
	if hold {
		select {
		case <-p.held:
			p.heldFor = p.started.Sub(now)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return p.config.Dial(ctx, network, address)
}

func (p *probe) sessionEnded(session agent.SessionReport) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ended || p.started.IsZero() {
		return
	}
	r, now := &p.result, time.Since(p.started)
	second := p.second(now)
	if p.inSession {
		p.inFlight--
	}
	if session.Informed {
		p.responses.add(session.InformLatency - p.heldFor)
	}
	if session.Err == nil {
		p.wholes.add(session.Duration - p.heldFor)
		p.succeeded(now)
	} else {
		r.Failed++
		r.FailedArrivals[second]++
		r.Failures[causeOf(session.Err)]++
		if isRefusal(session.Err) {
			r.Refusals++
		}
		if r.FirstError == "" && !errors.Is(session.Err, errStagedOutage) {
			r.FirstError = session.Err.Error()
		}
	}
	p.inSession, p.heldFor = false, 0
}

func (p *probe) succeeded(now time.Duration) {
	r := &p.result
	r.Succeeded++
	if p.lastSuccess = now; p.in {
		return
	}
	p.in = true
	r.DevicesIn++
	if r.MostInSeconds == nil && r.DevicesIn*100 >= p.config.Devices*99 {
		r.MostInSeconds = new(now.Seconds())
	}
	if r.DevicesIn == p.config.Devices {
		r.AllInSeconds = new(now.Seconds())
		close(p.allIn)
	}
}
