package relay

const (
	// minHotRequests keeps a box that is asked about once from being followed.
	minHotRequests = 2
	// evictionSample is how many followed boxes are considered when one must make room.
	evictionSample = 16
)

// popularity counts requests, and decides which boxes are hot: requested often enough to be followed.
type popularity struct {
	budget int
	counts map[string]uint64
	hot    map[string]bool
}

func newPopularity(budget int) popularity {
	return popularity{budget: budget, counts: map[string]uint64{}, hot: map[string]bool{}}
}

// count notes a request, and returns the boxes that have stopped being hot.
func (p *popularity) count(id string) (evicted []string) {
	if p.budget == 0 {
		return nil
	}
	// A scan of the whole fleet ages the counts rather than growing the table.
	for p.counts[id] == 0 && len(p.counts) >= 16*p.budget+1000 {
		evicted = append(evicted, p.halve()...)
	}
	p.counts[id]++
	if p.hot[id] || p.counts[id] < minHotRequests {
		return evicted
	}
	if len(p.hot) == p.budget {
		candidate := p.evictionCandidate()
		if p.counts[candidate] >= p.counts[id] {
			return evicted
		}
		delete(p.hot, candidate)
		evicted = append(evicted, candidate)
	}
	p.hot[id] = true
	return evicted
}

// evictionCandidate is the least requested of a few hot boxes, which the map's order picks at random.
func (p *popularity) evictionCandidate() (leastRequested string) {
	seen := 0
	for id := range p.hot {
		if seen == 0 || p.counts[id] < p.counts[leastRequested] {
			leastRequested = id
		}
		seen++
		if seen == evictionSample {
			break
		}
	}
	return leastRequested
}

func (p *popularity) halve() (evicted []string) {
	for id, count := range p.counts {
		p.counts[id] = count / 2
		if p.counts[id] > 0 {
			continue
		}
		delete(p.counts, id)
		if p.hot[id] {
			delete(p.hot, id)
			evicted = append(evicted, id)
		}
	}
	return evicted
}
