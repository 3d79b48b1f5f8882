//go:build interop

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/cwmpclient"
	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// presetsOUI is one that no other test's box has, so the presets leave those alone.
const presetsOUI = "00AB99"

const presetsJitter = server + "X_" + presetsOUI + "_Jitter."

func runPresetsCommand(t *testing.T, flags ...string) (string, error) {
	args := []string{"genieacs", "--nbi", required(t, "NBI"), "--ext-dir", required(t, "EXT_DIR"), "--oui", presetsOUI, "--product-class", "Box"}
	text, err := exec.Command(program(t, "stblab"), append(args, flags...)...).CombinedOutput()
	return string(text), err
}

// loadPresets loads the shipped presets until the test ends.
func loadPresets(g *genie, flags ...string) {
	g.t.Helper()
	if text, err := runPresetsCommand(g.t, flags...); err != nil {
		g.t.Fatalf("stblab genieacs: %v\n%s", err, text)
	}
	g.t.Cleanup(func() {
		for name := range strings.FieldsSeq("bootstrap detect credentials jitter firmware") {
			g.request(http.MethodDelete, "/presets/stbagent-"+presetsOUI+"-Box-"+name, nil, nil)
		}
	})
	awaitPresets()
}

// presetsBox is a started box of the model that the presets are for.
type presetsBox struct {
	*box
	genie *genie
}

func startPresetsBox(g *genie, sections ...string) presetsBox {
	b := g.newBox(append(sections, "log: {trace: true}", "connection_request: {listen: '127.0.0.1:0', password: factory}",
		"device: {manufacturer: Acme, oui: "+presetsOUI+", product_class: Box, software_version_file: $DIR/version}")...)
	b.start()
	g.awaitSession(b, "0 BOOTSTRAP, 1 BOOT", 1)
	return presetsBox{b, g}
}

// inform returns the trace of one session.
func (b presetsBox) inform() string {
	const ended = `Inform" `
	before := b.log.String()
	b.mustCLI("inform")
	b.awaitLog(ended, strings.Count(before, ended)+1)
	b.genie.awaitIdle()
	return b.log.String()[len(before):]
}

func (b presetsBox) tags() string {
	return string(b.genie.find("devices", "_id")[0]["_tags"])
}

func (b presetsBox) expectNoFaults() {
	b.t.Helper()
	if faults := b.genie.faults(); len(faults) > 0 {
		b.t.Fatalf("faults: %+v", faults)
	}
	expectNoFailedSession(b.box)
}

func TestGenieACSPresetsProvisionABox(t *testing.T) {
	for _, root := range []string{"Device:2", "Device:1"} {
		t.Run(root, func(t *testing.T) { provisionWithPresets(t, root) })
	}
}

