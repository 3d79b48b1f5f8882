//go:build interop

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// oktopus is one device of a running Oktopus, driven through its REST interface.
type oktopus struct {
	t                  *testing.T
	api, token, serial string
}

func newOktopus(t *testing.T) *oktopus {
	o := &oktopus{t: t, api: acsSetting(t, "OKTOPUS_API"), serial: interopSerial()}
	login, err := json.Marshal(map[string]string{"email": acsSetting(t, "OKTOPUS_EMAIL"), "password": acsSetting(t, "OKTOPUS_PASSWORD")})
	must(t, err)
	status, reply := o.request(http.MethodPut, "/api/auth/login", string(login))
	if status != http.StatusOK {
		t.Fatalf("logging in: %d %s", status, reply)
	}
	must(t, json.Unmarshal(reply, &o.token))
	t.Cleanup(func() { o.request(http.MethodDelete, "/api/device?id="+o.serial, "") })
	return o
}

func (o *oktopus) request(method, path, body string) (status int, reply []byte) {
	o.t.Helper()
	request, err := http.NewRequest(method, o.api+path, strings.NewReader(body))
	must(o.t, err)
	request.Header.Set("Authorization", o.token)
	return sendToACS(o.t, nil, request)
}

// oktopusEnvelope has, like Oktopus's own templates, no ID.
const oktopusEnvelope = `<soap:Envelope xmlns:soap="http://schemas.xmlsoap.org/soap/envelope/" xmlns:cwmp="urn:dslforum-org:cwmp-1-0">` +
	`<soap:Header/><soap:Body><cwmp:%[1]s>%[2]s</cwmp:%[1]s></soap:Body></soap:Envelope>`

// oktopusCall has Oktopus make a connection request, and relay one RPC.
func oktopusCall[Response soap.Message](o *oktopus, method, arguments string) Response {
	o.t.Helper()
	status, reply := o.request(http.MethodPut, "/api/device/cwmp/"+o.serial+"/generic", fmt.Sprintf(oktopusEnvelope, method, arguments))
	envelope, err := soap.Decode(reply, soap.ACSLimits())
	response, expected := envelope.Body.(Response)
	if status != http.StatusOK || err != nil || !expected {
		o.t.Fatalf("%s: %d %s", method, status, reply)
	}
	return response
}

func (o *oktopus) read(path string) []soap.ParameterValue {
	o.t.Helper()
	return oktopusCall[*soap.GetParameterValuesResponse](o, "GetParameterValues", "<ParameterNames><string>"+path+"</string></ParameterNames>").ParameterList
}

func oktopusSetting(path, value string) string {
	return "<ParameterList><ParameterValueStruct><Name>" + path + "</Name><Value>" + value + "</Value></ParameterValueStruct></ParameterList><ParameterKey/>"
}

func TestOktopus(t *testing.T) {
	cwmp := acsSetting(t, "OKTOPUS_CWMP")
	o := newOktopus(t)
	b := newBox(t, cwmp, fmt.Sprintf("connection_request: {listen: '127.0.0.1:0', username: %q, password: %q}",
		acsSetting(t, "OKTOPUS_CONN_RQ_USER"), acsSetting(t, "OKTOPUS_CONN_RQ_PASSWD")))
	writeFile(t, b.path("root/proc/device-tree/serial-number"), o.serial)
	b.start()
	b.awaitLog(`msg=session events="0 BOOTSTRAP, 1 BOOT"`, 1)
	eventually(t, "the box in Oktopus", func() bool {
		status, reply := o.request(http.MethodGet, "/api/device?id="+o.serial, "")
		return status == http.StatusOK && strings.Contains(string(reply), `"Version":"1.0"`)
	})

	if read, have := len(o.read("Device.")), b.countValuesForCWMP(); read != have {
		t.Fatalf("Oktopus read %d of %d values", read, have)
	}
	b.awaitLog(`msg=session events="6 CONNECTION REQUEST"`, 1)
	t.Log("registered, and read all values after a connection request")

	const interval = server + "PeriodicInformInterval"
	oktopusCall[*soap.SetParameterValuesResponse](o, "SetParameterValues", oktopusSetting(interval, "240"))
	refusal := oktopusCall[*soap.Fault](o, "SetParameterValues", oktopusSetting(interval, "soon"))
	if got := valueOnBox(b, interval); got != "240" || refusal.Code != soap.InvalidArguments {
		t.Fatalf("the interval is %s, and a bad one got %v", got, refusal)
	}
	t.Log("set a value, and got a fault for a bad one")

	// A page of Oktopus's front end makes a call, and so a connection request, for each object.
	const burst = 200
	for range burst {
		if got := o.read(interval); got[0].Value != "240" {
			t.Fatalf("read %v", got)
		}
	}
	t.Logf("answered %d calls in a row", burst)

	// Oktopus has no server for uploads.
	var uploaded output
	files := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(&uploaded, r.Body) }))
	defer files.Close()
	oktopusCall[*soap.UploadResponse](o, "Upload", "<CommandKey>log</CommandKey><FileType>2 Vendor Log File</FileType><URL>"+files.URL+
		"/log</URL><Username/><Password/><DelaySeconds>0</DelaySeconds>")
	b.awaitLog(`msg=session events="7 TRANSFER COMPLETE, M Upload"`, 1)
	if !strings.Contains(uploaded.String(), "msg=session") {
		t.Fatalf("uploaded %q", &uploaded)
	}
	t.Log("uploaded the log")
	expectNoFailedSession(b)
}
