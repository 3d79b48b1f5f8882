package declared

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// briefWait is how long the agent waits for the vendor's files and commands when
// no one has asked for their result: at its start, in a scan and in an Inform.
const briefWait = 250 * time.Millisecond

var errStillReading = errors.New("its source has not answered yet")

// gather calls deliver once for each source, and waits as long as the request asks.
func (v *Vendor) gather(ctx context.Context, wait datamodel.Wait, sources []*source, deliver func(*source, reading)) {
	switch wait.Length {
	case datamodel.NoWait:
		for _, s := range sources {
			deliver(s, s.background.last())
		}
	case datamodel.BriefWait:
		attempts := v.readInBackground(sources)
		for _, s := range sources {
			deliver(s, s.background.await(attempts[s], wait.Late))
		}
	default:
		v.readAll(ctx, sources, deliver)
	}
}

// readInBackground starts on the sources that are not being read there already.
func (v *Vendor) readInBackground(sources []*source) map[*source]*attempt {
	attempts := make(map[*source]*attempt, len(sources))
	var unread []*source
	for _, s := range sources {
		current, isNew := s.background.begin()
		attempts[s] = current
		if isNew {
			unread = append(unread, s)
		}
	}
	v.working.Go(func() {
		v.readAll(v.lifetime, unread, func(s *source, result reading) { s.background.finish(attempts[s], result) })
	})
	return attempts
}

// background is the readings of one source that a walk need not wait for.
type background struct {
	mu      sync.Mutex
	current *attempt
	// kept is the result of the last attempt. Without it, an Inform could never
	// carry the change that a scan found in a slow source.
	kept *reading
}

// attempt is one reading. The lock of its background guards the fields after done.
type attempt struct {
	deadline time.Time
	done     chan struct{}

	result *reading
	late   func()
}

func (b *background) begin() (current *attempt, isNew bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.current != nil {
		return b.current, false
	}
	b.current = &attempt{deadline: time.Now().Add(briefWait), done: make(chan struct{})}
	return b.current, true
}

func (b *background) await(a *attempt, late func()) reading {
	select {
	case <-a.done:
	case <-time.After(time.Until(a.deadline)):
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if a.result != nil {
		return *a.result
	}
	if late != nil {
		a.late = late
	}
	return b.keptOrUnreadable()
}

func (b *background) finish(a *attempt, result reading) {
	b.mu.Lock()
	defer b.mu.Unlock()
	a.result = &result
	close(a.done)
	if a != b.current {
		return
	}
	b.current = nil
	b.kept = a.result
	if a.late != nil {
		a.late()
	}
}

func (b *background) last() reading {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.keptOrUnreadable()
}

func (b *background) keptOrUnreadable() reading {
	if b.kept == nil {
		return reading{err: errStillReading}
	}
	return *b.kept
}

// forget follows a write. A reading from before it would pass for a change back.
func (b *background) forget() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.current = nil
	b.kept = nil
}
