package softwaremodules

import (
	"context"
	"sync"
)

// worker calls work after each wake, on a goroutine that lasts no longer than that.
type worker struct {
	work func(context.Context)

	mu sync.Mutex
	// ctx is nil before start.
	ctx           context.Context
	cancel        context.CancelFunc
	running, owed bool
	done          sync.WaitGroup
}

// start does nothing the second time.
func (w *worker) start(ctx context.Context) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ctx == nil {
		w.ctx, w.cancel = context.WithCancel(ctx)
	}
}

// wake does not block. It does nothing before start and after close.
func (w *worker) wake() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ctx == nil || w.ctx.Err() != nil {
		return
	}
	w.owed = true
	if !w.running {
		w.running = true
		w.done.Go(func() {
			for w.takeTurn() {
				w.work(w.ctx)
			}
		})
	}
}

func (w *worker) takeTurn() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running = w.owed
	w.owed = false
	return w.running
}

func (w *worker) close() {
	w.mu.Lock()
	if w.cancel != nil {
		w.cancel()
	}
	w.mu.Unlock()
	w.done.Wait()
}
