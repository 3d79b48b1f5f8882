package main

import (
	"bytes"
	"io"
	"log/slog"
	"sync"
	"time"
)

const (
	// logQueueSize is how many bytes may wait for the log's reader. As many more may be in the middle of being written.
	logQueueSize = 64 << 10
	// logWait is how long a reader has to empty the queue before it counts as stalled.
	logWait = 100 * time.Millisecond
)

// logQueue hands lines to out from a goroutine of its own, which exists only
// while there are lines to write. The descriptor behind out stays in blocking
// mode, because other processes share it.
type logQueue struct {
	out io.Writer
	// direct writes to out without the queue. It reports the lines that were dropped.
	direct *slog.Logger

	mu      sync.Mutex
	lines   [][]byte
	size    int
	dropped int
	// stalled is set from when the reader overruns logWait until it has caught up.
	stalled bool
	// drained is closed when the goroutine has written everything. It is nil while none runs.
	drained chan struct{}
}

// Write queues one line, or drops it if the queue is full and the reader has stalled.
func (q *logQueue) Write(line []byte) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.size >= logQueueSize && !q.stalled {
		// A burst can outrun a healthy reader, which must not lose a line for that.
		q.awaitReader()
	}
	if q.size >= logQueueSize {
		q.dropped++
		return len(line), nil
	}
	q.lines = append(q.lines, bytes.Clone(line))
	q.size += len(line)
	if q.drained == nil {
		q.drained = make(chan struct{})
		go q.drain()
	}
	return len(line), nil
}

func (q *logQueue) flush() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.awaitReader()
}

// awaitReader waits at most logWait for the queue to empty. It releases mu meanwhile.
func (q *logQueue) awaitReader() {
	drained := q.drained
	if drained == nil {
		return
	}
	q.mu.Unlock()
	select {
	case <-drained:
	case <-time.After(logWait):
	}
	q.mu.Lock()
	q.stalled = q.drained == drained
}

// drain writes until the queue is empty.
func (q *logQueue) drain() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.lines) > 0 {
		lines, dropped := q.lines, q.dropped
		q.lines = nil
		q.size = 0
		q.dropped = 0
		q.mu.Unlock()
		unreported := q.write(lines, dropped)
		q.mu.Lock()
		q.dropped += unreported
	}
	close(q.drained)
	q.drained = nil
	q.stalled = false
}

// write writes the lines and then reports the dropped ones, among which it counts
// those that out refuses. It returns how many it could not report.
func (q *logQueue) write(lines [][]byte, dropped int) (unreported int) {
	var err error
	for _, line := range lines {
		_, err = q.out.Write(line)
		if err != nil {
			dropped++
		}
	}
	if err != nil {
		return dropped
	}
	if dropped > 0 {
		q.direct.Warn("log lines were dropped because nothing read them", "lines", dropped)
	}
	return 0
}
