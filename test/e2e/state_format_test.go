package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/lab/acstest"
)

// boxWithVersion1State has every section of format version 1, after edit.
// Boxes in the field hold such files, so the fixture must never change.
func boxWithVersion1State(t *testing.T, edit *strings.Replacer) (*box, *acstest.ACS) {
	acs := &acstest.ACS{Password: "stored-password"}
	url := serveOnLoopback(t, acs)
	b := newBox(t, url, panelVendor, "acs: {url: '"+url+"', fallback_after: 1h}")
	writeFile(t, b.path("apply"), applyScript)
	fixture, err := os.ReadFile("testdata/state-v1.json")
	must(t, err)
	writeFile(t, b.path("state/state.json"), strings.ReplaceAll(edit.Replace(string(fixture)), "$ACS", url))
	return b, acs
}

// stored returns the JSON value that keys lead to in the state file, or nil.
func (b *box) stored(keys ...string) (value any) {
	b.t.Helper()
	// A running agent may make the file its spare and write to it, while it is being read.
	eventually(b.t, "a whole state file", func() bool {
		content, err := os.ReadFile(b.path("state/state.json"))
		must(b.t, err)
		return json.Unmarshal(content, &value) == nil
	})
	for _, key := range keys {
		object, _ := value.(map[string]any)
		value = object[key]
	}
	return value
}

func expectEqual(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: %+v, want %+v", what, got, want)
	}
}

func TestFormatVersion1OpensWhole(t *testing.T) {
	t.Parallel()
	b, acs := boxWithVersion1State(t, strings.NewReplacer())
	acs.Queue(
		getValues(slots, server+"ParameterKey"),
		&soap.GetParameterAttributes{ParameterNames: []string{panel + "Label"}},
		&soap.AddObject{ObjectName: slots},
		&soap.GetAllQueuedTransfers{},
	)
	b.start()
	session := acs.Next(t)
	expectEqual(t, "events", session.Inform.Event, []soap.Event{
		{Code: "1 BOOT"}, {Code: "2 PERIODIC"}, {Code: "3 SCHEDULED"}, {Code: "4 VALUE CHANGE"}, {Code: "7 TRANSFER COMPLETE"},
		{Code: "M Reboot", CommandKey: "pending"}, {Code: "M Reboot", CommandKey: "promised"},
		{Code: "M ScheduleInform", CommandKey: "booked"}, {Code: "M Upload", CommandKey: "failed"},
	})
	expectEqual(t, "caller", []any{session.Inform.DeviceID.SerialNumber, session.Path, session.Username, session.Inform.RetryCount},
		[]any{"STORED0001", "/moved", "stored-user", uint32(3)})
	if address, _ := session.Value(server + "ConnectionRequestURL"); !strings.HasSuffix(address, "/STOREDPATH") {
		t.Errorf("connection request URL %q", address)
	}
	report := session.Requests[0].(*soap.TransferComplete)
	expectEqual(t, "report", []any{report.FaultCode, report.FaultString, report.StartTime.Second(), report.CompleteTime.Second()},
		[]any{soap.UploadFailure, "stored reason", 1, 2})
	expectEqual(t, "values", valuesIn(session.Replies[0]), map[string]string{slots + "4.Text": "four", server + "ParameterKey": "stored-key"})
	expectEqual(t, "other replies", session.Replies[1:], []soap.Message{
		&soap.GetParameterAttributesResponse{ParameterList: []soap.ParameterAttribute{{Name: panel + "Label", Notification: 1}}},
		&soap.AddObjectResponse{InstanceNumber: 6},
		&soap.GetAllQueuedTransfersResponse{TransferList: []soap.QueuedTransfer{{
			CommandKey: "later", State: 1, IsDownload: true, FileType: "1 Firmware Upgrade Image", FileSize: 1000, TargetFileName: "box.img",
		}}},
	})
	level, err := os.ReadFile(b.path("apply.done"))
	must(t, err)
	expectEqual(t, "the write that was not yet applied", string(level), "7")
	b.stop()
	// These two are not in use with this configuration.
	if b.stored("dhcp", "url") == nil || b.stored("status", "boot_count") == nil {
		t.Errorf("a section is gone: %v", b.stored())
	}
}

func TestFormatVersion1FallsBack(t *testing.T) {
	t.Parallel()
	b, acs := boxWithVersion1State(t, strings.NewReplacer())
	acs.Fail(acstest.Failure{Status: http.StatusNotFound})
	b.start()
	acs.Next(t)
	session := acs.Next(t)
	expectEqual(t, "caller", []string{session.Path, session.Username}, []string{"/former", "former-user"})
}

func TestStateOfANewerReleaseSurvivesSessions(t *testing.T) {
	t.Parallel()
	const novelty = `"novel": {"list": [1, {"deep": true}]}, `
	replacements := []string{`"version": 1,`, `"version": 7, ` + novelty}
	for _, field := range []string{"source", "tables", "last", "notification", "retry_count", "file_size", "elapsed", "path", "failing_since"} {
		replacements = append(replacements, `"`+field+`":`, novelty+`"`+field+`":`)
	}
	const newSetting = "Device.Novel.Setting"
	b, acs := boxWithVersion1State(t, strings.NewReplacer(append(replacements, `"values": {`, `"values": {"`+newSetting+`": "kept",`)...))
	want := b.stored("novel")
	acs.Queue(
		setValues(panel+"Level", "8", panel+"Label", "new"),
		&soap.AddObject{ObjectName: slots},
		&soap.SetParameterAttributes{ParameterList: []soap.AttributeChange{{Name: panel + "Label", NotificationChange: true, Notification: 2}}},
		&soap.ScheduleInform{DelaySeconds: 1000},
	)
	b.start()
	acs.Next(t)
	b.awaitLog("msg=session", 1)
	b.reboot()
	acs.Next(t)
	b.stop()

	expectEqual(t, "this release's write", b.stored("model", "values", panel+"Label"), "new")
	expectEqual(t, "version", b.stored("version"), 7.0)
	expectEqual(t, newSetting, b.stored("model", "values", newSetting), "kept")
	for _, place := range [][]string{
		{}, {"identity", "serial"}, {"model"}, {"model", "tables", slots}, {"model", "attributes", panel + "Label"}, {"events"},
		{"transfers", "jobs", "LATER"}, {"transfers", "jobs", "LATER", "age"}, {"reach"}, {"fallback"},
	} {
		expectEqual(t, "the new field in "+strings.Join(place, "/"), b.stored(append(place, "novel")...), want)
	}
}
