package diagnostics

import (
	"context"
	"net/netip"
	"time"
)

const (
	// repetitionGap keeps a fleet's tests from being a flood.
	repetitionGap = 100 * time.Millisecond
	pingHopLimit  = 64
)

// EchoRequest is what ping and trace route have in common.
type EchoRequest struct {
	Options
	Host          string
	DataBlockSize uint16
	// Timeout is for each packet.
	Timeout time.Duration
}

// PingRequest is the input of Ping.
type PingRequest struct {
	EchoRequest
	Repetitions int
}

// PingResult has the response times of the successes.
type PingResult struct {
	Source                  netip.Addr
	Successes, Failures     uint32
	Minimum, Maximum, Total time.Duration
}

// Ping sends ICMP echo requests. It is no error if none is answered.
func (s *Service) Ping(ctx context.Context, request PingRequest) (PingResult, error) {
	return run(ctx, s, "ping", request.Options, request.run)
}

func (r PingRequest) run(ctx context.Context, j *job) (result PingResult, err error) {
	target, err := j.resolve(ctx, j.ProtocolVersion.network("ip"), r.Host)
	if err != nil {
		return result, err
	}
	for repetition := range r.Repetitions {
		pause(ctx, repetition)
		response, err := j.sendEcho(ctx, r.EchoRequest, target, pingHopLimit)
		result.Source = j.source
		if err != nil {
			return result, err
		}
		result.add(response)
	}
	return result, nil
}

func (r *PingResult) add(response echo) {
	if response.outcome != echoAnswered {
		r.Failures++
		return
	}
	if r.Successes == 0 || response.took < r.Minimum {
		r.Minimum = response.took
	}
	r.Maximum = max(r.Maximum, response.took)
	r.Total += response.took
	r.Successes++
}

// pause comes before every repetition but the first.
func pause(ctx context.Context, repetition int) {
	if repetition > 0 {
		select {
		case <-time.After(repetitionGap):
		case <-ctx.Done():
		}
	}
}
