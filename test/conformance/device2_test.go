package conformance_test

import (
	"testing"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/test/conformance"
)

func TestTheAgentConformsAsDevice2(t *testing.T) {
	root, service := conformance.Load(t, conformance.Device2), conformance.Load(t, conformance.STBService)
	inOwnNetwork(t, func() {
		a := simulatedAgent(t, objects.Device2)
		m := a.Model()
		distinct := map[string]bool{}
		for _, p := range parametersOf(t, m) {
			distinct[datamodel.Path(p.Path).Generic()] = true
		}
		if len(distinct) <= 400 {
			t.Errorf("only %d distinct parameters have a value", len(distinct))
		}
		root.ExpectMatch(t, m)
		service.ExpectMatch(t, m)
		root.ExpectComplete(t, m, "Baseline:4", "GatewayInfo:1", "WiFiSSID:1", "EthernetLink:1", "IPInterface:2")
		root.ExpectClaimable(t, m, "MemoryStatus:1", "ProcessStatus:1", "TempStatus:1", "UDPConnReq:1",
			"IPPing:1", "TraceRoute:1", "Download:1", "Upload:1", "NSLookupDiag:1", "XMPPBasic:1", "XMPPConnReq:1", "XMPPAdvanced:1", "BulkDataColl:1", "BulkDataReports:1")

		claimEverything(t, a)
		root.ExpectMatch(t, m)
		service.ExpectMatch(t, m)
		root.ExpectClaimable(t, m, "Time:1", "Time:2", "EthernetInterface:2")
		service.ExpectClaimable(t, m, "Baseline:2", "DigitalOutput:3", "CA:1", "DRM:1", "BasicPerfMon:2", "VideoPerfMon:1", "AudioPerfMon:1")
	})
}
