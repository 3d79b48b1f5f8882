package conformance_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/test/conformance"
)

// isDeliberate allows three departures from Device:1.2. A new address must reach
// the ACS, so ConnectionRequestURL starts as actively notified, as it does in
// Device:2. TR-069 F.2.2 asks the same of GatewayInfo. And Upload needs the file tables of later Device:1 releases.
func isDeliberate(m conformance.Mismatch) bool {
	return strings.HasPrefix(m.Path, "Device.DeviceInfo.VendorConfigFile") || strings.HasPrefix(m.Path, "Device.DeviceInfo.VendorLogFile") ||
		(m.Path == "Device.ManagementServer.ConnectionRequestURL" || strings.HasPrefix(m.Path, "Device.GatewayInfo.")) &&
			strings.Contains(m.Problem, "notification rule")
}

func TestTheAgentConformsAsDevice1(t *testing.T) {
	root, service := conformance.Load(t, conformance.Device1), conformance.Load(t, conformance.STBService)
	inOwnNetwork(t, func() {
		for _, claimed := range []bool{false, true} {
			a := simulatedAgent(t, objects.Device1)
			if claimed {
				claimEverything(t, a)
			}
			m := a.Model()
			mismatches, err := root.Check(t.Context(), m)
			if mismatches = slices.DeleteFunc(mismatches, isDeliberate); err != nil || len(mismatches) > 0 {
				t.Error(mismatches, err)
			}
			service.ExpectMatch(t, m)

			summary := valueOf(t, m, "Device.DeviceSummary")
			lists := regexp.MustCompile(`^Device:1\.2\[\]\((.+)\), STBService:1\.4\[1\]\((.+)\)$`).FindStringSubmatch(summary)
			if lists == nil {
				t.Fatalf("DeviceSummary is %q", summary)
			}
			listed := strings.Split(lists[1], ", ")
			root.ExpectClaimable(t, m, listed...)
			service.ExpectClaimable(t, m, strings.Split(lists[2], ", ")...)
			for _, profile := range []string{"Baseline:1", "LAN:1", "GatewayInfo:1", "IPPing:1", "TraceRoute:1"} {
				if !slices.Contains(listed, profile) {
					t.Errorf("%s is not in %q", profile, summary)
				}
			}
		}
	})
}
