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
func (h *popularity) count(id string) (evicted []string) {
	if h.budget == 0 {
		return nil
	}
	// A scan of the whole fleet ages the counts rather than growing the table.
	for h.counts[id] == 0 && len(h.counts) >= 16*h.budget+1000 {
		evicted = append(evicted, h.halve()...)
	}
	h.counts[id]++
	if h.hot[id] || h.counts[id] < minHotRequests {
		return evicted
	}
	if len(h.hot) == h.budget {
		candidate := h.evictionCandidate()
		if h.counts[candidate] >= h.counts[id] {
			return evicted
		}
		delete(h.hot, candidate)
		evicted = append(evicted, candidate)
	}
	h.hot[id] = true
	return evicted
}

// evictionCandidate is the least requested of a few hot boxes, which the map's order picks at random.
func (h *popularity) evictionCandidate() (leastRequested string) {
	seen := 0
	for id := range h.hot {
		if seen == 0 || h.counts[id] < h.counts[leastRequested] {
			leastRequested = id
		}
		seen++
		if seen == evictionSample {
			break
		}
	}
	return leastRequested
}

func (h *popularity) halve() (evicted []string) {
	for id, count := range h.counts {
		h.counts[id] = count / 2
		if h.counts[id] > 0 {
			continue
		}
		delete(h.counts, id)
		if h.hot[id] {
			delete(h.hot, id)
			evicted = append(evicted, id)
		}
	}
	return evicted
}
