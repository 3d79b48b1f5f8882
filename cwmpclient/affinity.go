package cwmpclient

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/stbagent/stbagent/platform"
)

// attemptDelay is how long an address has to answer before the next is tried as well.
const attemptDelay = 2 * time.Second

// Affinity chooses among the addresses of an ACS as TR-069 3.1 asks: at random,
// then the same one for as long as it works and the set is unchanged. Keep one
// for as long as the agent runs, and pass its Dial as Options.Dial.
type Affinity struct {
	dial   platform.DialFunc
	lookup platform.LookupFunc

	mu        sync.Mutex
	random    *rand.Rand
	addresses []netip.Addr // sorted
	preferred int
}

// NewAffinity takes a seed that differs between boxes.
func NewAffinity(dial platform.DialFunc, lookup platform.LookupFunc, seed uint64) *Affinity {
	return &Affinity{dial: dial, lookup: lookup, random: rand.New(rand.NewPCG(seed, seed))}
}

// Dial is a platform.DialFunc. It looks the name up every time, so no answer outlives its TTL.
func (a *Affinity) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if _, parseErr := netip.ParseAddr(host); err != nil || parseErr == nil {
		return a.dial(ctx, network, address)
	}
	found, err := a.lookup(ctx, "ip", host)
	if err != nil {
		return nil, err
	}
	candidates := a.order(found)
	conn, index, err := dialFirst(ctx, len(candidates), func(ctx context.Context, i int) (net.Conn, error) {
		return a.dial(ctx, network, net.JoinHostPort(candidates[i].Unmap().String(), port))
	})
	if err == nil {
		a.mu.Lock()
		a.preferred = max(0, slices.Index(a.addresses, candidates[index]))
		a.mu.Unlock()
	}
	return conn, err
}

// MoveOn gives up the preferred address for another, at random. Call it when the
// ACS did not accept an Inform: a server can take connections and still be broken.
func (a *Affinity) MoveOn() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if count := len(a.addresses); count > 1 {
		a.preferred = (a.preferred + 1 + a.random.IntN(count-1)) % count
	}
}

// order puts the preferred address first and the others in random order, so
// that the boxes of a server that fails do not all go to the same other one.
func (a *Affinity) order(found []netip.Addr) []netip.Addr {
	if len(found) == 0 {
		return nil
	}
	found = slices.Clone(found)
	slices.SortFunc(found, netip.Addr.Compare)
	a.mu.Lock()
	defer a.mu.Unlock()
	if !slices.Equal(found, a.addresses) {
		a.addresses = slices.Clone(found)
		a.preferred = a.random.IntN(len(found))
	}
	found[0], found[a.preferred] = found[a.preferred], found[0]
	others := found[1:]
	a.random.Shuffle(len(others), func(i, j int) { others[i], others[j] = others[j], others[i] })
	return found
}

// dialFirst returns the first connection that succeeds. It starts the next attempt
// when one fails, or after attemptDelay. A slow attempt is not cut short,
// since a busy ACS gets the whole time-out (TR-069 3.4.2).
func dialFirst(ctx context.Context, count int, attempt func(context.Context, int) (net.Conn, error)) (winner net.Conn, index int, err error) {
	type outcome struct {
		conn  net.Conn
		index int
		err   error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	outcomes := make(chan outcome)
	for started, finished := 0, 0; ; {
		var next <-chan time.Time
		if started < count && ctx.Err() == nil {
			go func(i int) {
				conn, err := attempt(ctx, i)
				outcomes <- outcome{conn, i, err}
			}(started)
			started++
			next = time.After(attemptDelay)
		}
		if finished == started {
			break
		}
		select {
		case <-next:
		case o := <-outcomes:
			finished++
			switch {
			case o.err != nil:
				err = cmp.Or(err, o.err)
			case winner != nil:
				o.conn.Close()
			default:
				winner, index = o.conn, o.index
				cancel()
			}
		}
	}
	if winner != nil {
		return winner, index, nil
	}
	return nil, 0, cmp.Or(err, ctx.Err(), errors.New("the name has no address"))
}
