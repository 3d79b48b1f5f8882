package diagnostics

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"
)

const (
	// repetitionGap keeps a fleet's tests from being a flood.
	repetitionGap = 100 * time.Millisecond
	pingHopLimit  = 64
	namingTimeout = 2 * time.Second
)

// echoes sums up a ping test.
type echoes struct {
	successes, failures     uint32
	fastest, slowest, total time.Duration
}

// route is what a trace route test found.
type route struct {
	hops         []hop
	responseTime time.Duration // of the target
}

type hop struct {
	address netip.Addr // invalid if it kept silent
	name    string
	code    uint8
	times   []time.Duration // zero for a try that was not answered
}

func (j *job) resolveHost(ctx context.Context, k kind) (target netip.Addr, ok bool) {
	found, err := j.host.HTTP.Guard.Resolve(ctx, "ip"+j.family(), j.inputs[k.target()])
	if err != nil {
		j.fail(stateOf(err, errorOther), err)
		return netip.Addr{}, false
	}
	return found[0], true
}

// pause comes before every repetition but the first.
func pause(ctx context.Context, repetition int64) {
	if repetition > 0 {
		select {
		case <-time.After(repetitionGap):
		case <-ctx.Done():
		}
	}
}

func (j *job) ping(ctx context.Context) {
	target, ok := j.resolveHost(ctx, ping)
	if !ok {
		return
	}
	e := &j.echoes
	for repetition := range ping.repetitions().In(j.inputs) {
		pause(ctx, repetition)
		fate, err := j.sendEcho(ctx, ping, target, pingHopLimit)
		switch {
		case err != nil:
			j.fail(stateOf(err, errorOther), err)
			return
		case fate.outcome != echoAnswered:
			e.failures++
			continue
		case e.successes == 0 || fate.took < e.fastest:
			e.fastest = fate.took
		}
		e.successes++
		e.slowest, e.total = max(e.slowest, fate.took), e.total+fate.took
	}
}

func (j *job) traceRoute(ctx context.Context) {
	target, ok := j.resolveHost(ctx, traceRoute)
	if !ok {
		return
	}
	for distance := range int(maxHopCount.In(j.inputs)) {
		h, last, err := j.traceHop(ctx, target, distance+1)
		if err != nil {
			j.fail(stateOf(err, errorOther), err)
			return
		}
		j.route.hops = append(j.route.hops, h)
		switch last.outcome {
		case echoAnswered:
			j.route.responseTime = last.took
			return
		case echoRejected:
			j.fail(errorNoRoute, fmt.Errorf("%s rejected the probe with ICMP code %d", last.from, last.code))
			return
		}
	}
	j.fail(errorMaxHopCount, errors.New("the target did not answer within MaxHopCount"))
}

// traceHop also returns the last answer that the hop gave.
func (j *job) traceHop(ctx context.Context, target netip.Addr, distance int) (h hop, last echo, err error) {
	for range numberOfTries.In(j.inputs) {
		fate, err := j.sendEcho(ctx, traceRoute, target, distance)
		if err != nil {
			return hop{}, echo{}, err
		}
		h.times = append(h.times, fate.took)
		if fate.outcome != echoLost {
			last = fate
		}
	}
	h.address, h.code = last.from, last.code
	if h.address.IsValid() {
		ctx, cancel := context.WithTimeout(ctx, namingTimeout)
		defer cancel()
		if names, _ := j.lookupAddr(ctx, h.address.String()); len(names) > 0 {
			h.name = printableName(names[0])
		}
	}
	return h, last, nil
}
