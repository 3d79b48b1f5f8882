package mtp

import (
	"sync"
	"sync/atomic"
)

// recordOverhead is what a waiting record costs beside its bytes.
const recordOverhead = 64

// Limits bound the memory that a peer can fill.
type Limits struct {
	// MaxRecord is the size of the largest record that is received.
	MaxRecord int
	// Backlog is the memory for records that wait for Receive, if that is to be more than MaxRecord.
	Backlog int
}

// inbox holds the records that wait for Receive. When it is full it drops new ones,
// because a reader that waited for room would miss pings and acknowledgements.
type inbox struct {
	filled  chan struct{}
	dropped atomic.Uint64

	mu      sync.Mutex
	waiting []Record
	room    int
}

func newInbox(limits Limits) *inbox {
	return &inbox{filled: make(chan struct{}, 1), room: max(limits.MaxRecord, limits.Backlog)}
}

func (r Record) cost() int { return cap(r.Data) + len(r.Topic) + recordOverhead }

func (b *inbox) put(record Record) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.room <= 0 {
		b.dropped.Add(1)
		return
	}
	b.room -= record.cost()
	b.waiting = append(b.waiting, record)
	select {
	case b.filled <- struct{}{}:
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
	return record, true
}
