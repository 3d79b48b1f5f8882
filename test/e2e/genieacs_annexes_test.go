//go:build interop

package e2e

import (
	"strings"
	"testing"
)

func TestGenieACSTakesCompressedRequests(t *testing.T) {
	g, b := registeredWithGenie(t, "log: {trace: true}")
	for _, coding := range []string{"GZIP", "Deflate"} {
		g.set(nil, [2]string{server + "HTTPCompression", coding})
		g.awaitIdle()
		before := len(b.log.String())
		g.set(nil, [2]string{"Device.DeviceInfo.ProvisioningCode", coding}, [2]string{server + "STUNPassword", "hunter2" + coding})
		expectEqual(t, "the code", g.read("Device.DeviceInfo.ProvisioningCode"), coding)
		expectParts(t, "the trace", b.log.String()[before:],
			"Content-Encoding: "+strings.ToLower(coding), "Authorization: Digest", "<cwmp:Inform>", "SetParameterValuesResponse")
	}
	if log := b.log.String(); strings.Contains(log, "session failed") || strings.Contains(log, "hunter2") {
		t.Error("a session failed, or the trace shows a secret")
	}
}

func TestGenieACSHearsOfTheGateway(t *testing.T) {
	g, b := registeredWithGenie(t)
	b.mustCLI("dhcp", "125", "00000de90405024731")
	eventually(t, "the gateway in GenieACS", func() bool { return g.value("Device.GatewayInfo.SerialNumber") == "G1" })
}
