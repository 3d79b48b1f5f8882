package acs

import (
	"sync"
	"time"
)

// workerIdleTime is how long a worker waits for a job before it stops.
const workerIdleTime = 5 * time.Second

// pool runs jobs in their order of arrival, on workers that are started as
// jobs wait and that end when idle.
type pool struct {
	maxWorkers, maxWaiting int
	jobs                   chan job
	closed                 chan struct{}

	mu      sync.Mutex
	workers int
	pending int // jobs that wait or run
}

type job struct {
	work func()
	done chan struct{}
}

func newPool(maxWorkers, maxWaiting int) *pool {
	return &pool{maxWorkers: maxWorkers, maxWaiting: maxWaiting, jobs: make(chan job), closed: make(chan struct{})}
}

// run returns once work is done, or at once with false if the pool is full.
func (p *pool) run(work func()) bool {
	p.mu.Lock()
	if p.pending-p.maxWorkers >= p.maxWaiting {
		p.mu.Unlock()
		return false
	}
	p.pending++
	if p.workers < min(p.pending, p.maxWorkers) {
		p.workers++
		go p.serve()
	}
	p.mu.Unlock()
	next := job{work, make(chan struct{})}
	select {
	case p.jobs <- next:
		<-next.done
		return true
	case <-p.closed:
		return false
	}
}

func (p *pool) serve() {
	idle := time.NewTimer(workerIdleTime)
	defer idle.Stop()
	for {
		select {
		case next := <-p.jobs:
			next.work()
			p.mu.Lock()
			p.pending--
			p.mu.Unlock()
			close(next.done)
		case <-idle.C:
			if p.stopIfSpare() {
				return
			}
		case <-p.closed:
			return
		}
		idle.Reset(workerIdleTime)
	}
}

// stopIfSpare lowers the count of workers, unless a job has just arrived that needs this one.
func (p *pool) stopIfSpare() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	spare := p.workers > p.pending
	if spare {
		p.workers--
	}
	return spare
}

func (p *pool) close() { close(p.closed) }