func provisionWithPresets(t *testing.T, root string) {
	g := newGenieWithOUI(t, presetsOUI)
	// These stand for GenieACS's stock presets, whose passwords anyone can work out.
	if root == "Device:2" {
		g.preset("bootstrap", "0 BOOTSTRAP", `clear("Device", Date.now());`)
	}
	g.preset("inform", "", `const id = declare("DeviceID.ID", {value: 1}).value[0];
		declare("`+server+`ConnectionRequestPassword", {value: Date.now(86400000)}, {value: "stock"});`)
	loadPresets(g, "--own-logins", "--boot-max", "1ms", "--reboot-max", "2ms", "--bootstrap-max", "3ms")
	b := startPresetsBox(g, "data_model: {root: '"+root+"'}", "hooks: {factory_reset: ['true']}")
	expectProvisioned := func(when string) {
		t.Helper()
		for path, want := range map[string]string{
			server + "Username": g.deviceID, server + "ConnectionRequestUsername": g.deviceID,
			presetsJitter + "BootMaxMs": "1", presetsJitter + "RebootMaxMs": "2", presetsJitter + "BootstrapMaxMs": "3",
		} {
			if got := valueOnBox(b.box, path); got != want {
				t.Fatalf("%s, %s is %q", when, path, got)
			}
		}
		if password := g.value(server + "ConnectionRequestPassword"); len(password) != 32 {
			t.Fatalf("%s, the password is %q", when, password)
		}
		// This takes a connection request, and then a session with the box's own login.
		g.read("Device.DeviceInfo.UpTime")
		b.expectNoFaults()
	}
	expectProvisioned("after the first session")
	if trace := b.inform(); strings.Contains(trace, "etParameter") {
		t.Errorf("a session with nothing to do had requests:\n%s", trace)
	}

	g.do(genieTask{Name: "refreshObject", ObjectName: new("")}, nil)
	expectProvisioned("after a refresh, which reads the passwords as empty")

	g.call(http.MethodDelete, g.devicePath(), nil, nil)
	b.inform()
	expectProvisioned("after its record was deleted")

	g.do(genieTask{Name: "factoryReset"}, nil)
	g.awaitSession(b.box, "0 BOOTSTRAP, 1 BOOT", 2)
	expectProvisioned("after a factory reset")

	second := startPresetsBox(newGenieWithOUI(t, presetsOUI))
	passwords := []string{}
	for _, device := range []*genie{g, second.genie} {
		passwords = append(passwords, device.value(server+"Password"), device.value(server+"ConnectionRequestPassword"))
	}
	if slices.Sort(passwords); len(slices.Compact(passwords)) != 4 {
		t.Errorf("two boxes' passwords are %q", passwords)
	}
}

func TestGenieACSPresetsLeaveOtherDevicesAlone(t *testing.T) {
	otherModel := newGenie(t)
	loadPresets(otherModel, "--own-logins", "--boot-max", "1ms")
	b := otherModel.newBox("log: {trace: true}")
	b.start()
	otherModel.awaitSession(b, "0 BOOTSTRAP, 1 BOOT", 1)
	if strings.Contains(b.log.String(), "etParameter") {
		t.Error("another model was sent a request")
	}

	g := newGenieWithOUI(t, presetsOUI)
	client := &otherClient{serial: g.serial}
	_, err := cwmpclient.Run(t.Context(), cwmpclient.Options{URL: g.cwmp, Username: required(t, "USERNAME"), Password: required(t, "PASSWORD")}, client)
	must(t, err)
	g.awaitIdle()
	tags := string(g.find("devices", "_id")[0]["_tags"])
	if strings.Contains(tags, "stbagent") || len(g.faults()) > 0 || !slices.Equal(slices.Compact(client.asked), []string{"GetParameterNames"}) {
		t.Errorf("the same model with another client got the tags %s, the faults %+v and the requests %q", tags, g.faults(), client.asked)
	}
}

