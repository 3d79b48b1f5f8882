package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/lab/acstest"
)

// scriptedOperator is a transferOperator on the scripted ACS.
type scriptedOperator struct {
	t   *testing.T
	acs *acstest.ACS
	box *box
	// unread has the sessions that have ended, and that no method has asked for.
	unread []acstest.Session
}

func registeredWithScript(t *testing.T, sections ...string) (transferOperator, *box) {
	acs, url := startACS(t)
	b := newBox(t, url, sections...)
	b.start()
	acs.Next(t)
	return &scriptedOperator{t: t, acs: acs, box: b}, b
}

func TestTransferJobs(t *testing.T) {
	t.Parallel()
	runTransferJobs(t, registeredWithScript)
}

// session returns the first that is wanted.
func (o *scriptedOperator) session(wanted func(acstest.Session) bool) acstest.Session {
	for !slices.ContainsFunc(o.unread, wanted) {
		o.unread = append(o.unread, o.acs.Next(o.t))
	}
	i := slices.IndexFunc(o.unread, wanted)
	session := o.unread[i]
	o.unread = slices.Delete(o.unread, i, i+1)
	return session
}

func (o *scriptedOperator) sessionWith(event string) acstest.Session {
	return o.session(func(s acstest.Session) bool { return slices.Contains(s.Events(), event) })
}

func (o *scriptedOperator) call(request soap.Message) (fault string) {
	o.acs.Queue(request)
	o.box.mustCLI("inform")
	if fault, refused := o.session(func(s acstest.Session) bool { return len(s.Replies) > 0 }).Replies[0].(*soap.Fault); refused {
		return fmt.Sprintf("%+v", *fault)
	}
	return ""
}

func (o *scriptedOperator) must(request soap.Message) {
	if fault := o.call(request); fault != "" {
		o.t.Fatal(fault)
	}
}

func (o *scriptedOperator) set(pairs ...string) string { return o.call(setValues(pairs...)) }
func (o *scriptedOperator) addRow(table string)        { o.must(&soap.AddObject{ObjectName: table}) }
func (o *scriptedOperator) deleteRow(row string)       { o.must(&soap.DeleteObject{ObjectName: row}) }
func (o *scriptedOperator) reboot()                    { o.must(new(soap.Reboot)) }

func serveOneFile(t *testing.T, content []byte) (url string) {
	files := http.NewServeMux()
	files.HandleFunc("/file", func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	})
	server := httptest.NewServer(files)
	t.Cleanup(server.Close)
	return server.URL + "/file"
}

func (o *scriptedOperator) download(fileType string, content []byte) {
	o.must(&soap.Download{FileType: fileType, URL: serveOneFile(o.t, content)})
}

func (o *scriptedOperator) result() string {
	report := o.sessionWith("7 TRANSFER COMPLETE").Requests[0].(*soap.TransferComplete)
	if report.FaultCode == 0 {
		return ""
	}
	return fmt.Sprintf("%d %s", report.FaultCode, report.FaultString)
}

func (o *scriptedOperator) informed() string {
	values := map[string]string{}
	for _, p := range o.sessionWith("X 00AB12 UploadComplete").Inform.ParameterList {
		values[strings.TrimPrefix(p.Name, uploadObject)] = p.Value
	}
	return values["State"] + " " + values["FaultString"]
}

// The released agent takes every stored download for firmware, and here it would check no signature.
func TestReleasedAgentInstallsNoOtherFile(t *testing.T) {
	t.Parallel()
	firmware := []string{"firmware: {verify: installer}", "hooks: {install_firmware: [sh, -c, 'touch $DIR/installed']}"}
	acs, url := startACS(t)
	b := newBox(t, url, append(firmware, "downloads: [{file_type: "+channelsFile+", command: ['true'], verify: none}]")...)
	operator := &scriptedOperator{t: t, acs: acs, box: b}
	j := transferJob{T: t, acs: operator, box: b}
	b.start()
	acs.Next(t)
	b.mustCLI("busy", "600")
	operator.download(channelsFile, []byte("channels"))
	b.awaitLog("waits for the viewer", 1)

	current := b.command
	b.command = []string{releasedProgram(t, "stbagent")}
	b.configure(url, firmware...)
	b.reboot()
	j.expect("the report", operator.result(), "9010 the box went back to a release that does not take this file type")
	b.stop()
	b.command = current
	b.reboot()
	expectEvents(t, acs.Next(t), "1 BOOT")
	if status := b.mustCLI("status"); j.exists("installed") || strings.Contains(status, channelsFile) {
		t.Errorf("the file was installed as firmware, or is still queued:\n%s", status)
	}
}
