package linux

import (
	"net"
	"os"
	"testing"

	"github.com/stbagent/stbagent/platform"
)

// The kernel is real, and is set up as Android's netd does it.
func TestAndroidsGatewayAndAddressOrigin(t *testing.T) {
	if !inOwnNamespaces(t) {
		return
	}
	runIP(t, "link add port type veth peer name other", "link set port up", "link set other up",
		"address add 192.0.2.7/24 dev port", "address add 198.51.100.7/24 dev other",
		"route add default via 192.0.2.9 dev port table 1003 metric 50", "route add default via 192.0.2.1 dev port table 1003 metric 5",
		"route add 203.0.113.0/24 via 192.0.2.8 dev port table 1003")
	box := boxOver(t, boardFiles{"/system/build.prop": "", "/proc/net": "-> /proc/net"})
	system := NewSystem(box)
	if port, other := system.Gateway("port", false), system.Gateway("other", false); port.String() != "192.0.2.1" || other.IsValid() {
		t.Errorf("the gateways are %v and %v", port, other)
	}

	expectOrigins := func(port, other platform.AddressOrigin) {
		t.Helper()
		got := map[string]platform.AddressOrigin{}
		for _, a := range system.Addresses() {
			if a.Prefix.Addr().Is4() {
				got[a.Link] = a.Origin
			}
		}
		if got["port"] != port || got["other"] != other {
			t.Errorf("got %v, want %v and %v", got, port, other)
		}
	}
	listen := func(address string) net.PacketConn {
		client, err := net.ListenPacket("udp4", address)
		if err != nil {
			t.Fatal(err)
		}
		return client
	}
	expectOrigins(platform.StaticAddress, platform.StaticAddress)
	client := listen("192.0.2.7:68")
	expectOrigins(platform.DHCPAddress, platform.StaticAddress)
	client.Close()
	defer listen("0.0.0.0:68").Close()
	expectOrigins(platform.DHCPAddress, platform.DHCPAddress)
	if err := os.Remove(box.root.Path("/system/build.prop")); err != nil {
		t.Fatal(err)
	}
	expectOrigins(platform.StaticAddress, platform.StaticAddress)
}