func TestGenieACSPresetsOfferAnImageOnce(t *testing.T) {
	image := t.TempDir() + "/image"
	firmware := fmt.Sprintf("firmware: {public_key: %q}", publishImage(t, image, 1e5))
	start := func(installer string) presetsBox {
		return startPresetsBox(newGenieWithOUI(t, presetsOUI), firmware, "hooks: {reboot: [touch, $DIR/rebooted], install_firmware: ['"+installer+"']}")
	}
	required(t, "EXT_DIR")
	pilot, broken, rollsBack, newer := start("true"), start("false"), start("true"), start("true")
	restartAs := func(b presetsBox, version string) {
		writeFile(t, b.path("version"), version+"\n")
		b.reboot()
	}
	upgradeTo := func(b presetsBox, version string) {
		b.inform()
		eventually(t, "the reboot hook", func() bool { return os.Remove(b.path("rebooted")) == nil })
		restartAs(b, version)
		b.awaitLog(`7 TRANSFER COMPLETE, M Download"`, 1)
		b.genie.awaitIdle()
	}
	expectNoOffer := func(b presetsBox, which string) {
		t.Helper()
		if strings.Contains(b.inform(), "DownloadResponse") {
			t.Fatalf("%s was offered the image", which)
		}
	}
	restartAs(newer, "3.0")
	newer.genie.awaitSession(newer.box, "1 BOOT, 4 VALUE CHANGE", 1)
	g, name := pilot.genie, pilot.genie.serial+"-2.0.img"
	offered := "stbagent-offered-" + g.serial + "-2_0_img"
	g.publish(name, image)
	g.publish(name+".minisig", image+".minisig")

	loadPresets(g, "--firmware", name, "--from", "0.9,1.0")
	g.call(http.MethodPost, g.devicePath()+"/tags/stbagent-pilot", nil, nil)
	upgradeTo(pilot, "2.0")
	pilot.expectNoFaults()
	expectNoOffer(broken, "a box outside the share")

	loadPresets(g, "--firmware", name, "--from", "0.9,1.0", "--percent", "100")
	expectNoOffer(pilot, "an upgraded box")
	expectNoOffer(newer, "a box with a newer version")
	restartAs(pilot, "1.0")
	g.awaitSession(pilot.box, "1 BOOT, 4 VALUE CHANGE", 1)
	expectNoOffer(pilot, "a box that went back after its upgrade")

	restartAs(broken, "1.0")
	broken.genie.awaitSession(broken.box, "1 BOOT, 4 VALUE CHANGE", 1)
	if strings.Contains(broken.log.String(), "DownloadResponse") {
		t.Fatal("a booting box was offered the image")
	}
	broken.inform()
	upgradeTo(rollsBack, "1.0")
	for _, b := range []presetsBox{broken, rollsBack} {
		b.awaitLog(`7 TRANSFER COMPLETE, M Download"`, 1)
		b.genie.awaitIdle()
		b.inform()
		// A fault would only postpone the next offer.
		b.expectNoFaults()
		log := b.log.String()
		if !strings.Contains(log, "transfer failed") || strings.Count(log, "<cwmp:DownloadResponse") != 1 || !strings.Contains(b.tags(), offered) {
			t.Fatalf("expected one failed download, and a tag for it among %s", b.tags())
		}
	}

	// A box that refuses the request has not used up its attempt.
	unable := startPresetsBox(newGenieWithOUI(t, presetsOUI))
	unable.inform()
	if fault := unable.genie.takeFault(); fault.Channel != "stbagent-firmware" || strings.Contains(unable.tags(), offered) {
		t.Fatalf("fault %+v, tags %s", fault, unable.tags())
	}

	broken.genie.call(http.MethodDelete, broken.genie.devicePath()+"/tags/"+offered, nil, nil)
	if !strings.Contains(broken.inform(), "DownloadResponse") {
		t.Error("removing the tag did not repeat the offer")
	}
	if text, err := runPresetsCommand(t); err != nil || !strings.Contains(text, "removed stbagent-"+presetsOUI+"-Box-firmware") {
		t.Errorf("stopping the rollout: %v\n%s", err, text)
	}
}

// otherClient is a TR-069 client with two objects and no parameters. It notes the requests that it gets.
type otherClient struct {
	serial string
	asked  []string
}

func (c *otherClient) Inform(netip.Addr) (*soap.Inform, error) {
	id := soap.DeviceID{Manufacturer: "Acme", OUI: presetsOUI, ProductClass: "Box", SerialNumber: c.serial}
	return &soap.Inform{DeviceID: id, Event: []soap.Event{{Code: "0 BOOTSTRAP"}}}, nil
}

func (*otherClient) Informed(soap.Version)      {}
func (*otherClient) NextRequest() soap.Message  { return nil }
func (*otherClient) Answered(_, _ soap.Message) {}

func (c *otherClient) Serve(_ context.Context, request soap.Message) soap.Message {
	c.asked = append(c.asked, request.Method())
	names, isListing := request.(*soap.GetParameterNames)
	if !isListing {
		return soap.Faultf(soap.RequestDenied, "only names may be read")
	}
	children := map[string][]soap.ParameterInfo{"": {{Name: "Device."}}, "Device.": {{Name: server}}}
	return &soap.GetParameterNamesResponse{ParameterList: children[names.ParameterPath]}
}
