//go:build interop

package e2e

import (
	"strings"
	"testing"
)

// GenieACS has no AutonomousTransferComplete, and answers it with a malformed fault.
func TestGenieACSGetsTheEventOfAnAutonomousTransfer(t *testing.T) {
	g, b := registeredWithGenie(t)
	g.do(genieTask{Name: "refreshObject", ObjectName: new("")}, nil)
	const code = "Device.DeviceInfo.ProvisioningCode"
	g.set(func() { b.mustCLI("transferred", "fault=9018", "reason=bad section") }, [2]string{code, "managed"})
	b.awaitLog("the ACS lacks AutonomousTransferComplete", 1)
	g.awaitSession(b, "10 AUTONOMOUS TRANSFER COMPLETE", 1)

	const enable = server + "AutonomousTransferCompletePolicy.Enable"
	g.set(func() { b.mustCLI("inform") }, [2]string{enable, "false"})
	b.mustCLI("transferred")
	b.awaitLog("excludes the report", 1)
	if log := b.log.String(); strings.Contains(log, "session failed") || strings.Count(log, "10 AUTONOMOUS") != 1 || len(g.faults()) > 0 {
		t.Errorf("a session failed, or the event came again:\n%s", log)
	}
	expectEqual(t, "the provisioning code", g.value(code), "managed")
}
