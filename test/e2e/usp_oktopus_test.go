//go:build interop && !omit_usp && !omit_simulator

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
)

// oktopusAgent is a device that Oktopus reaches by USP, over the transport that its REST interface calls mtp.
type oktopusAgent struct {
	*oktopus
	id, mtp string
}

func (o oktopusAgent) send(verb, request string) (status int, reply []byte) {
	o.t.Helper()
	return o.request(http.MethodPut, "/api/device/"+o.id+"/"+o.mtp+"/"+verb, request)
}

// call has Oktopus send one request, and returns the answer as JSON. It gives an Error the status 200 too.
func (o oktopusAgent) call(verb, request string) string {
	o.t.Helper()
	status, reply := o.send(verb, request)
	if status != http.StatusOK {
		o.t.Fatalf("%s %s: %d %s", verb, request, status, reply)
	}
	return string(reply)
}

// expect is call for an answer that must hold a text.
func (o oktopusAgent) expect(verb, request, want string) {
	o.t.Helper()
	if reply := o.call(verb, request); !strings.Contains(reply, want) {
		o.t.Fatalf("%s %s: the answer lacks %s: %.2000s", verb, request, want, reply)
	}
}

func (o oktopusAgent) get(path string) map[string]string {
	o.t.Helper()
	var answer struct {
		Paths []struct {
			Objects []struct {
				Path   string            `json:"resolved_path"`
				Params map[string]string `json:"result_params"`
			} `json:"resolved_path_results"`
		} `json:"req_path_results"`
	}
	must(o.t, json.Unmarshal([]byte(o.call("get", fmt.Sprintf(`{"param_paths": [%q]}`, path))), &answer))
	values := map[string]string{}
	for _, result := range answer.Paths {
		for _, object := range result.Objects {
			for name, value := range object.Params {
				values[object.Path+name] = value
			}
		}
	}
	return values
}

// awaitListing waits until Oktopus lists the box with a status, and with what it reads on registration.
func (o oktopusAgent) awaitListing(online bool) {
	o.t.Helper()
	const statusOnline = 2
	eventually(o.t, fmt.Sprintf("Oktopus to list the box with online=%t", online), func() bool {
		var listed struct {
			Vendor, ProductClass string
			Status               int
		}
		_, reply := o.request(http.MethodGet, "/api/device?id="+o.id, "")
		return json.Unmarshal(reply, &listed) == nil && listed.Vendor == "Acme" && listed.ProductClass == "Box" && (listed.Status == statusOnline) == online
	})
}

// awaitRegistration also lets the box's OnBoardRequest pass, which follows its first answer.
// Over WebSocket, Oktopus takes a Notify that crosses a request for the answer, and fails that call.
func (o oktopusAgent) awaitRegistration() {
	o.t.Helper()
	o.awaitListing(true)
	inARow := 0
	eventually(o.t, "three answers in a row", func() bool {
		inARow++
		if status, _ := o.send("get", `{"param_paths": ["Device.LocalAgent.EndpointID"]}`); status != http.StatusOK {
			inARow = 0
		}
		return inARow == 3
	})
}

func TestOktopusByUSPOverMQTT(t *testing.T) {
	// The broker names the agent's topic when it connects. Oktopus's adapter crashes on a record to any longer topic.
	testOktopusByUSP(t, "mqtt", fmt.Sprintf("mqtt: %q, topic: oktopus/usp/v1/controller", acsSetting(t, "OKTOPUS_MQTT")))
}

func TestOktopusByUSPOverWebSocket(t *testing.T) {
	testOktopusByUSP(t, "ws", fmt.Sprintf("websocket: %q", acsSetting(t, "OKTOPUS_WEBSOCKET")))
}

func testOktopusByUSP(t *testing.T, mtp, transport string) {
	rest := newOktopus(t)
	o := oktopusAgent{oktopus: rest, id: "os::00AB12-" + rest.serial, mtp: mtp}
	t.Cleanup(func() { o.request(http.MethodDelete, "/api/device?id="+o.id, "") })
	b := newBox(t, "", "platform: {kind: sim}", "hooks: {reboot: [touch, $DIR/rebooted]}",
		"device: {manufacturer: Acme, oui: 00AB12, product_class: Box, serial: "+o.serial+"}",
		"usp: {controllers: [{id: oktopusController, "+transport+"}]}")
	b.start()
	o.awaitRegistration()

	values := o.get("Device.")
	onBox := b.mustCLI("get", "Device.")
	for path := range values {
		// The box's own view has the jitter windows only where the ACS has them.
		nameOnBox := strings.Replace(path, "Device.LocalAgent.X_00AB12_Jitter.", server+"X_00AB12_Jitter.", 1)
		if !strings.Contains(onBox, nameOnBox+"=") || strings.HasPrefix(path, server) {
			t.Errorf("Oktopus read %s", path)
		}
	}
	if values["Device.LocalAgent.EndpointID"] != o.id || values["Device.Services.STBService.1.Enable"] != "true" {
		t.Fatalf("Oktopus read %v", values)
	}
	o.expect("parameters", `{"obj_paths": ["Device."], "return_commands": true, "return_events": true, "return_params": true}`, `"Reboot()"`)
	t.Logf("registered, and read %d values and the supported data model", len(values))

	const code = "Device.DeviceInfo.ProvisioningCode"
	const set = `{"update_objs": [{"obj_path": "Device.DeviceInfo.", "param_settings": [{"param": %q, "value": "gold", "required": true}]}]}`
	o.expect("set", fmt.Sprintf(set, "ProvisioningCode"), `"updated_params":{"ProvisioningCode":"gold"}`)
	o.expect("set", fmt.Sprintf(set, "SerialNumber"), `"err_code":7013`)

	const table = "Device.LocalAgent.Controller.1.BootParameter."
	const add = `{"create_objs": [{"obj_path": "` + table + `", "param_settings": [{"param": "ParameterName", "value": %q, "required": true}]}]}`
	o.expect("add", fmt.Sprintf(add, "Device.DeviceInfo.UpTime"), `"instantiated_path":"`+table+`1."`)
	o.expect("add", fmt.Sprintf(add, code), `"instantiated_path":"`+table+`2."`)
	o.expect("instances", `{"obj_paths": ["`+table+`"]}`, table+"1.")
	o.expect("del", `{"obj_paths": ["`+table+`[ParameterName==\"Device.DeviceInfo.UpTime\"]."]}`, `"affected_paths":["`+table+`1."]`)
	t.Log("set a value, got an error for a read-only one, added two rows and deleted one")

	o.expect("operate", `{"command": "Device.Reboot()", "command_key": "oktopus", "send_resp": true}`, `"ReqOutputArgs"`)
	eventually(t, "the reboot hook", func() bool { _, err := os.Stat(b.path("rebooted")); return err == nil })
	b.kill()
	o.awaitListing(false)
	b.start()
	o.awaitRegistration()
	if rows := o.get(table + "*.ParameterName"); o.get(code)[code] != "gold" || len(rows) != 1 || rows[table+"2.ParameterName"] != code {
		t.Fatalf("after the reboot: %v, %v", o.get(code), rows)
	}
	t.Log("rebooted, registered again, and kept the value and the row")
}
