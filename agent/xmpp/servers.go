package xmpp

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/xmpp/internal/client"
	"github.com/stbagent/stbagent/internal/httpclient"
)

// server is an SRV record, or a row of the Server table.
type server struct {
	host             string
	port             uint16
	priority, weight int
}

// findServers lists the servers in the order in which to try them (TR-069 III.4.1).
func findServers(ctx context.Context, t *target, resolver *net.Resolver, random *rand.Rand) ([]server, error) {
	host := withoutBrackets(t.account.Domain)
	fallback := []server{{host: host, port: clientPort}}
	if t.algorithm == byTable {
		return inOrder(t.table, random), nil
	}
	if _, err := netip.ParseAddr(host); err == nil || t.algorithm == byDNS {
		return fallback, nil
	}
	ctx, cancel := context.WithTimeout(ctx, client.Timeout)
	defer cancel()
	// Without records, whatever the reason, the domain is the server (RFC 6120 3.2.1).
	_, records, _ := resolver.LookupSRV(ctx, "xmpp-client", "tcp", host+".")
	if len(records) == 0 {
		return fallback, nil
	}
	var servers []server
	for _, record := range records[:min(len(records), maxServers)] { // The resolver has put them in order.
		if record.Target != "." {
			servers = append(servers, server{host: strings.TrimSuffix(record.Target, "."), port: record.Port})
		}
	}
	if servers == nil {
		return nil, fmt.Errorf("%w: DNS says that %s has no XMPP service", httpclient.ErrUnreachable, host)
	}
	return servers, nil
}

// inOrder sorts by priority, and draws the order within each by weight (RFC 2782).
func inOrder(table []server, random *rand.Rand) []server {
	// Of exponential draws, each is the smallest in proportion to its rate.
	const rateOfZero = 0.001
	draws := make(map[server]float64, len(table))
	for _, each := range table {
		draws[each] = random.ExpFloat64() / max(float64(each.weight), rateOfZero)
	}
	return slices.SortedFunc(slices.Values(table), func(a, b server) int {
		return cmp.Or(cmp.Compare(a.priority, b.priority), cmp.Compare(draws[a], draws[b]))
	})
}
