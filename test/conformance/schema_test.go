package conformance_test

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects/tr106"
	"github.com/stbagent/stbagent/agent/objects/tr135"
	"github.com/stbagent/stbagent/agent/objects/tr181"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/platform"
)

func TestTheSchemaNeedsNoHardware(t *testing.T) {
	// Every method of these sources panics.
	system := tr181.Sources{System: struct{ platform.System }{}, Clock: struct{ platform.Clock }{}}
	media := struct {
		platform.Media
		platform.Player
	}{}
	var address func() netip.Addr
	model := datamodel.New(state.InMemory(), tr181.New(system), tr106.New(system, address, tr106.Summary{}), tr135.New(tr135.Sources{Media: media}))
	nodes, err := model.Schema(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{
		"Device.DeviceInfo.MemoryStatus.Free", "Device.WiFi.EndPoint.{i}.Stats.SignalStrength", "Device.IP.Interface.{i}.MaxMTUSize",
		"Device.LAN.IPAddress", "Device.Services.STBService.{i}.Components.FrontEnd.{i}.DVBT.Modulation.SNR",
	} {
		if !slices.ContainsFunc(nodes, func(node datamodel.Node) bool { return node.Path == path }) {
			t.Errorf("the schema lacks %s", path)
		}
	}
}
