//go:build interop

package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
)

func TestGenieACSTransferJobs(t *testing.T) {
	runTransferJobs(t, func(t *testing.T, sections ...string) (transferOperator, *box) {
		g, b := registeredWithGenie(t, sections...)
		g.do(genieTask{Name: "refreshObject", ObjectName: new("")}, nil)
		return &genieOperator{genie: g, box: b}, b
	})
}

// genieOperator is a transferOperator on GenieACS.
type genieOperator struct {
	*genie
	box                *box
	downloads, uploads int
}

func (o *genieOperator) wake() { o.box.mustCLI("inform") }

func (o *genieOperator) set(pairs ...string) string {
	task := genieTask{Name: "setParameterValues"}
	for pair := range slices.Chunk(pairs, 2) {
		task.ParameterValues = append(task.ParameterValues, [2]string(pair))
	}
	o.queue(task, o.wake)
	eventually(o.t, "the values to be set", func() bool { return len(o.faults()) > 0 || len(o.find("tasks", "device")) == 0 })
	if len(o.faults()) > 0 {
		return fmt.Sprintf("%+v", o.takeFault())
	}
	return ""
}

func (o *genieOperator) addRow(table string) {
	o.do(genieTask{Name: "addObject", ObjectName: new(strings.TrimSuffix(table, "."))}, o.wake)
}

func (o *genieOperator) deleteRow(row string) {
	o.do(genieTask{Name: "deleteObject", ObjectName: new(strings.TrimSuffix(row, "."))}, o.wake)
}

func (o *genieOperator) reboot() { o.do(genieTask{Name: "reboot"}, o.wake) }

func (o *genieOperator) download(fileType string, content []byte) {
	o.downloads++
	name := fmt.Sprint(o.serial, "-", o.downloads)
	o.put("/files/"+name, http.Header{"Filetype": {fileType}}, content)
	o.queue(genieTask{Name: "download", File: name}, o.wake)
}

func (o *genieOperator) result() string {
	o.box.awaitLog("7 TRANSFER COMPLETE", o.downloads)
	o.awaitIdle()
	if len(o.faults()) == 0 {
		return ""
	}
	fault := o.takeFault()
	return fault.Detail.FaultCode + " " + fault.Detail.FaultString
}

func (o *genieOperator) informed() string {
	o.uploads++
	o.box.awaitLog("X 00AB12 UploadComplete", o.uploads)
	o.awaitIdle()
	return o.value(uploadObject+"State") + " " + o.value(uploadObject+"FaultString")
}
