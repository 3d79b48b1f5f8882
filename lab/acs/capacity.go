package acs

import (
	"sync"
	"time"
)

// rateLimiter admits capacity sessions in each second, or all if that is zero. After
// a quiet second, seconds count from the next arrival, as the planner's do.
type rateLimiter struct {
	capacity int

	mu       sync.Mutex
	second   time.Time
	admitted int
}

func (l *rateLimiter) admit() bool {
	if l.capacity == 0 {
		return true
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch age := time.Since(l.second); {
	case age >= 2*time.Second:
		l.second = time.Now()
		l.admitted = 0
	case age >= time.Second:
		l.second = l.second.Add(time.Second)
		l.admitted = 0
	}
	l.admitted++
	return l.admitted <= l.capacity
}
