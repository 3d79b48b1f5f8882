package tr106

import (
	"context"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/external"
	"github.com/stbagent/stbagent/agent/objects/tr181"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/platform/sim"
	"github.com/stbagent/stbagent/test/conformance"
)

func modelAt(address netip.Addr, sources tr181.Sources, summary Summary) *datamodel.Model {
	return datamodel.New(state.InMemory(), New(sources, func() netip.Addr { return address }, summary))
}

func simulated(box *sim.Box) tr181.Sources {
	return tr181.Sources{System: sim.NewSystem(box), Clock: box, External: &external.Values{}}
}

func expect(t *testing.T, model *datamodel.Model, want map[string]string) {
	t.Helper()
	for path, value := range want {
		err := model.Get(t.Context(), []string{datamodel.RootPath + path}, func(p *datamodel.Param) {
			if p.Value != value {
				t.Errorf("%s is %q, want %q", path, p.Value, value)
			}
		})
		if err != nil {
			t.Error(err)
		}
	}
}

func TestMatchesTheStandard(t *testing.T) {
	standard, sources := conformance.Load(t, conformance.Device1), simulated(sim.New("A"))
	model := modelAt(netip.MustParseAddr("127.0.0.1"), sources, Summary{})
	standard.ExpectMatch(t, model)
	standard.ExpectClaimable(t, model, "LAN:1")
	standard.ExpectComplete(t, model, "Time:1")

	if _, err := sources.External.Claim(datamodel.RootPath, func(context.Context, []datamodel.Change) error { return nil }); err != nil {
		t.Fatal(err)
	}
	standard.ExpectMatch(t, model)
	standard.ExpectClaimable(t, model, "Time:1")
}

func TestLANIsTheLinkThatHasTheAddress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sources := simulated(sim.New("A"))
		time.Sleep(100 * time.Second)
		for _, a := range sources.System.Addresses() {
			want := map[string]string{"LAN.IPAddress": a.Prefix.Addr().String(), "LAN.MACAddress": sources.System.LinkState("eth0").MAC}
			if a.Link == "wlan0" {
				want["LAN.MACAddress"] = sources.System.LinkState("wlan0").MAC
				want["LAN.SubnetMask"], want["LAN.DefaultGateway"], want["LAN.AddressingType"] = "255.255.255.0", "198.51.100.1", "DHCP"
				want["LAN.Stats.TotalPacketsSent"], want["LAN.Stats.ConnectionUpTime"] = "200", "100"
			}
			expect(t, modelAt(a.Prefix.Addr(), sources, Summary{}), want)
		}
		expect(t, modelAt(netip.Addr{}, sources, Summary{}), map[string]string{
			"LAN.IPAddress": "", "LAN.SubnetMask": "", "LAN.DNSServers": "192.0.2.1,203.0.113.53",
		})
	})
}

func TestAnInformsParametersNeedNoReading(t *testing.T) {
	summary := Summary{Profiles: []string{"IPPing:1"}, Services: func(context.Context) string { return "STBService:1.4[1](CA:1)" }}
	expect(t, modelAt(netip.MustParseAddr("::ffff:192.0.2.7"), tr181.Sources{}, summary), map[string]string{
		"LAN.IPAddress": "192.0.2.7",
		"DeviceSummary": "Device:1.2[](Baseline:1, LAN:1, IPPing:1), STBService:1.4[1](CA:1)",
	})
}
