package declared

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

// killGrace is how long a command that was killed may take to go.
const killGrace = 300 * time.Millisecond

var errTimeout = errors.New("timed out")

// guard runs work that may block where no signal reaches it, as in a driver
// behind a sysfs file. Such work is left behind, and is not started again until
// it returns, so it costs one thread however often it is asked for.
type guard struct{ stuck atomic.Int32 }

func (g *guard) run(ctx context.Context, limit time.Duration, work func(context.Context) ([]byte, error)) ([]byte, error) {
	if g.stuck.Load() > 0 {
		return nil, fmt.Errorf("%w earlier, and is still blocked", errTimeout)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("%w after %v", errTimeout, limit))
	defer cancel()
	var output []byte
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		output, err = work(ctx)
	}()
	select {
	case <-done:
		return output, err
	case <-ctx.Done():
	}
	select {
	case <-done:
		return output, err
	case <-time.After(killGrace):
	}
	g.stuck.Add(1)
	go func() {
		<-done
		g.stuck.Add(-1)
	}()
	return nil, context.Cause(ctx)
}
