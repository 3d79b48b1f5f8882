package mqttstatus

import (
	"context"
	"net"
	"sync/atomic"
	"testing"

	"github.com/stbagent/stbagent/agent/internal/featuretest"
	"github.com/stbagent/stbagent/internal/testkit/brokertest"
)

func TestAGroupThatIsTooLargeIsLeftOutAndTheOthersGoOn(t *testing.T) {
	t.Parallel()
	cluster := brokertest.ForTest(t, 1, brokertest.Open+"\nmax_packet_size 170")
	var connections atomic.Int32
	r := newRig(t, "1", func(ctx context.Context, network, address string) (net.Conn, error) {
		connections.Add(1)
		return cluster.Dial(ctx, network, address)
	})
	r.config.Brokers = cluster.Brokers()
	r.config.Groups["level"] = []string{"Device.Test.Level"}
	s := r.spyOn(cluster[0])
	r.start()
	s.await("level online=true")
	featuretest.Expect(t, "connections", connections.Load(), 1)
}
