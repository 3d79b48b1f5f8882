package relay

const (
	// hotFrom keeps a box that is asked about once from being followed.
	hotFrom = 2
	// rivals is how many replicas a newcomer is compared with.
	rivals = 16
)

// heat counts requests, and decides which boxes are worth a replica.
type heat struct {
	budget int
	counts map[string]uint64
	hot    map[string]bool
}

func newHeat(budget int) heat {
	return heat{budget: budget, counts: map[string]uint64{}, hot: map[string]bool{}}
}

// count notes a request, and returns the boxes that have stopped being hot.
func (h *heat) count(id string) (cooled []string) {
	if h.budget == 0 {
		return nil
	}
	// A scan of the whole fleet ages the counts rather than growing the table.
	for h.counts[id] == 0 && len(h.counts) >= 16*h.budget+1000 {
		cooled = append(cooled, h.halve()...)
	}
	h.counts[id]++
	if h.hot[id] || h.counts[id] < hotFrom {
		return cooled
	}
	if len(h.hot) == h.budget {
		rival := h.coolRival()
		if h.counts[rival] >= h.counts[id] {
			return cooled
		}
		delete(h.hot, rival)
		cooled = append(cooled, rival)
	}
	h.hot[id] = true
	return cooled
}

// coolRival is the coolest of a few replicas; a map's order makes them a random few.
func (h *heat) coolRival() (coolest string) {
	seen := 0
	for id := range h.hot {
		if seen == 0 || h.counts[id] < h.counts[coolest] {
			coolest = id
		}
		if seen++; seen == rivals {
			break
		}
	}
	return coolest
}

func (h *heat) halve() (cooled []string) {
	for id, count := range h.counts {
		if h.counts[id] = count / 2; count/2 > 0 {
			continue
		}
		delete(h.counts, id)
		if h.hot[id] {
			delete(h.hot, id)
			cooled = append(cooled, id)
		}
	}
	return cooled
}
