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
	// startSignal, in a power cut with no delay, keeps each box back until all are ready
	// to connect. Starting them takes long enough to soften the storm otherwise.
	startSignal chan struct{}
	// agentStarted gets a value from each agent that has finished starting.
	agentStarted chan struct{}
	allIn        chan struct{}

	mu                      sync.Mutex
	started                 time.Time
	result                  Result
	responses, sessionTimes timeHistogram
	inFlight                int
	firstAttempt            time.Duration
	lastSuccess             time.Duration
	ended                   bool
}

func newMeter(config *Config) *meter {
	m := &meter{
		config: config, agentStarted: make(chan struct{}, config.Devices), allIn: make(chan struct{}),
		result: Result{Failures: map[string]int{}}, firstAttempt: config.Duration,
	}
	if config.Scenario == PowerCut && config.Agent.Jitter.BootMax == 0 {
		m.startSignal = make(chan struct{})
	}
	return m
}

func (m *meter) awaitEveryBox(ctx context.Context) {
	for range m.config.Devices {
		select {
		case <-m.agentStarted:
		case <-ctx.Done():
			return
		}
	}
}

func (m *meter) begin() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.started = time.Now()
	if m.startSignal != nil {
		for range m.config.Devices {
			m.arrive(0)
		}
		close(m.startSignal)
	}
}

// second extends the series as far as at, and returns its index in them.
func (m *meter) second(at time.Duration) int {
	r := &m.result
	index := int(at / time.Second)
	for len(r.Arrivals) <= index {
		r.Arrivals = append(r.Arrivals, 0)
		r.FailedArrivals = append(r.FailedArrivals, 0)
		r.InFlight = append(r.InFlight, m.inFlight)
	}
	return index
}

func (m *meter) arrive(at time.Duration) {
	r := &m.result
	second := m.second(at)
	m.inFlight++
	r.Arrivals[second]++
	r.InFlight[second] = max(r.InFlight[second], m.inFlight)
	m.firstAttempt = min(m.firstAttempt, at)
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
	r := &m.result
	length := time.Since(m.started)
	m.second(length - length/1000) // a timer's lateness does not begin another second
	m.ended = true
	r.Seconds = length.Seconds()
	r.Unfinished = m.inFlight
	r.Response = m.responses.summary()
	r.Session = m.sessionTimes.summary()
	r.PeakRate = slices.Max(r.Arrivals)
	r.PeakInFlight = slices.Max(r.InFlight)
	if busy := m.lastSuccess - m.firstAttempt; busy > 0 {
		r.SessionsPerSecond = float64(r.Succeeded) / busy.Seconds()
	}
	return r
}

// probe follows the sessions of one box. The meter's lock guards its flags.
type probe struct {
	*meter
	once                          sync.Once
	dialed, inSession, hadSession bool
	// startWait is how long the open session waited for the others, which is left out of the response time.
	startWait time.Duration
}

func (p *probe) reportStarted() { p.once.Do(func() { p.agentStarted <- struct{}{} }) }

// dial counts the start of a session, and applies the scenario to it.
func (p *probe) dial(ctx context.Context, network, address string) (net.Conn, error) {
	p.mu.Lock()
	hold := p.startSignal != nil && !p.dialed
	now := time.Now()
	inOutage := p.config.Outage > 0 && now.Sub(p.started) < p.config.Outage
	if !hold && !inOutage && !p.inSession && !p.ended {
		p.arrive(now.Sub(p.started))
	}
	p.dialed = true
	p.inSession = !inOutage
	p.mu.Unlock()
	p.reportStarted()
	if inOutage {
		return nil, errSimulatedOutage
	}
	if hold {
		select {
		case <-p.startSignal:
			p.startWait = p.started.Sub(now)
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
	r := &p.result
	now := time.Since(p.started)
	second := p.second(now)
	if p.inSession {
		p.inFlight--
	}
	if session.Informed {
		p.responses.add(session.InformLatency - p.startWait)
	}
	if session.Err == nil {
		p.sessionTimes.add(session.Duration - p.startWait)
		p.succeeded(now)
	} else {
		r.Failed++
		r.FailedArrivals[second]++
		r.Failures[causeOf(session.Err)]++
		if isRefusal(session.Err) {
			r.Refusals++
		}
		if r.FirstError == "" && !errors.Is(session.Err, errSimulatedOutage) {
			r.FirstError = session.Err.Error()
		}
	}
	p.inSession = false
	p.startWait = 0
}

func (p *probe) succeeded(now time.Duration) {
	r := &p.result
	r.Succeeded++
	p.lastSuccess = now
	if p.hadSession {
		return
	}
	p.hadSession = true
	r.DevicesIn++
	if r.MostInSeconds == nil && r.DevicesIn*100 >= p.config.Devices*99 {
		r.MostInSeconds = new(now.Seconds())
	}
	if r.DevicesIn == p.config.Devices {
		r.AllInSeconds = new(now.Seconds())
		close(p.allIn)
	}
}
