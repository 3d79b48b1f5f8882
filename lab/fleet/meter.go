package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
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

	mu      sync.Mutex
	started time.Time
	// late is how long after Config.StartAt the run began.
	late     time.Duration
	result   Result
	tallies  Tallies
	inFlight int
	ended    bool
}

func newMeter(config *Config) *meter {
	m := &meter{
		config: config, agentStarted: make(chan struct{}, config.Devices), allIn: make(chan struct{}),
		result:  Result{Failures: map[string]int{}, NotIn: map[string]int{}},
		tallies: Tallies{FirstAttempt: config.Duration},
	}
	m.result.NotIn[config.firstWait()] = config.Devices
	if config.Scenario == PowerCut && !config.hasBootDelay() {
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
	if at := m.config.StartAt; !at.IsZero() {
		m.late = max(0, m.started.Sub(at))
		m.started = m.started.Add(-m.late) // so that the seconds of all shards line up
	}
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
		r.Successes = append(r.Successes, 0)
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
	m.tallies.FirstAttempt = min(m.tallies.FirstAttempt, at)
}

func (m *meter) progress() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := &m.result
	counts := fmt.Sprintf("%4.0f s  %s of %s boxes in, %s sessions succeeded, %s failed, %s in flight", time.Since(m.started).Seconds(),
		report.Count(r.DevicesIn), report.Count(m.config.Devices), report.Count(r.Succeeded), report.Count(r.Failed), report.Count(m.inFlight))
	parts := []string{counts}
	for _, reason := range commonestFirst(r.NotIn) {
		parts = append(parts, report.Count(r.NotIn[reason])+" "+reason)
	}
	return strings.Join(parts, "; ")
}

func (m *meter) end() *Result {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := &m.result
	length := time.Since(m.started)
	m.second(length - length/1000) // a timer's lateness does not begin another second
	m.ended = true
	r.Started = m.started.UTC()
	r.Seconds = length.Seconds()
	r.Unfinished = m.inFlight
	r.summarise(&m.tallies, m.config.Devices)
	return r
}

// probe follows the sessions of one box. The meter's lock guards its flags.
type probe struct {
	*meter
	once                          sync.Once
	dialed, inSession, hadSession bool
	dialedAt                      time.Time
	// startWait is how long the open session waited for the others, which is left out of the response time.
	startWait time.Duration
	// reason is the key under which Result.NotIn counts the box, or empty until it first calls.
	reason string
}

// moveTo gives another reason why the box is not in, or with an empty one counts it as in.
func (p *probe) moveTo(reason string) {
	if p.hadSession || p.ended {
		return
	}
	counts := p.result.NotIn
	before := cmp.Or(p.reason, p.config.firstWait())
	counts[before]--
	if counts[before] == 0 {
		delete(counts, before)
	}
	if reason != "" {
		counts[reason]++
	}
	p.reason = reason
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
	p.dialedAt = now
	p.inSession = !inOutage
	p.moveTo(reasonInSession)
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
		p.tallies.Responses.add(session.InformLatency - p.startWait)
	}
	if session.Err == nil {
		p.tallies.Sessions.add(session.Duration - p.startWait)
		p.succeeded(now)
	} else {
		r.Failed++
		r.FailedArrivals[second]++
		cause := causeOf(session.Err)
		r.Failures[cause]++
		p.moveTo(reasonRetrying + cause)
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
	r.Successes[p.second(now)]++
	p.tallies.LastSuccess = now
	if p.hadSession {
		return
	}
	p.moveTo("")
	p.hadSession = true
	p.tallies.LatestIn = append(p.tallies.LatestIn, now)
	r.DevicesIn++
	if r.DevicesIn == p.config.Devices {
		close(p.allIn)
	}
}
