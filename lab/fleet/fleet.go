// Package fleet runs thousands of real agents on simulated boxes against an
// ACS or a USP controller, and measures what they see.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/stbagent/stbagent/agent"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/internal/trust"
	"github.com/stbagent/stbagent/platform/sim"
)

// StartLine is the line of progress that ends the preparations.
const StartLine = "Measuring."

var errNoPorts = errors.New("the boxes of a fleet open no ports")

type fleet struct {
	Config
	trust *trust.Trust
	boxes []box
	// shard is nil unless the boxes are a part of a larger fleet.
	shard *Shard
}

func newFleet(config Config) (f *fleet, err error) {
	f = &fleet{Config: config}
	if f.Dial == nil {
		f.Dial = (&net.Dialer{KeepAlive: -1}).DialContext
	}
	f.trust, err = trust.New(trust.Options{CA: f.CA, Clock: sim.New("")})
	f.shareTrustOverUSP()
	return f, err
}

func (f *fleet) newBox(index int) box { return box{sim.New(f.serial(index)), state.InMemory()} }

// box is what a simulated box keeps through a power cut.
type box struct {
	hardware *sim.Box
	flash    *state.Store
}

// Run plays the scenario. If ctx ends while it is measuring, the result covers
// the time until then.
func Run(ctx context.Context, config Config) (*Result, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	f, err := newFleet(config.withScenarioDefaults())
	if err != nil {
		return nil, err
	}
	if f.Shards > 0 {
		f.keepOwnShard()
	}
	memoryBefore := memoryInUse()
	for i := range f.Devices {
		f.boxes = append(f.boxes, f.newBox(i))
	}
	if f.Register {
		if err := f.register(ctx); err != nil {
			return nil, err
		}
	}

	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	m := newMeter(&f.Config)
	if f.hasBootDelay() {
		f.Agent.WaitForReady = 2 * maxStartWait // measure ends the wait
	}
	agents := make([]*agent.Agent, f.Devices)
	for i, b := range f.boxes {
		if f.Scenario == PowerCut {
			b.hardware.Reboot()
		}
		deps := f.deps(b)
		probe := &probe{meter: m}
		deps.Dial = probe.dial
		deps.OnSession = probe.sessionEnded
		deps.OnConnect = probe.attemptEnded
		deps.OnIdle = probe.reportStarted
		if agents[i], err = agent.New(ctx, &f.Agent, deps); err != nil {
			return nil, err
		}
	}
	start := func() {
		for _, a := range agents {
			running.Go(func() { a.Run(ctx) })
		}
	}
	result, err := f.measure(ctx, m, agents, start)
	if err != nil {
		return nil, err
	}
	result.Generator.BytesPerAgent = max(0, memoryInUse()-memoryBefore) / f.Devices
	return result, nil
}

func (f *fleet) deps(b box) agent.Deps {
	return f.withUSP(agent.Deps{
		Box: b.hardware, System: sim.NewSystem(b.hardware), Media: b.hardware.Media(),
		Store: b.flash, Dial: f.Dial, TLS: f.trust.Config, Seed: rand.Uint64(),
		Features:     boxFeatures(),
		Listen:       func(context.Context, string, string) (net.Listener, error) { return nil, errNoPorts },
		ListenPacket: func(context.Context, string, string) (net.PacketConn, error) { return nil, errNoPorts },
	})
}

func (c *Config) hasBootDelay() bool { return c.Scenario == PowerCut && c.Agent.Jitter.BootMax > 0 }

// measure starts the agents of a power cut beforehand. Starting thousands takes all of
// the CPUs for a moment, after which the first sessions would reach the ACS in a burst.
func (f *fleet) measure(ctx context.Context, m *meter, agents []*agent.Agent, startAgents func()) (*Result, error) {
	if f.Scenario == PowerCut {
		startAgents()
		m.awaitEveryBox(ctx)
	}
	if m.startSignal != nil {
		warmHeap(f.Devices)
	}
	runtime.GC() // or the garbage of the preparations would be collected in the storm
	if err := f.awaitStart(ctx); err != nil {
		return nil, err
	}
	f.progressf("%s", StartLine)
	before := readUsage()
	m.begin()
	ctx, cancel := context.WithTimeout(ctx, f.Duration)
	defer cancel()
	if f.hasBootDelay() {
		for _, a := range agents {
			a.Ready()
			runtime.Gosched() // Agents that queued to wake up would make the fleet look like the bottleneck.
		}
	}
	if f.Scenario != PowerCut {
		startAgents()
		m.awaitEveryBox(ctx)
		before.waits = readUsage().waits // agents that queue to start are not yet waiting for the ACS
	}
	f.showProgress(ctx, m.allIn, m.progress)
	if !f.UntilAllIn && ctx.Err() == nil {
		if f.Scenario == PowerCut {
			debug.FreeOSMemory() // the storm is over, and an idle fleet may never collect its garbage
		}
		f.showProgress(ctx, nil, m.progress)
	}

	result := m.end()
	result.ACS = f.serverURL()
	if f.speaksUSP() {
		result.Protocol = protocolUSP
	}
	result.Scenario = f.Scenario
	result.Devices = f.Devices
	result.BootMinSeconds = f.Agent.Jitter.BootMin.Seconds()
	result.BootMaxSeconds = f.Agent.Jitter.BootMax.Seconds()
	result.OutageSeconds = f.Outage.Seconds()
	if f.Agent.Periodic.Enable {
		result.IntervalSeconds = f.Agent.Periodic.Interval.Seconds()
	}
	result.Generator = readUsage().since(before)
	result.Generator.Bottleneck = bottleneck(result)
	if f.shard != nil {
		f.shard.Tallies = m.tallies.trimmed(f.shard.Devices)
		f.shard.LateSeconds = m.late.Seconds()
		result.Shard = f.shard
	}
	return result, nil
}

// showProgress prints a line each second until ctx ends or done is closed.
func (f *fleet) showProgress(ctx context.Context, done <-chan struct{}, line func() string) {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			f.progressf("%s", line())
		case <-done:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (f *fleet) progressf(format string, args ...any) {
	if f.Progress != nil {
		fmt.Fprintf(f.Progress, format+"\n", args...)
	}
}
