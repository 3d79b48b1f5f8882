//go:build interop

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

// settle is a pause in which GenieACS usually finishes with a session that it
// has ended. awaitIdle waits for the same thing exactly.
const settle = 300 * time.Millisecond

// genie is one device of a running GenieACS, driven through the northbound interface.
type genie struct {
	t        *testing.T
	cwmp     string
	nbi      string
	serial   string
	deviceID string
}

// newGenie makes up a device, and removes its record when the test ends.
func newGenie(t *testing.T) *genie { return newGenieWithOUI(t, "00AB12") }

// newGenieWithOUI is for a box that is configured with that OUI.
func newGenieWithOUI(t *testing.T, oui string) *genie {
	g := &genie{t: t, cwmp: required(t, "CWMP"), nbi: strings.TrimSuffix(required(t, "NBI"), "/"), serial: interopSerial()}
	g.deviceID = oui + "-Box-" + g.serial
	t.Cleanup(func() { g.request(http.MethodDelete, g.devicePath(), nil, nil) })
	return g
}

// registeredWithGenie starts a box with the given sections, and returns once
// GenieACS has recorded it and can send it connection requests.
func registeredWithGenie(t *testing.T, sections ...string) (*genie, *box) {
	t.Helper()
	g := newGenie(t)
	b := g.newBox(sections...)
	b.start()
	g.awaitSession(b, "0 BOOTSTRAP, 1 BOOT", 1)
	g.set(func() { b.mustCLI("inform") },
		[2]string{server + "ConnectionRequestUsername", "genie"}, [2]string{server + "ConnectionRequestPassword", "ring"})
	// The password opens the box's port, and the box reports its new URL in a further session.
	const requestURL = server + "ConnectionRequestURL"
	eventually(t, "the box's URL in GenieACS", func() bool { return g.value(requestURL) == valueOnBox(b, requestURL) })
	g.awaitIdle()
	return g, b
}

// newBox sets up this device's box, and does not start it.
func (g *genie) newBox(sections ...string) *box {
	b := newBox(g.t, g.cwmp)
	writeFile(g.t, b.path("root/proc/device-tree/serial-number"), g.serial)
	g.configure(b, sections...)
	return b
}

// configure is box.configure with GenieACS's address and login. $ACS in a section
// stands for those keys, as in "acs: {$ACS, timeout: 5s}", and $SERIAL for the serial number.
func (g *genie) configure(b *box, sections ...string) {
	sections = slices.Clone(sections)
	if !slices.ContainsFunc(sections, func(section string) bool { return strings.HasPrefix(section, "acs:") }) {
		sections = append(sections, "acs: {$ACS}")
	}
	login := fmt.Sprintf("url: %q, username: %q, password: %q", g.cwmp, required(g.t, "USERNAME"), required(g.t, "PASSWORD"))
	for i, section := range sections {
		sections[i] = strings.NewReplacer("$ACS", login, "$SERIAL", g.serial).Replace(section)
	}
	b.configure(g.cwmp, sections...)
}

func (g *genie) devicePath() string { return "/devices/" + url.PathEscape(g.deviceID) }

// awaitIdle waits until GenieACS has stored the device's last session and released
// its lock. Until then it refuses the box as "already in session".
func (g *genie) awaitIdle() {
	g.t.Helper()
	eventually(g.t, "GenieACS to end the session", func() bool { return len(g.query("locks", "_id", "cwmp_session_"+g.deviceID)) == 0 })
}

// awaitSession waits until the box has ended count sessions with exactly these events.
func (g *genie) awaitSession(b *box, events string, count int) {
	g.t.Helper()
	b.awaitLog(`msg=session events="`+events+`"`, count)
	g.awaitIdle()
}

type genieTask struct {
	Name            string      `json:"name"`
	ObjectName      *string     `json:"objectName,omitempty"`
	ParameterValues [][2]string `json:"parameterValues,omitempty"`
	ParameterNames  []string    `json:"parameterNames,omitempty"`
	File            string      `json:"file,omitempty"`
}

// genieFault is a failed task, preset or download. Detail is set if the box reported the fault.
type genieFault struct {
	ID      string `json:"_id"`
	Channel string
	Code    string // Such as "cwmp.9003".
	Message string
	Detail  struct {
		FaultCode, FaultString  string
		SetParameterValuesFault []struct{ ParameterName, FaultCode, FaultString string }
	}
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
	return sendToACS(g.t, nil, request)
}

// call is request for one that has to succeed.
func (g *genie) call(method, path string, header http.Header, body []byte) []byte {
	g.t.Helper()
	status, reply := g.request(method, path, header, body)
	if status >= 300 {
		g.t.Fatalf("%s %s: %d %s", method, path, status, reply)
	}
	return reply
}

