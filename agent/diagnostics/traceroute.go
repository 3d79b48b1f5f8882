package diagnostics

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"
)

const reverseLookupTimeout = 2 * time.Second

// TraceRouteRequest is the input of TraceRoute.
type TraceRouteRequest struct {
	EchoRequest
	// Tries is for each hop.
	Tries, MaxHopCount int
}

// TraceRouteResult is the route, as far as it was found.
type TraceRouteResult struct {
	Source netip.Addr
	Hops   []Hop
	// ResponseTime is the target's.
	ResponseTime time.Duration
}

// Hop is a router, or the target.
type Hop struct {
	// Address is invalid if the hop did not answer.
	Address  netip.Addr
	Name     string
	ICMPCode uint8
	// Times has zero for a try that was not answered.
	Times []time.Duration
}

// TraceRoute sends ICMP echo requests with a rising hop limit.
func (s *Service) TraceRoute(ctx context.Context, request TraceRouteRequest) (TraceRouteResult, error) {
	return run(ctx, s, "trace route", request.Options, request.run)
}

func (r TraceRouteRequest) run(ctx context.Context, j *job) (result TraceRouteResult, err error) {
	target, err := j.resolve(ctx, j.ProtocolVersion.network("ip"), r.Host)
	if err != nil {
		return result, err
	}
	for hopLimit := 1; hopLimit <= r.MaxHopCount; hopLimit++ {
		hop, last, err := r.traceHop(ctx, j, target, hopLimit)
		result.Source = j.source
		if err != nil {
			return result, err
		}
		result.Hops = append(result.Hops, hop)
		switch last.outcome {
		case echoAnswered:
			result.ResponseTime = last.took
			return result, nil
		case echoRejected:
			return result, &Error{ErrorNoRoute, fmt.Errorf("%s rejected the probe with ICMP code %d", last.from, last.code)}
		}
	}
	return result, &Error{ErrorMaxHopCount, errors.New("the target did not answer within MaxHopCount")}
}

// traceHop also returns the last answer that the hop gave.
func (r TraceRouteRequest) traceHop(ctx context.Context, j *job, target netip.Addr, hopLimit int) (hop Hop, last echo, err error) {
	for range r.Tries {
		response, err := j.sendEcho(ctx, r.EchoRequest, target, hopLimit)
		if err != nil {
			return Hop{}, echo{}, err
		}
		hop.Times = append(hop.Times, response.took)
		if response.outcome != echoLost {
			last = response
		}
	}
	hop.Address = last.from
	hop.ICMPCode = last.code
	if hop.Address.IsValid() {
		ctx, cancel := context.WithTimeout(ctx, reverseLookupTimeout)
		defer cancel()
		if names, _ := j.lookupAddr(ctx, hop.Address.String()); len(names) > 0 {
			hop.Name = printableName(names[0])
		}
	}
	return hop, last, nil
}
