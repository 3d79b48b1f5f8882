package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

const (
	logTail  = "Device.X_00AB12_AgentLog.Tail"
	logLevel = "Device.X_00AB12_AgentLog.Level"
)

func expectParts(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%.8000s", what, part, text)
		}
	}
}

func TestTheLogNamesChangesAndRefusals(t *testing.T) {
	t.Parallel()
	acs, url := startACS(t)
	b := newBox(t, url, "vendor: {objects: [{name: 'Device.X_00AB12_Row.{i}.', max_rows: 200}], parameters: [{name: 'Device.X_00AB12_Row.{i}.Text', writable: true}]}")
	const table = "Device.X_00AB12_Row."
	var rows, unknown []string
	for i := range 150 {
		acs.Queue(&soap.AddObject{ObjectName: table})
		rows = append(rows, fmt.Sprint(table, i+1, ".Text"), "halibut")
	}
	for i := range 3000 {
		unknown = append(unknown, fmt.Sprint("Device.No\nSuch", i), "halibut")
	}
	acs.Queue(setValues(rows...), setValues(unknown...), &soap.DeleteObject{ObjectName: table + "7."},
		setValues(server+"ConnectionRequestPassword", "halibut"),
		&soap.SetParameterAttributes{ParameterList: []soap.AttributeChange{{Name: server + "URL", NotificationChange: true, Notification: 1}}},
		&soap.Unknown{Name: "Dance"}, &soap.Reboot{CommandKey: strings.Repeat("k", soap.MaxKey+1)})
	b.start()
	b.awaitLog("msg=session", 1)
	b.mustCLI("set", server+"PeriodicInformInterval=60")
	if _, err := b.cli("set", server+"PeriodicInformInterval=halibut"); err == nil {
		t.Error("a word was taken for a number")
	}
	tail := b.mustCLI("get", logTail)
	expectParts(t, "the tail", tail, "row deleted", "by=owner")
	b.stop()

	log := b.log.String()
	expectParts(t, "the log", log,
		`msg="row added" by=acs paths=`+table+"150.", table+"100.Text", `msg="values set" by=acs more=50`,
		`msg="row deleted" by=acs paths=`+table+"7.", `msg="attributes set" by=acs paths=`+server+"URL",
		`msg="values set" by=acs paths=`+server+"ConnectionRequestPassword", `msg="values set" by=owner paths=`+server+"PeriodicInformInterval",
		"method=SetParameterValues fault=9003", `Device.No\nSuch15: 9005`, "more=2984",
		"method=Dance fault=9000", "method=Reboot fault=9003", `msg="request refused" by=owner`)
	tooLong := func(line string) bool { return len(line) > 2000 }
	if strings.Contains(log, "halibut") || slices.ContainsFunc(strings.Split(log, "\n"), tooLong) {
		t.Error("the log holds a value, or a line without bounds")
	}
}

func TestTheACSReadsTheLogAndSetsItsLevel(t *testing.T) {
	t.Parallel()
	acs, url := startACS(t)
	b := newBox(t, url, "log: {trace: true}")
	acs.Queue(getValues(logTail, logLevel), setValues(logLevel, "loud"), setValues(logLevel, "warn"))
	b.start()
	replies := acs.Next(t).Replies
	read := valuesIn(replies[0])
	expectParts(t, "the tail", read[logTail], "stbagent starting")
	if _, refused := replies[1].(*soap.Fault); !refused || read[logLevel] != "info" {
		t.Errorf("the level was %q, and a wrong one got %v", read[logLevel], replies[1])
	}
	b.awaitLog("msg=session", 1)
	if strings.Count(b.log.String(), "stbagent starting") != 1 {
		t.Error("the trace has copied the log into itself")
	}

	// The level outlasts a reboot, and a reset brings back the file's.
	acs.Queue(setValues(logLevel, "loud"))
	b.reboot()
	acs.Next(t)
	b.mustCLI("set", server+"Username=quiet")
	b.mustCLI("reset")
	b.awaitLog("0 BOOTSTRAP, 1 BOOT", 2)
	if log := b.log.String(); strings.Count(log, "request refused") != 2 || strings.Contains(log, "by=owner") {
		t.Error("the level warn was not in force after the reboot")
	}
}
