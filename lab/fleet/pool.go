package fleet

import (
	"context"
	"sync/atomic"
	"time"
)

// Pool makes boxes that boot when the caller says so, for a load of any shape.
// A box can boot again and again, so few of them stay in the ACS's database.
type Pool struct {
	fleet *fleet
	made  atomic.Int64
}

// NewPool uses the agent's settings, the serials, CA and Dial of config.
func NewPool(config Config) (*Pool, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	config.Agent.Jitter = DefaultConfig().Agent.Jitter
	config.Agent.Jitter.BootMax = 0
	config.Agent.Periodic = DefaultConfig().Agent.Periodic
	config.Agent.Periodic.Enable = false
	f, err := newFleet(config)
	return &Pool{fleet: f}, err
}

// Serial returns that of the box that was made after index others.
func (p *Pool) Serial(index int) string { return p.fleet.serial(index) }

// NewBox returns a function that boots a box with the next serial, and waits for the
// end of its first session. The box's agent then stops, so it never retries.
func (p *Pool) NewBox() func(context.Context) Session {
	b := p.fleet.newBox(int(p.made.Add(1)) - 1)
	return func(ctx context.Context) Session {
		start := time.Now()
		b.hardware.Reboot()
		ended, err := p.fleet.oneSession(ctx, &p.fleet.Agent, b)
		if err != nil {
			return Session{Err: err}
		}
		return Session{
			BootTime: time.Since(start) - ended.Duration, Duration: ended.Duration,
			Err: ended.Err, Refused: isRefusal(ended.Err), RetryAfter: ended.RetryAfter,
			NoSockets: isOutOfSockets(ended.Err),
		}
	}
}

// Session is how a boot went.
type Session struct {
	// BootTime is what this process took to start and stop the agent. It grows when CPU is short.
	BootTime time.Duration
	Duration time.Duration
	Err      error
	// Refused means status 503 or 429, and NoSockets that this machine ran out of files or ports.
	Refused, NoSockets bool
	RetryAfter         time.Duration
}
