//go:build interop

package e2e

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"
)

// settle is for GenieACS to finish with a session that it has ended. Until then
// it refuses the box as "already in session", and nothing tells when that is over.
const settle = 300 * time.Millisecond

// genie is a running GenieACS, driven through its northbound interface.
type genie struct {
	t        *testing.T
	nbi      string
	deviceID string
}

type genieTask struct {
	Name            string      `json:"name"`
	ObjectName      *string     `json:"objectName,omitempty"`
	ParameterValues [][2]string `json:"parameterValues,omitempty"`
	File            string      `json:"file,omitempty"`
}

// genieNode is an object or parameter of a device's record.
type genieNode map[string]json.RawMessage

func (g *genie) request(method, path string, header http.Header, body []byte) (status int, reply []byte) {
	g.t.Helper()
	request, err := http.NewRequest(method, g.nbi+path, bytes.NewReader(body))
	must(g.t, err)
	if header != nil {
		request.Header = header
	}
	response, err := (&http.Client{Timeout: 2 * waitLimit}).Do(request)
	must(g.t, err)
	defer response.Body.Close()
	reply, err = io.ReadAll(response.Body)
	must(g.t, err)
	return response.StatusCode, reply
}

func (g *genie) find(collection, field string) (records []genieNode) {
	g.t.Helper()
	_, reply := g.request(http.MethodGet, "/"+collection+"/?query="+url.QueryEscape(fmt.Sprintf("{%q:%q}", field, g.deviceID)), nil, nil)
	must(g.t, json.Unmarshal(reply, &records))
	return records
}

// node returns a part of the device's record, or nil.
func (g *genie) node(path string) genieNode {
	records := g.find("devices", "_id")
	if len(records) == 0 {
		return nil
	}
	node := records[0]
	for name := range strings.SplitSeq(path, ".") {
		var child genieNode
		if json.Unmarshal(node[name], &child) != nil {
			return nil
		}
		node = child
	}
	return node
}

func (g *genie) value(path string) string {
	raw := g.node(path)["_value"]
	var text string
	if json.Unmarshal(raw, &text) != nil {
		return string(raw)
	}
	return text
}

func (n genieNode) countValues() (count int) {
	if n["_value"] != nil {
		return 1
	}
	for _, raw := range n {
		var child genieNode
		if json.Unmarshal(raw, &child) == nil {
			count += child.countValues()
		}
	}
	return count
}

// do queues a task, has wake open a session or else sends a connection request,
// and waits until the task is done.
func (g *genie) do(task genieTask, wake func()) {
	g.t.Helper()
	body, err := json.Marshal(task)
	must(g.t, err)
	path := "/devices/" + url.PathEscape(g.deviceID) + "/tasks"
	if wake == nil {
		path += "?connection_request"
	}
	if status, reply := g.request(http.MethodPost, path, nil, body); status >= 300 {
		g.t.Fatalf("%s: %d %s", task.Name, status, reply)
	}
	if wake != nil {
		wake()
	}
	eventually(g.t, "the task "+task.Name, func() bool {
		if faults := g.find("faults", "device"); len(faults) > 0 {
			g.t.Fatalf("%s: %s", task.Name, faults[0])
		}
		return len(g.find("tasks", "device")) == 0
	})
	time.Sleep(settle)
}

func (g *genie) set(wake func(), pairs ...[2]string) {
	g.t.Helper()
	g.do(genieTask{Name: "setParameterValues", ParameterValues: pairs}, wake)
}

func (g *genie) publish(name, file string) {
	g.t.Helper()
	content, err := os.ReadFile(file)
	must(g.t, err)
	if status, reply := g.request(http.MethodPut, "/files/"+name, http.Header{"Filetype": {"1 Firmware Upgrade Image"}}, content); status >= 300 {
		g.t.Fatalf("uploading %s: %d %s", name, status, reply)
	}
	g.t.Cleanup(func() { g.request(http.MethodDelete, "/files/"+name, nil, nil) })
}

func required(t *testing.T, name string) string {
	value := os.Getenv("STBAGENT_TEST_GENIEACS_" + name)
	if value == "" {
		t.Fatalf("set STBAGENT_TEST_GENIEACS_%s; docs/development.md says how", name)
	}
	return value
}

func TestGenieACS(t *testing.T) {
	for _, root := range []string{"Device:2", "Device:1"} {
		t.Run(root, func(t *testing.T) { dayWithGenieACS(t, root) })
	}
}

