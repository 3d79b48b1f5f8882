//go:build interop

package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
)

func TestGenieACS(t *testing.T) {
	for _, root := range []string{"Device:2", "Device:1"} {
		t.Run(root, func(t *testing.T) { dayWithGenieACS(t, root) })
	}
}

func dayWithGenieACS(t *testing.T, root string) {
	g := newGenie(t)
	b := g.newBox()
	settings := []string{
		fmt.Sprintf("firmware: {public_key: %q}", publishImage(t, b.path("image"), 5e6)),
		"hooks: {reboot: [touch, $DIR/rebooted], factory_reset: [touch, $DIR/wiped], install_firmware: [cmp, $DIR/image]}",
		"vendor: {objects: [{name: 'Device.X_00AB12_Favourite.{i}.', max_rows: 4}], parameters: [" +
			"{name: 'Device.X_00AB12_Favourite.{i}.Name', writable: true}, {name: Device.X_00AB12_Logo, type: base64, writable: true, value: aGk=}]}",
		"data_model: {root: '" + root + "'}", "log: {trace: true}",
	}
	// The simulated box has the largest tree.
	g.configure(b, append(settings, "platform: {kind: sim}", "device: {manufacturer: Acme, oui: 00AB12, product_class: Box, serial: $SERIAL}")...)
	inform := func() { b.mustCLI("inform") }
	local := func(path string) string { return valueOnBox(b, path) }
	rebootWhenAsked := func() {
		eventually(t, "the reboot hook", func() bool { return os.Remove(b.path("rebooted")) == nil })
		b.reboot()
	}

	// GenieACS writes its record after it has ended the session.
	recorded := func(path string) {
		eventually(t, path+" in GenieACS", func() bool { return g.node(path) != nil && g.value(path) == local(path) })
	}

	b.start()
	g.awaitSession(b, "0 BOOTSTRAP, 1 BOOT", 1)
	recorded(server + "ConnectionRequestURL")
	if !strings.Contains(b.log.String(), "Authorization: Digest ") {
		t.Fatal("GenieACS did not ask for Digest; set its cwmp.auth")
	}
	g.do(genieTask{Name: "refreshObject", ObjectName: new("")}, inform)
	refreshed, have := g.node("Device").countValues(), b.countValuesForCWMP()
	if refreshed != have || g.value("Device.X_00AB12_Logo") != "aGk=" {
		t.Fatalf("GenieACS has %d of %d values, and the logo %q", refreshed, have, g.value("Device.X_00AB12_Logo"))
	}
	t.Logf("registered with Digest, and refreshed all %d parameters", refreshed)

	const code, codePath = `a<b>&"c' é 机顶盒`, "Device.DeviceInfo.ProvisioningCode"
	g.set(inform, [2]string{codePath, code}, [2]string{server + "PeriodicInformInterval", "86400"},
		[2]string{server + "ConnectionRequestUsername", "genie"}, [2]string{server + "ConnectionRequestPassword", "ring"})
	recorded(server + "ConnectionRequestURL")
	g.do(genieTask{Name: "refreshObject", ObjectName: new(codePath)}, nil)
	g.awaitSession(b, "6 CONNECTION REQUEST", 1)
	if local(codePath) != code || g.value(codePath) != code {
		t.Fatalf("the box has %q and GenieACS %q", local(codePath), g.value(codePath))
	}
	t.Log("set values, and read them back after an HTTP connection request")

	const table = "Device.X_00AB12_Favourite"
	for _, step := range [][3]string{{"addObject", table, "1"}, {"deleteObject", table + ".1", "0"}} {
		if g.do(genieTask{Name: step[0], ObjectName: &step[1]}, nil); local(table+"NumberOfEntries") != step[2] {
			t.Fatalf("%s left %s rows", step[0], local(table+"NumberOfEntries"))
		}
	}
	t.Log("added and deleted a row")

	// From here on the box is a Linux one, and the test holds its TCP port, so only UDP can wake it.
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	go func() { _ = http.Serve(taken, http.NotFoundHandler()) }()
	defer taken.Close()
	stunServer, err := net.ListenPacket("udp", "127.0.0.1:0")
	must(t, err)
	defer stunServer.Close()
	b.stop()
	g.configure(b, append(settings, fmt.Sprintf("connection_request: {listen: %q}", taken.Addr()),
		fmt.Sprintf("stun: {enable: true, server: 127.0.0.1, port: %d}", stunServer.LocalAddr().(*net.UDPAddr).Port))...)
	b.start()
	g.awaitSession(b, "1 BOOT, 4 VALUE CHANGE", 1)
	g.do(genieTask{Name: "refreshObject", ObjectName: new(server + "STUNEnable")}, inform)
	g.do(genieTask{Name: "refreshObject", ObjectName: new(server + "UDPConnectionRequestAddress")}, inform)
	g.do(genieTask{Name: "reboot"}, nil)
	rebootWhenAsked()
	g.awaitSession(b, "1 BOOT, M Reboot", 1)
	t.Log("rebooted after a UDP connection request")

	g.publish(g.serial+".img", b.path("image"))
	g.publish(g.serial+".img.minisig", b.path("image.minisig"))
	g.do(genieTask{Name: "download", File: g.serial + ".img"}, inform)
	eventually(t, "the installer", func() bool { _, err := os.Stat(b.path("rebooted")); return err == nil })
	writeFile(t, b.path("version"), "2.0\n")
	rebootWhenAsked()
	g.awaitSession(b, "1 BOOT, 4 VALUE CHANGE, 7 TRANSFER COMPLETE, M Download", 1)
	recorded("Device.DeviceInfo.SoftwareVersion")
	if faults := g.faults(); len(faults) > 0 || g.value("Downloads.1.CompleteTime") == "" {
		t.Fatalf("faults %+v, download %s", faults, g.node("Downloads.1"))
	}
	t.Log("upgraded from its file server")

	g.do(genieTask{Name: "factoryReset"}, inform)
	g.awaitSession(b, "0 BOOTSTRAP, 1 BOOT", 2)
	if _, err := os.Stat(b.path("wiped")); err != nil || local(codePath) != "" {
		t.Fatalf("hook: %v; code %q", err, local(codePath))
	}
	t.Log("reset to factory settings")
	expectNoFailedSession(b)
}

func TestGenieACSGetsFaults(t *testing.T) {
	g, _ := registeredWithGenie(t)
	const interval = server + "PeriodicInformInterval"
	before := g.read(interval)
	fault := g.fail(genieTask{Name: "setParameterValues", ParameterValues: [][2]string{{interval, "0"}}}, nil)
	if causes := fault.Detail.SetParameterValuesFault; fault.Code != "cwmp.9003" || len(causes) != 1 || causes[0].FaultCode != "9007" {
		t.Fatalf("fault %+v", fault)
	}
	g.preset("interval", "6 CONNECTION REQUEST", `declare("`+interval+`", null, {value: `+before+` + 1});`)
	if after := g.read(interval); after == before {
		t.Fatalf("a preset left the interval at %s after the fault", after)
	}
}