func queryPath(collection, field, value string) string {
	return "/" + collection + "/?query=" + url.QueryEscape(fmt.Sprintf("{%q:%q}", field, value))
}

func (g *genie) query(collection, field, value string) (records []genieNode) {
	g.t.Helper()
	must(g.t, json.Unmarshal(g.call(http.MethodGet, queryPath(collection, field, value), nil, nil), &records))
	return records
}

// find returns the records whose field holds the device's ID.
func (g *genie) find(collection, field string) []genieNode {
	g.t.Helper()
	return g.query(collection, field, g.deviceID)
}

func (g *genie) faults() (faults []genieFault) {
	g.t.Helper()
	must(g.t, json.Unmarshal(g.call(http.MethodGet, queryPath("faults", "device", g.deviceID), nil, nil), &faults))
	return faults
}

// takeFault waits for a fault and deletes it, with its task, so that GenieACS does not try again.
func (g *genie) takeFault() genieFault {
	g.t.Helper()
	eventually(g.t, "a fault in GenieACS", func() bool { return len(g.faults()) > 0 })
	g.awaitIdle()
	fault := g.faults()[0]
	g.call(http.MethodDelete, "/faults/"+url.PathEscape(fault.ID), nil, nil)
	return fault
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

// queue adds a task, and has wake open a session or else sends a connection request.
func (g *genie) queue(task genieTask, wake func()) {
	g.t.Helper()
	body, err := json.Marshal(task)
	must(g.t, err)
	g.awaitIdle()
	if task.Name == "refreshObject" {
		time.Sleep(time.Second) // GenieACS does not ask again for a value that it got in the same second.
	}
	if wake == nil {
		g.call(http.MethodPost, g.devicePath()+"/tasks?connection_request", nil, body)
		return
	}
	g.call(http.MethodPost, g.devicePath()+"/tasks", nil, body)
	wake()
}

// do queues a task, and waits until it is done.
func (g *genie) do(task genieTask, wake func()) {
	g.t.Helper()
	g.queue(task, wake)
	eventually(g.t, "the task "+task.Name, func() bool {
		if faults := g.faults(); len(faults) > 0 {
			g.t.Fatalf("%s: %+v", task.Name, faults[0])
		}
		return len(g.find("tasks", "device")) == 0
	})
	g.awaitIdle()
}

// fail queues a task that has to fail, and takes its fault.
func (g *genie) fail(task genieTask, wake func()) genieFault {
	g.t.Helper()
	g.queue(task, wake)
	return g.takeFault()
}

func (g *genie) set(wake func(), pairs ...[2]string) {
	g.t.Helper()
	g.do(genieTask{Name: "setParameterValues", ParameterValues: pairs}, wake)
}

// read has GenieACS fetch a value from the box, after a connection request.
func (g *genie) read(path string) string {
	g.t.Helper()
	g.do(genieTask{Name: "refreshObject", ObjectName: &path}, nil)
	return g.value(path)
}

// put stores a file, provision or preset until the test ends.
func (g *genie) put(path string, header http.Header, content []byte) {
	g.t.Helper()
	g.call(http.MethodPut, path, header, content)
	g.t.Cleanup(func() { g.request(http.MethodDelete, path, nil, nil) })
}

// publish puts a firmware image on the file server.
func (g *genie) publish(name, file string) {
	g.t.Helper()
	g.publishAs("1 Firmware Upgrade Image", name, file)
}

func (g *genie) publishAs(fileType, name, file string) {
	g.t.Helper()
	content, err := os.ReadFile(file)
	must(g.t, err)
	g.put("/files/"+name, http.Header{"Filetype": {fileType}}, content)
}

// preset runs a provision script, for this device alone, in sessions that have
// the event, or in all if it is empty.
func (g *genie) preset(name, event, script string) {
	g.t.Helper()
	name = g.serial + "-" + name
	events := map[string]bool{}
	if event != "" {
		events[event] = true
	}
	preset, err := json.Marshal(map[string]any{
		"channel": name, "events": events, "precondition": fmt.Sprintf("DeviceID.ID = %q", g.deviceID),
		"configurations": []map[string]string{{"type": "provision", "name": name}},
	})
	must(g.t, err)
	g.put("/provisions/"+name, nil, []byte(script))
	g.put("/presets/"+name, nil, preset)
	awaitPresets()
}

// awaitPresets waits until GenieACS uses the presets that it was last given. It
// keeps its copy of them up to the next multiple of five seconds on the clock.
func awaitPresets() {
	const refresh = 5 * time.Second
	time.Sleep(time.Until(time.Now().Add(settle).Truncate(refresh).Add(refresh + time.Millisecond)))
}

func required(t *testing.T, name string) string { return acsSetting(t, "GENIEACS_"+name) }
