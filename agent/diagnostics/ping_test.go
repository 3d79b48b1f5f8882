//go:build !omit_diagnostics

package diagnostics

import (
	"context"
	"testing"

	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/internal/testkit/netns"
	"github.com/stbagent/stbagent/internal/testkit/reference"
)

// diagnoseIn runs a test on the namespace's own thread, where its sockets must be made.
func (b *box) diagnoseIn(namespace *netns.Namespace, k kind, object, assignments string) {
	b.t.Helper()
	b.set(object, assignments)
	namespace.Do(func() { b.tests[k].result = k.run(b.t.Context(), b.service, b.tests[k].inputs) })
}

func TestPingAndTraceRoute(t *testing.T) {
	for socket, groups := range map[string]string{"raw": "1 0", "ping": "0 0"} {
		t.Run(socket+" socket", func(t *testing.T) {
			t.Parallel()
			reference.Program(t, "nft")
			home := netns.NewHome(t)
			home.Box.Shell("echo " + groups + " >/proc/sys/net/ipv4/ping_group_range")
			home.Router.Shell(`echo 0 >/proc/sys/net/ipv4/icmp_ratemask; echo 0 >/proc/sys/net/ipv6/icmp/ratelimit
				nft 'table inet test { chain through { type filter hook forward priority 0;
					ip daddr 192.0.2.2 ip dscp != 46 drop; ip daddr 192.0.2.3 reject with icmp type admin-prohibited; }; }'`)
			b := newBox(t, objects.Device2)
			b.service.lookupAddr = func(_ context.Context, address string) ([]string, error) {
				return map[string][]string{"10.0.0.1": {"router.test."}}[address], nil
			}
			check := func(k kind, object, inputs, want string) {
				t.Helper()
				b.diagnoseIn(home.Box, k, object, inputs)
				b.expect(object, want)
			}

			check(ping, pingPath, "Host=192.0.2.1 NumberOfRepetitions=2", "DiagnosticsState=Complete SuccessCount=2 FailureCount=0 IPAddressUsed=10.0.0.2")
			least, mean, most := b.number(pingPath+"MinimumResponseTimeDetailed"), b.number(pingPath+"AverageResponseTimeDetailed"), b.number(pingPath+"MaximumResponseTimeDetailed")
			if least <= 0 || least > mean || mean > most {
				t.Errorf("times %d, %d, %d", least, mean, most)
			}
			check(ping, pingPath, "Host=2001:db8::1 DataBlockSize=4001 NumberOfRepetitions=1", "SuccessCount=1 IPAddressUsed=fd00::2")
			check(ping, pingPath, "Host=192.0.2.2 DSCP=46 Interface=Device.IP.Interface.eth0", "SuccessCount=1")
			check(ping, pingPath, "Host=192.0.2.3", "DiagnosticsState=Complete SuccessCount=0 FailureCount=1")
			check(ping, pingPath, "Host=192.0.2.2 DSCP=0 Timeout=50", "DiagnosticsState=Complete SuccessCount=0 FailureCount=1 AverageResponseTime=0")
			check(ping, pingPath, "Host=192.0.2.1 Interface=Device.IP.Interface.lo", "SuccessCount=0")
			check(ping, pingPath, "Host=192.0.2.1 ProtocolVersion=IPv6 Interface=", "DiagnosticsState=Error_CannotResolveHostName")

			check(traceRoute, tracePath, "Host=192.0.2.1", `DiagnosticsState=Complete RouteHopsNumberOfEntries=2
				RouteHops.1.Host=router.test RouteHops.1.HostAddress=10.0.0.1 RouteHops.2.Host=192.0.2.1 RouteHops.2.HostAddress=`)
			check(traceRoute, tracePath, "Host=2001:db8::1", "DiagnosticsState=Complete RouteHops.1.Host=fd00::1 RouteHops.2.Host=2001:db8::1")
			check(traceRoute, tracePath, "Host=192.0.2.3", "DiagnosticsState=Error_NoRouteToHost RouteHops.2.ErrorCode=13 ResponseTime=0")
			check(traceRoute, tracePath, "Host=192.0.2.2 MaxHopCount=2 NumberOfTries=2 Timeout=50", "DiagnosticsState=Error_MaxHopCountExceeded RouteHops.2.RTTimes=0,0")

			home.Box.Shell("ip route delete default")
			check(ping, pingPath, "ProtocolVersion=Any", "DiagnosticsState=Error_NoRouteToHost")
		})
	}
}
