// Package capacity lets a bench server play one that can take only so many boxes a second.
package capacity

import (
	"sync"
	"time"
)

// Limiter admits PerSecond boxes in each second, or all if that is zero. After
// a quiet second, seconds count from the next arrival, as the planner's do.
type Limiter struct {
	PerSecond int

	mu       sync.Mutex
	second   time.Time
	admitted int
}

// Admit counts an arrival, and reports whether there is room for it.
func (l *Limiter) Admit() bool {
	if l.PerSecond == 0 {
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
	return l.admitted <= l.PerSecond
}
