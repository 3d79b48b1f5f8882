package usp

import (
	"errors"
	"sync"
	"time"
)

const (
	// maxRequests and maxRequestBytes bound what one controller can have waiting for an answer.
	maxRequests     = 256
	maxRequestBytes = 2 * maxRecord

	// orderWait is how long a request waits for an earlier one in the other lane. That keeps a Get
	// behind the Set that came before it, but not behind one that waits for a CWMP session.
	orderWait = 250 * time.Millisecond
	// idleDelay is how long a lane's goroutine, whose stack has grown, waits for another request.
	idleDelay = 250 * time.Millisecond
)

var (
	errRepeated  = errors.New("a request with this msg_id is still unanswered")
	errQueueFull = errors.New("too many requests are waiting for their answers")
)

// lane is a line of requests that are served in order.
type lane int

const (
	reads lane = iota
	// changes holds the writes and the commands.
	changes
)

// job is one request.
type job struct {
	msgID string
	size  int
	// serve calls release before it answers, since the controller may then use the ID again.
	serve func(release func())

	arrived time.Time
	// earlier is the done of the job that came before it in the other lane, or nil.
	earlier <-chan struct{}
	done    chan struct{}
}

// queue holds one controller's requests. Each lane has a goroutine only while there is work.
type queue struct {
	// idle is called when a goroutine ends.
	idle    func()
	closed  chan struct{}
	workers sync.WaitGroup

	mu         sync.Mutex
	unanswered map[string]bool
	bytes      int
	lanes      [2]struct {
		// waiting is nil while the lane has no goroutine.
		waiting chan *job
		last    <-chan struct{}
	}
}

func newQueue(idle func()) *queue {
	return &queue{idle: idle, closed: make(chan struct{}), unanswered: map[string]bool{}}
}

// add never waits. A queue that is closed drops the job.
func (q *queue) add(to lane, j *job) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case q.isClosed():
		return nil
	case q.unanswered[j.msgID]:
		return errRepeated
	case len(q.unanswered) >= maxRequests || q.bytes+j.size > maxRequestBytes:
		return errQueueFull
	}
	q.unanswered[j.msgID] = true
	q.bytes += j.size
	j.arrived = time.Now()
	j.earlier = q.lanes[1-to].last
	j.done = make(chan struct{})

	l := &q.lanes[to]
	l.last = j.done
	if l.waiting == nil {
		waiting := make(chan *job, maxRequests)
		l.waiting = waiting
		q.workers.Go(func() { q.work(to, waiting) })
	}
	l.waiting <- j
	return nil
}

func (q *queue) work(own lane, waiting <-chan *job) {
	defer q.idle()
	timer := time.NewTimer(idleDelay)
	defer timer.Stop()
	for !q.isClosed() {
		select {
		case j := <-waiting:
			j.awaitEarlier()
			j.serve(func() { q.release(j) })
			close(j.done)
			timer.Reset(idleDelay)
		case <-timer.C:
			if q.endIfEmpty(own) {
				return
			}
		case <-q.closed:
		}
	}
}

func (j *job) awaitEarlier() {
	if j.earlier == nil {
		return
	}
	select {
	case <-j.earlier:
	case <-time.After(orderWait - time.Since(j.arrived)):
	}
}

func (q *queue) release(j *job) {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.unanswered, j.msgID)
	q.bytes -= j.size
}

func (q *queue) endIfEmpty(own lane) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	l := &q.lanes[own]
	if len(l.waiting) > 0 {
		return false
	}
	l.waiting = nil
	l.last = nil
	return true
}

func (q *queue) isClosed() bool {
	select {
	case <-q.closed:
		return true
	default:
		return false
	}
}

// close drops the jobs that wait, and waits for those that are being served.
func (q *queue) close() {
	q.mu.Lock()
	close(q.closed)
	q.mu.Unlock()
	q.workers.Wait()
}
