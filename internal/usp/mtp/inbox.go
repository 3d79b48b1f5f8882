package mtp

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	// recordOverhead is what a waiting record costs beside its bytes.
	recordOverhead = 64
	// roomTimeout is how long a record waits for room. The reader sees no ping or acknowledgement meanwhile.
	roomTimeout = time.Second
)

// Limits bound the memory that a peer can fill.
type Limits struct {
	// MaxRecord is the size of the largest record that is received.
	MaxRecord int
	// Backlog is the memory for records that wait for Receive, if that is to be more than MaxRecord.
	Backlog int
}

// inbox holds the records that wait for Receive. When it is full it holds the reader back,
// so a burst loses nothing. It drops records only while the receiver has stalled.
type inbox struct {
	filled, taken chan struct{}
	ended         <-chan struct{}
	dropped       atomic.Uint64
	// hasStalled belongs to the reader.
	hasStalled bool

	mu      sync.Mutex
	waiting []Record
	room    int
}

func newInbox(limits Limits, ended <-chan struct{}) *inbox {
	return &inbox{filled: make(chan struct{}, 1), taken: make(chan struct{}, 1), ended: ended, room: max(limits.MaxRecord, limits.Backlog)}
}

func (r Record) cost() int { return cap(r.Data) + len(r.Topic) + recordOverhead }

// put is for the connection's one reader.
func (b *inbox) put(record Record) {
	for !b.add(record) {
		if b.hasStalled || !b.awaitTake() {
			b.hasStalled = true
			b.dropped.Add(1)
			return
		}
	}
	b.hasStalled = false
}

func (b *inbox) awaitTake() bool {
	select {
	case <-b.taken:
		return true
	case <-time.After(roomTimeout):
	case <-b.ended:
	}
	return false
}

func (b *inbox) add(record Record) (fits bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.room <= 0 {
		return false
	}
	b.room -= record.cost()
	b.waiting = append(b.waiting, record)
	signal(b.filled)
	return true
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (b *inbox) take() (record Record, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.waiting) == 0 {
		b.waiting = nil
		return Record{}, false
	}
	record = b.waiting[0]
	b.waiting[0] = Record{}
	b.waiting = b.waiting[1:]
	b.room += record.cost()
	signal(b.taken)
	return record, true
}
