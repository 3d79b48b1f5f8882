package tune

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stbagent/stbagent/lab/fleet"
	"github.com/stbagent/stbagent/lab/report"
)

const (
	// maxCatchUp is how far behind its schedule the generator may fall and still
	// catch up. Beyond that it shifts the schedule, since a burst would be its own doing.
	maxCatchUp = 20 * time.Millisecond
	// sessionLimit ends a boot that goes on for ever, or for which the ACS has set a delay.
	sessionLimit = 35 * time.Second
	// restTime follows an overload, so that the ACS recovers.
	restTime = 2 * time.Second

	minBoxes = 8
	// registrationRounds is how often a new box may be refused.
	registrationRounds = 4
)

var (
	errSessionLimit   = fmt.Errorf("a box had not finished its session %v after booting", sessionLimit)
	errNewBoxesPileUp = errors.New("the sessions of new boxes pile up")
	errNoSockets      = errors.New("this machine ran out of files or ports: raise 'ulimit -n'")
)

// boxMaker is a fleet.Pool.
type boxMaker interface {
	NewBox() func(context.Context) fleet.Session
	Serial(index int) string
}

// box boots, and returns when its session has ended.
type box = func(context.Context) fleet.Session

// generator boots boxes on a schedule. A box has one session at a time, so the
// number of boxes also bounds the sessions that the ACS holds.
type generator struct {
	maker boxMaker
	// registered and unregistered hold the idle boxes, the longest idle first.
	registered, unregistered chan box
	made, sessions           int
}

func newGenerator(maker boxMaker) *generator {
	return &generator{maker: maker, registered: make(chan box, MaxBoxes), unregistered: make(chan box, MaxBoxes)}
}

// boxesFor returns enough boxes for rate with sessions that slow down severalfold, or to 2 s.
func boxesFor(rate float64, sessionTime time.Duration) int {
	return min(max(minBoxes, int(rate*max(2*time.Second, 4*min(sessionTime, maxStepTime)).Seconds())), MaxBoxes)
}

// evenly returns the times of count boots at rate.
func evenly(count int, rate float64) []time.Duration {
	schedule := make([]time.Duration, count)
	for i := range schedule {
		schedule[i] = time.Duration(float64(i) / rate * float64(time.Second))
	}
	return schedule
}

// register brings the number of boxes up to total, and gives the new ones their
// first session. That costs an ACS more than a boot, so it is neither measured nor hurried.
func (g *generator) register(ctx context.Context, total int, rate float64) error {
	for ; g.made < total; g.made++ {
		g.unregistered <- g.maker.NewBox()
	}
	var last error
	for range registrationRounds {
		if len(g.unregistered) == 0 {
			return nil
		}
		r := g.play(ctx, g.unregistered, evenly(len(g.unregistered), rate), stopAt{failures: 1, open: max(minBoxes, len(g.registered)/4)})
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if failed := r.firstFailure(); failed != nil {
			last = failed.Err
			if failed.NoSockets {
				return errNoSockets
			}
			if !failed.Refused {
				break
			}
		}
		if len(g.unregistered) > 0 {
			sleep(ctx, restTime)
			rate /= 2
		}
	}
	if len(g.unregistered) == 0 {
		return nil
	}
	if last == nil {
		return errNewBoxesPileUp
	}
	return fmt.Errorf("registering a new box: %s", report.Printable(last.Error()))
}

// stopAt says when a round ends before its schedule does.
type stopAt struct {
	// failures counts refusals too, unless outlastRefusals is set.
	failures        int
	outlastRefusals bool
	// open is a number of sessions in flight.
	open int
}

// play boots a box from idle at each time of the schedule, and waits for all their sessions.
func (g *generator) play(ctx context.Context, idle chan box, schedule []time.Duration, stop stopAt) round {
	r := round{boots: make([]boot, 0, len(schedule))}
	var open, failures atomic.Int64
	var running sync.WaitGroup
	start := time.Now()
	for _, due := range schedule {
		due += r.lost
		sleep(ctx, due-time.Since(start))
		now := time.Since(start)
		r.lost += max(0, now-due-maxCatchUp)
		r.piledUp = len(idle) == 0 || int(open.Load()) >= stop.open
		if ctx.Err() != nil || r.piledUp || int(failures.Load()) >= stop.failures {
			break
		}
		next := <-idle
		r.boots = append(r.boots, boot{at: now, open: int(open.Add(1))})
		record := &r.boots[len(r.boots)-1]
		running.Go(func() {
			defer open.Add(-1)
			ctx, cancel := context.WithTimeoutCause(ctx, sessionLimit, errSessionLimit)
			defer cancel()
			record.Session = next(ctx)
			record.BootTime = max(record.BootTime, time.Since(start)-now-record.Duration)
			if record.Err == nil {
				g.registered <- next
				return
			}
			idle <- next
			if !record.Refused || !stop.outlastRefusals {
				failures.Add(1)
			}
		})
	}
	running.Wait()
	g.sessions += len(r.boots)
	return r
}

func sleep(ctx context.Context, length time.Duration) {
	if length <= 0 {
		return
	}
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
}
