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

func (g *rateLimiter) admit() bool {
	if g.capacity == 0 {
		return true
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	switch age := time.Since(g.second); {
	case age >= 2*time.Second:
		g.second = time.Now()
		g.admitted = 0
	case age >= time.Second:
		g.second = g.second.Add(time.Second)
		g.admitted = 0
	}
	g.admitted++
	return g.admitted <= g.capacity
}
