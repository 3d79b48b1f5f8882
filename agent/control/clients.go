package control

import (
	"slices"
	"sync"
)

// clients keeps the connections within their limits. An idle one stays for as
// long as there is room, and is closed when a new one needs its place.
type clients struct {
	mu sync.Mutex
	// byLastUse begins with the connection that has been silent for longest.
	byLastUse []client
}

type client struct {
	peer *peer
	use  use
}

// use is what a connection is doing.
type use uint8

const (
	idle use = iota
	// idlePublisher is an idle connection that has published, and so is likely the player's.
	idlePublisher
	// inUse is one that is being served, or that holds a claim, a watch or busy.
	inUse
)

// add reports false if there is no room and none can be made.
func (c *clients) add(p *peer) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	rivals, limit := c.byLastUse, MaxClients
	group := slices.DeleteFunc(slices.Clone(rivals), func(other client) bool { return other.peer.owner })
	if !p.owner && len(group) >= MaxClients-ownerReserve {
		rivals, limit = group, len(group)
	}
	if len(rivals) >= limit {
		spare := mostDispensable(rivals)
		if spare == nil {
			return false
		}
		c.drop(spare)
		spare.conn.Close()
	}
	c.byLastUse = append(c.byLastUse, client{p, idle})
	return true
}

// mostDispensable returns nil if no connection is idle. It takes from the more
// numerous kind of idle ones, so a program that leaks connections loses its own.
func mostDispensable(candidates []client) *peer {
	byUse := map[use][]*peer{}
	for _, candidate := range candidates {
		byUse[candidate.use] = append(byUse[candidate.use], candidate.peer)
	}
	switch {
	case len(byUse[idlePublisher]) > len(byUse[idle]):
		return byUse[idlePublisher][0]
	case len(byUse[idle]) > 0:
		return byUse[idle][0]
	}
	return nil
}

// mark notes what a connection is doing. It reports false if that has lost its place.
func (c *clients) mark(p *peer, now use) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.drop(p) {
		return false
	}
	c.byLastUse = append(c.byLastUse, client{p, now})
	return true
}

func (c *clients) remove(p *peer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drop(p)
}

func (c *clients) drop(p *peer) (found bool) {
	before := len(c.byLastUse)
	c.byLastUse = slices.DeleteFunc(c.byLastUse, func(other client) bool { return other.peer == p })
	return len(c.byLastUse) < before
}
