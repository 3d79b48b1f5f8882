//go:build interop

package e2e

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"
)

// teamsACS is one device of a running TeamsACS, driven as its web pages do.
type teamsACS struct {
	t               *testing.T
	web, serial, id string
	login           http.CookieJar
}

func newTeamsACS(t *testing.T) *teamsACS {
	jar, err := cookiejar.New(nil)
	must(t, err)
	a := &teamsACS{t: t, web: acsSetting(t, "TEAMSACS_WEB"), serial: interopSerial(), login: jar}
	form := url.Values{"username": {acsSetting(t, "TEAMSACS_USERNAME")}, "password": {acsSetting(t, "TEAMSACS_PASSWORD")}}
	request, err := http.NewRequest(http.MethodPost, a.web+"/login", strings.NewReader(form.Encode()))
	must(t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	sendToACS(t, jar, request)
	return a
}

func (a *teamsACS) get(address string) []byte {
	a.t.Helper()
	request, err := http.NewRequest(http.MethodGet, address, nil)
	must(a.t, err)
	status, reply := sendToACS(a.t, a.login, request)
	if status != http.StatusOK {
		a.t.Fatalf("%s: %d %s", address, status, reply)
	}
	return reply
}

// awaitDevice waits until the box is listed, and removes it when the test ends.
func (a *teamsACS) awaitDevice() {
	var page struct{ Data []struct{ ID string } }
	eventually(a.t, "the box in TeamsACS", func() bool {
		must(a.t, json.Unmarshal(a.get(a.web+"/admin/cpe/query?equal[sn]="+a.serial), &page))
		return len(page.Data) == 1
	})
	a.id = page.Data[0].ID
	a.t.Cleanup(func() { a.get(a.web + "/admin/cpe/delete?ids=" + a.id) })
}

// execute queues an action and makes a connection request. The key is as long as the web page's.
func (a *teamsACS) execute(action string) {
	key := (rand.Text() + rand.Text())[:37]
	a.get(a.web + "/admin/supervise/action/execute?" + url.Values{"type": {"cwmp"}, "id": {action}, "devid": {a.id}, "session": {key}}.Encode())
}

func (a *teamsACS) hasValue(name, value string) bool {
	type parameter struct{ Name, Value string }
	var parameters []parameter
	must(a.t, json.Unmarshal(a.get(a.web+"/admin/cpe/params?sn="+a.serial), &parameters))
	return slices.Contains(parameters, parameter{name, value})
}

func TestTeamsACS(t *testing.T) {
	cwmp := acsSetting(t, "TEAMSACS_CWMP")
	a := newTeamsACS(t)
	// TeamsACS asks for Basic authentication, and takes any login.
	b := newBox(t, cwmp, fmt.Sprintf("acs: {url: %q, username: box, password: box, allow_cleartext_basic: true}", cwmp))
	writeFile(t, b.path("root/proc/device-tree/serial-number"), a.serial)
	b.start()
	a.awaitDevice()
	eventually(t, "TeamsACS to set its credentials", func() bool { return valueOnBox(b, server+"ConnectionRequestUsername") == a.serial })
	b.awaitLog(`msg=session events="0 BOOTSTRAP, 1 BOOT"`, 1)
	t.Log("registered, and set the connection request credentials")

	b.mustCLI("set", "Device.DeviceInfo.ProvisioningCode=a<b>&é")
	a.execute("cwmpDeviceInfoUpdate")
	b.awaitLog(`6 CONNECTION REQUEST"`, 1)
	eventually(t, "the values in TeamsACS", func() bool { return a.hasValue("Device.DeviceInfo.ProvisioningCode", "a<b>&é") })
	t.Log("read values after a connection request")
	expectNoFailedSession(b)

	a.execute("cwmpDeviceUploadLog")
	b.awaitLog(`msg=session events="7 TRANSFER COMPLETE, M Upload"`, 1)
	// The file is named after the day in the server's time zone, which the test expects to be its own.
	name := a.serial + "_" + time.Now().Format("20060102") + ".log"
	if log := a.get(strings.TrimSuffix(cwmp, "/") + "/cwmpfiles/download/" + name); !strings.Contains(string(log), "msg=session") {
		t.Fatalf("uploaded %q", log)
	}
	t.Log("uploaded the log")
}
