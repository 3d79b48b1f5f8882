//go:build interop

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestGenieACSThroughAProxy(t *testing.T) {
	proxy := startTinyproxy(t)
	keys := t.TempDir()
	firmware := fmt.Sprintf("firmware: {public_key: %q}", publishImage(t, keys+"/image", 5e6))
	hooks := "hooks: {reboot: [touch, $DIR/rebooted], install_firmware: [cmp, " + keys + "/image]}"
	g, b := registeredWithGenie(t, "acs: {$ACS, proxy: '"+proxy.url()+"'}", firmware, hooks)
	g.set(nil, [2]string{"Device.DeviceInfo.ProvisioningCode", "proxied"})
	expectEqual(t, "the code", g.read("Device.DeviceInfo.ProvisioningCode"), "proxied")

	g.publish(g.serial+".img", keys+"/image")
	g.publish(g.serial+".img.minisig", keys+"/image.minisig")
	g.do(genieTask{Name: "download", File: g.serial + ".img"}, nil)
	eventually(t, "the installer", func() bool { _, err := os.Stat(b.path("rebooted")); return err == nil })
	expectParts(t, "the proxy's log", proxy.log.String(), "POST "+g.cwmp, "GET http://")
	if strings.Contains(b.log.String(), "session failed") {
		t.Error("a session failed")
	}

	// The report of the upgrade outlasts a dead proxy.
	proxy.stop()
	writeFile(t, b.path("version"), "2.0\n")
	b.reboot()
	b.awaitLog("connecting to the proxy "+proxy.address, 1)
	b.stop()
	g.configure(b, "acs: {$ACS, proxy: '"+startTinyproxy(t).url()+"'}", firmware, hooks)
	b.start()
	eventually(t, "the report in GenieACS", func() bool {
		return g.node("Downloads.1.CompleteTime") != nil && g.value("Device.DeviceInfo.SoftwareVersion") == "2.0"
	})
	if faults := g.faults(); len(faults) > 0 {
		t.Errorf("faults %+v", faults)
	}
}

func TestGenieACSReadsTheLog(t *testing.T) {
	g, b := registeredWithGenie(t)
	const interval = server + "PeriodicInformInterval"
	g.fail(genieTask{Name: "setParameterValues", ParameterValues: [][2]string{{interval, "0"}}}, nil)
	tail := g.read(logTail)
	expectParts(t, "the tail", tail, `msg="values set" by=acs`, server+"ConnectionRequestPassword", "fault=9003", interval+": 9007")
	if strings.Contains(tail, "=ring") {
		t.Errorf("the tail holds a password:\n%s", tail)
	}

	g.set(nil, [2]string{logLevel, "debug"})
	g.read(logLevel) // Its connection request is challenged, which only this level logs.
	b.awaitLog("level=DEBUG", 1)
	expectParts(t, "the tail", g.read(logTail), "connection request challenged")
}
