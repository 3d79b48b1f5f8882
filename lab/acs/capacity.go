package acs

import (
	"sync"
	"time"
)

// gate admits capacity sessions in each second, or all if that is zero. After
// a lull, seconds count from the next arrival, as the planner's do.
type gate struct {
	capacity int

	mu       sync.Mutex
	second   time.Time
	admitted int
}

func (g *gate) admit() bool {
	if g.capacity == 0 {
		return true
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	switch age := time.Since(g.second); {
	case age >= 2*time.Second:
		g.second, g.admitted = time.Now(), 0
	case age >= time.Second:
		g.second, g.admitted = g.second.Add(time.Second), 0
	}
	g.admitted++
	return g.admitted <= g.capacity
}
