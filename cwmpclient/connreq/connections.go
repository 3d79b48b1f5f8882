package connreq

import (
	"net"
	"slices"
	"sync"
)

// connections keeps at most maxConnections open. It makes room by closing one,
// because if it refused the newest, a few idle ones would shut the ACS out.
type connections struct {
	mu      sync.Mutex
	byAge   []*connection
	serving sync.WaitGroup
}

type connection struct {
	net.Conn
	host string
	// challenged is set once the peer has asked for the box's random path and got a 401.
	challenged bool
}

func (c *connections) serve(conn net.Conn, serveConn func(conn net.Conn, challenged func())) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.byAge) == maxConnections {
		c.close(c.leastLikelyACS())
	}
	host, _, _ := net.SplitHostPort(conn.RemoteAddr().String()) // Peers without one count as one host.
	added := &connection{Conn: conn, host: host}
	c.byAge = append(c.byAge, added)
	c.serving.Go(func() {
		serveConn(conn, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			added.challenged = true
		})
		c.mu.Lock()
		defer c.mu.Unlock()
		c.close(added)
	})
}

// leastLikelyACS chooses the connection to close. The ACS opens only a few, so
// this takes the larger of two groups: the challenged connections, or the others.
// In that group it takes the oldest connection of the host that has most.
func (c *connections) leastLikelyACS() *connection {
	var challenged, others []*connection
	for _, conn := range c.byAge {
		if conn.challenged {
			challenged = append(challenged, conn)
		} else {
			others = append(others, conn)
		}
	}
	candidates := others
	if len(challenged) > len(others) {
		candidates = challenged
	}
	perHost := map[string]int{}
	for _, conn := range candidates {
		perHost[conn.host]++
	}
	// Among equals MaxFunc returns the first, which is the oldest.
	return slices.MaxFunc(candidates, func(a, b *connection) int { return perHost[a.host] - perHost[b.host] })
}

func (c *connections) close(conn *connection) {
	conn.Close()
	c.byAge = slices.DeleteFunc(c.byAge, func(other *connection) bool { return other == conn })
}

func (c *connections) closeAll() {
	c.mu.Lock()
	for _, conn := range c.byAge {
		conn.Close()
	}
	c.mu.Unlock()
	c.serving.Wait()
}
