//go:build interop

package e2e

import (
	"strings"
	"testing"
)

// refreshUntil repeats a refresh, which GenieACS skips for values that are less than a second old.
func (g *genie) refreshUntil(object string, wake func(), done func() bool) {
	g.t.Helper()
	eventually(g.t, "fresh values in GenieACS", func() bool {
		g.do(genieTask{Name: "refreshObject", ObjectName: &object}, wake)
		return done()
	})
}

func TestGenieACSWithAnOperatorsTree(t *testing.T) {
	g := newGenie(t)
	b := g.newBox(iptvExample(t))
	inform := func() { b.mustCLI("inform") }
	g.preset("shutdown", "M X_CTC_SHUT_DOWN", `declare("Tags.off", null, {value: true});`)
	b.bootAsIPTVBox()
	g.awaitSession(b, "0 BOOTSTRAP, 1 BOOT", 1)
	if got := g.value(iptvTree + "STBID"); got != iptvSTBID {
		t.Errorf("the Inform gave the STBID %q", got)
	}

	g.do(genieTask{Name: "refreshObject", ObjectName: new("")}, inform)
	g.set(inform, iptvSettings()...)
	b.expectIPTVSettingsApplied()
	g.refreshUntil("", inform, func() bool { return g.value(iptvTree+"ServiceInfo.Password") == "" })
	for _, pair := range iptvReadings() {
		if got := g.value(pair[0]); g.node(pair[0]) == nil || got != pair[1] {
			t.Errorf("%s is %q, want %q", pair[0], got, pair[1])
		}
	}

	fault := g.fail(genieTask{Name: "setParameterValues", ParameterValues: [][2]string{{"Device.UserInterface.CurrentLanguage", "tlh"}}}, inform)
	if refused := fault.Detail.SetParameterValuesFault; len(refused) != 1 || refused[0].FaultString != "expected one of zh, en" {
		t.Errorf("fault %+v", fault)
	}
	b.expectCLI("Device.UserInterface.CurrentLanguage=en\n", "get", "Device.UserInterface.CurrentLanguage")

	for _, code := range []string{"M CTC LOG_PERIODIC", "M X_CTC_SHUT_DOWN"} {
		b.mustCLI("event", code)
		g.awaitSession(b, code, 1)
		if tagged := strings.Contains(string(g.find("devices", "_id")[0]["_tags"]), "off"); tagged != (code == "M X_CTC_SHUT_DOWN") {
			t.Errorf("after %s, the preset has run: %v", code, tagged)
		}
	}
}

func TestGenieACSWaitsForThePlayer(t *testing.T) {
	g := newGenie(t)
	b := g.newBox(waitForReady)
	inform := func() { b.mustCLI("inform") }
	g.preset("unmute", "0 BOOTSTRAP", `declare("`+playerOutput+`CancelMute", {value: Date.now()}, {value: true});`)
	b.start()
	b.awaitTheWaitForReady()
	crash := b.startExamplePlayer()
	g.awaitSession(b, "0 BOOTSTRAP, 1 BOOT", 1)
	b.expectCLI(playerOutput+"Status=Enabled\n", "get", playerOutput+"Status")

	g.refreshUntil("Device.Services", inform, func() bool {
		return g.value(playerOutput+"Status") == "Enabled" && g.value(playerOutput+"CancelMute") == "false"
	})
	crash()
	fault := g.fail(genieTask{Name: "setParameterValues", ParameterValues: [][2]string{{playerOutput + "CancelMute", "true"}}}, inform)
	if fault.Code != "cwmp.9002" || !strings.Contains(fault.Detail.FaultString, notConnected) {
		t.Errorf("fault %+v", fault)
	}
	g.refreshUntil("Device.Services", inform, func() bool { return g.node(playerOutput+"Status") == nil })
	g.set(inform, [2]string{playerOutput + "CancelMute", "true"}) // GenieACS skips a parameter that it knows to be gone.

	defer b.startExamplePlayer()()
	g.refreshUntil("Device.Services", inform, func() bool { return g.value(playerOutput+"Status") == "Muted" })
	g.set(inform, [2]string{playerOutput + "CancelMute", "true"})
	b.expectCLI(playerOutput+"Status=Enabled\n", "get", playerOutput+"Status")
}