func dayWithGenieACS(t *testing.T, root string) {
	cwmp, serial := required(t, "CWMP"), "INTEROP"+rand.Text()[:8]
	g := &genie{t: t, nbi: strings.TrimSuffix(required(t, "NBI"), "/"), deviceID: "00AB12-Box-" + serial}
	t.Cleanup(func() { g.request(http.MethodDelete, "/devices/"+url.PathEscape(g.deviceID), nil, nil) })
	b := newBox(t, cwmp)
	writeFile(t, b.path("root/proc/device-tree/serial-number"), serial)
	settings := []string{
		fmt.Sprintf("acs: {url: %q, username: %q, password: %q}", cwmp, required(t, "USERNAME"), required(t, "PASSWORD")),
		fmt.Sprintf("firmware: {public_key: %q}", publishImage(t, b.path("image"), 5e6)),
		"hooks: {reboot: [touch, $DIR/rebooted], factory_reset: [touch, $DIR/wiped], install_firmware: [cmp, $DIR/image]}",
		"vendor: {objects: [{name: 'Device.X_00AB12_Favourite.{i}.', max_rows: 4}], parameters: [" +
			"{name: 'Device.X_00AB12_Favourite.{i}.Name', writable: true}, {name: Device.X_00AB12_Logo, type: base64, writable: true, value: aGk=}]}",
		"data_model: {root: '" + root + "'}", "log: {trace: true}",
	}
	// The simulated box has the largest tree.
	b.configure(cwmp, append(settings, "platform: {kind: sim}", "device: {manufacturer: Acme, oui: 00AB12, product_class: Box, serial: "+serial+"}")...)
	inform := func() { b.mustCLI("inform") }
	sessionWith := func(events string, count int) {
		b.awaitLog(`msg=session events="`+events+`"`, count)
		time.Sleep(settle)
	}
	local := func(path string) string {
		_, value, _ := strings.Cut(strings.TrimSpace(b.mustCLI("get", path)), "=")
		return value
	}
	rebootWhenAsked := func() {
		eventually(t, "the reboot hook", func() bool { return os.Remove(b.path("rebooted")) == nil })
		b.reboot()
	}

	// GenieACS writes its record after it has ended the session.
	recorded := func(path string) {
		eventually(t, path+" in GenieACS", func() bool { return g.node(path) != nil && g.value(path) == local(path) })
	}

	b.start()
	sessionWith("0 BOOTSTRAP, 1 BOOT", 1)
	recorded(server + "ConnectionRequestURL")
	if !strings.Contains(b.log.String(), "Authorization: Digest ") {
		t.Fatal("GenieACS did not ask for Digest; set its cwmp.auth")
	}
	g.do(genieTask{Name: "refreshObject", ObjectName: new("")}, inform)
	refreshed, have := g.node("Device").countValues(), strings.Count(b.mustCLI("get", "Device."), "\n")
	if refreshed != have || g.value("Device.X_00AB12_Logo") != "aGk=" {
		t.Fatalf("GenieACS has %d of %d values, and the logo %q", refreshed, have, g.value("Device.X_00AB12_Logo"))
	}
	t.Logf("registered with Digest, and refreshed all %d parameters", refreshed)

	const code, codePath = `a<b>&"c' é 机顶盒`, "Device.DeviceInfo.ProvisioningCode"
	g.set(inform, [2]string{codePath, code}, [2]string{server + "PeriodicInformInterval", "86400"},
		[2]string{server + "ConnectionRequestUsername", "genie"}, [2]string{server + "ConnectionRequestPassword", "ring"})
	recorded(server + "ConnectionRequestURL")
	g.do(genieTask{Name: "refreshObject", ObjectName: new(codePath)}, nil)
	sessionWith("6 CONNECTION REQUEST", 1)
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
	b.configure(cwmp, append(settings, fmt.Sprintf("connection_request: {listen: %q}", taken.Addr()),
		fmt.Sprintf("stun: {enable: true, server: 127.0.0.1, port: %d}", stunServer.LocalAddr().(*net.UDPAddr).Port))...)
	b.start()
	sessionWith("1 BOOT, 4 VALUE CHANGE", 1)
	g.do(genieTask{Name: "refreshObject", ObjectName: new(server + "STUNEnable")}, inform)
	g.do(genieTask{Name: "refreshObject", ObjectName: new(server + "UDPConnectionRequestAddress")}, inform)
	g.do(genieTask{Name: "reboot"}, nil)
	rebootWhenAsked()
	sessionWith("1 BOOT, M Reboot", 1)
	t.Log("rebooted after a UDP connection request")

	g.publish(serial+".img", b.path("image"))
	g.publish(serial+".img.minisig", b.path("image.minisig"))
	g.do(genieTask{Name: "download", File: serial + ".img"}, inform)
	eventually(t, "the installer", func() bool { _, err := os.Stat(b.path("rebooted")); return err == nil })
	writeFile(t, b.path("version"), "2.0\n")
	rebootWhenAsked()
	sessionWith("1 BOOT, 4 VALUE CHANGE, 7 TRANSFER COMPLETE, M Download", 1)
	recorded("Device.DeviceInfo.SoftwareVersion")
	if faults := g.find("faults", "device"); len(faults) > 0 || g.value("Downloads.1.CompleteTime") == "" {
		t.Fatalf("faults %s, download %s", faults, g.node("Downloads.1"))
	}
	t.Log("upgraded from its file server")

	g.do(genieTask{Name: "factoryReset"}, inform)
	sessionWith("0 BOOTSTRAP, 1 BOOT", 2)
	if _, err := os.Stat(b.path("wiped")); err != nil || local(codePath) != "" {
		t.Fatalf("hook: %v; code %q", err, local(codePath))
	}
	t.Log("reset to factory settings")
	if strings.Contains(b.log.String(), "session failed") {
		t.Error("a session failed")
	}
}
