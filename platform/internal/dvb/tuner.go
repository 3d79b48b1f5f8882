// Package dvb watches tuners through Linux's DVB API, beside the player that
// controls them. A tuner is open only while it is being read.
package dvb

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/stbagent/stbagent/platform"
)

// driverTimeout is how long a driver gets to answer.
const driverTimeout = time.Second

var errNoAnswer = errors.New("the tuner's driver does not answer")

// tuner implements platform.Tuner.
type tuner struct {
	number uint32
	// node is the name on the box, and path that name under the root folder.
	node, path string
	open       func(path string) (device, error)

	// frontend belongs to the running attempt.
	frontend frontend

	mu      sync.Mutex
	running *attempt
	info    *platform.TunerInfo
	// wasBusy explains a slow answer: the kernel waits seconds for shared
	// hardware before it says so, whatever the open flags.
	wasBusy bool
}

// attempt is one reading. A system call cannot be cancelled, so it has a
// goroutine of its own, and callers join it rather than start another.
type attempt struct {
	deadline   time.Time
	timeoutErr error
	done       chan struct{}

	reception platform.Reception
	info      *platform.TunerInfo
	err       error
}

func (t *tuner) Number() uint32 { return t.number }

func (t *tuner) Device() string { return t.node }

func (t *tuner) Info(ctx context.Context) (platform.TunerInfo, error) {
	t.mu.Lock()
	info := t.info
	t.mu.Unlock()
	if info != nil {
		return *info, nil
	}
	a, err := t.await(ctx)
	if a == nil || a.info == nil {
		return platform.TunerInfo{}, err
	}
	return *a.info, nil
}

func (t *tuner) Reception(ctx context.Context) (platform.Reception, error) {
	a, err := t.await(ctx)
	if err != nil {
		return platform.Reception{}, err
	}
	return a.reception, nil
}

// await returns a finished attempt and its error, or nil and why there is none.
func (t *tuner) await(ctx context.Context) (*attempt, error) {
	t.mu.Lock()
	a := t.running
	if a == nil {
		a = &attempt{deadline: time.Now().Add(driverTimeout), timeoutErr: errNoAnswer, done: make(chan struct{})}
		if t.wasBusy {
			a.timeoutErr = platform.ErrTunerBusy
		}
		t.running = a
		go t.run(a)
	}
	t.mu.Unlock()

	ctx, cancel := context.WithDeadlineCause(ctx, a.deadline, a.timeoutErr)
	defer cancel()
	select {
	case <-a.done:
		return a, a.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (t *tuner) run(a *attempt) {
	d, err := t.open(t.path)
	if err == nil {
		a.reception, err = t.frontend.read(d)
		d.close()
	}
	busy := errors.Is(err, unix.EBUSY)
	if busy {
		err = fmt.Errorf("%w: %w", platform.ErrTunerBusy, err)
	}
	a.info = t.frontend.info
	a.err = err

	t.mu.Lock()
	t.running = nil
	t.info = a.info
	t.wasBusy = busy
	t.mu.Unlock()
	close(a.done)
}
