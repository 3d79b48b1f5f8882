package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

const (
	// noteTable is stored and applied, and its text has no length limit.
	noteTable = "Device.X_00AB12_Note."
	// printed is served by a command that prints the file "printed".
	printed = "Device.X_00AB12_Printed."
	// playerTable takes published values.
	playerTable = "Device.X_00AB12_Player."

	roomyVendor = `vendor:
  timeout: 10s
  parameters:
    - {name: "Device.X_00AB12_Note.{i}.Text", writable: true}
    - {name: "Device.X_00AB12_Note.{i}.Line.{i}.Text", writable: true}
    - {name: "Device.X_00AB12_Printed.Row.{i}.Text"}
    - {name: "Device.X_00AB12_Player.{i}.Text", published: true}
  objects:
    - {name: Device.X_00AB12_Note., max_rows: 1000, apply: ["true"]}
    - {name: "Device.X_00AB12_Note.{i}.Line.", max_rows: 1000}
    - {name: Device.X_00AB12_Printed., command: [cat, $DIR/printed]}`
)

// worstInput is one session that is built to cost the agent memory.
type worstInput struct {
	name  string
	steps []http.HandlerFunc
	// printed is the output of the vendor's command.
	printed string
	// state is the file that the agent starts from, if not empty.
	state string
	// want is in the agent's last reply, or in its log line for the session.
	want string
}

func numbered(count int, format string) []string {
	texts := make([]string, count)
	for i := range texts {
		texts[i] = strings.ReplaceAll(format, "#", fmt.Sprint(i+1))
	}
	return texts
}

// rpcText is an envelope whose arguments need not be valid.
func rpcText(method, arguments string) string {
	return `<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/" xmlns:c="urn:dslforum-org:cwmp-1-2"><s:Body><c:` +
		method + ">" + arguments + "</c:" + method + "></s:Body></s:Envelope>"
}

func getText(members string) string {
	return rpcText("GetParameterValues", "<ParameterNames>"+members+"</ParameterNames>")
}

// setText leaves names and values unescaped.
func setText(count int, name, value string) string {
	members := numbered(count, "<p><Name>"+name+"</Name><Value>"+value+"</Value></p>")
	return rpcText("SetParameterValues", "<ParameterList>"+strings.Join(members, "")+"</ParameterList>")
}

func gzipped(text string, repeats int) http.HandlerFunc {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write([]byte(text)) // A Buffer cannot fail.
	_ = packer.Close()
	return sendText(strings.Repeat(packed.String(), repeats), "Content-Encoding", "gzip")
}

// often repeats steps, since garbage that piles up counts too.
func often(steps ...http.HandlerFunc) []http.HandlerFunc { return slices.Repeat(steps, 3) }

func worstEnvelopes() []worstInput {
	limits, fill := soap.CPELimits(), strings.Repeat
	room, elements := limits.Bytes-1000, limits.Elements-10
	paths := func(count int, format string) string {
		return getText(strings.Join(numbered(count, "<s>"+format+"</s>"), ""))
	}
	const unknownName, badArguments = "<FaultCode>9005<", "<FaultCode>9003<"
	return []worstInput{
		{name: "one name of the most bytes", steps: often(sendText(paths(1, fill(">", room)))), want: unknownName},
		{name: "Latin-1 of the most bytes", want: unknownName,
			steps: often(sendText(`<?xml version="1.0" encoding="ISO-8859-1"?>` + paths(1, fill("\xe9", room/2))))},
		{name: "the most elements and attributes", want: unknownName,
			steps: often(sendText(getText(fill(`<s a="`+fill("a", 40)+`">`+fill("n", 40)+"</s>", elements))))},
		{name: "the most elements at the greatest depth", want: badArguments,
			steps: often(sendText(getText(fill(fill("<a> ", 27)+fill("</a> ", 27), elements/27))))},
		{name: "the longest that is traced", steps: often(sendText(getText(fill(`<s a="">>></s>>`, elements)))), want: unknownName},
		{name: "too many bytes", steps: often(sendText(paths(1, fill("a", 8*room)))), want: "limit"},
		{name: "too many elements", steps: often(sendText(getText(fill("<a/>", room/4)))), want: "limit of 16000 elements"},
		{name: "too deep", steps: often(sendText(getText(fill("<a>", elements)))), want: "limit of 32 levels"},
		{name: "bare ampersands", steps: often(sendText(paths(1, fill("&", room)))), want: "limit"},
		{name: "too many headers", steps: often(sendText("", slices.Repeat([]string{"X-A", "b"}, 500_000)...)), want: "limit"},
		{name: "gzip of the most bytes", steps: often(gzipped(paths(1, fill("a", room)), 1)), want: unknownName},
		{name: "gzip of a gigabyte", steps: often(gzipped(fill(" ", 1<<20), 1024)), want: "limit"},

		{name: "long paths", steps: often(sendText(paths(5000, "Device.IP.Interface.*.#"+fill("n", 270)))), want: "GetParameterValuesResponse"},
		{name: "deep paths", steps: often(sendText(paths(elements, "Device.#"+fill(".a", 30)))), want: unknownName},
		{name: "deep wildcards", steps: often(sendText(paths(5000, "Device.Services.STBService.*.#"+fill(".*", 27)))), want: unknownName},
		{name: "the whole tree many times", steps: often(sendText(paths(elements, "Device."))), want: "SoftwareVersion"},
		{name: "a rejected set of deep names", steps: often(sendText(setText(5300, "#"+fill(".>>>>>>>", 30), "1"))), want: badArguments},
		{name: "a rejected set of one value", steps: often(sendText(setText(1, server+"URL", fill(">", room)))), want: "<FaultCode>9007<"},
		{name: "a long command key", want: badArguments,
			steps: often(sendText(rpcText("ScheduleInform", "<DelaySeconds>1</DelaySeconds><CommandKey>"+fill(">", room)+"</CommandKey>")))},
	}
}

func walkTree() []http.HandlerFunc {
	return []http.HandlerFunc{
		send(&soap.GetParameterNames{ParameterPath: "Device."}),
		send(&soap.GetParameterAttributes{ParameterNames: []string{"Device."}}),
		send(getValues("Device.")),
	}
}

func addNotes(count int) []http.HandlerFunc {
	return slices.Repeat([]http.HandlerFunc{send(&soap.AddObject{ObjectName: noteTable})}, count)
}

// fillNotes fills the state with one text, replaces that, and then asks for more.
func fillNotes(character string, length int) []http.HandlerFunc {
	set := func(rows int, text string) http.HandlerFunc { return sendText(setText(rows, noteTable+"#.Text", text)) }
	text := strings.Repeat(character, length)
	return append(addNotes(12), set(1, text), set(1, text[1:]), set(1, text), set(12, strings.Repeat(character, 120_000)))
}

func printedRows(count int, text string) string {
	return strings.Join(numbered(count, "Row.#.Text="+text+"\n"), "")
}

func worstTrees() []worstInput {
	fill := strings.Repeat
	notify := send(&soap.SetParameterAttributes{ParameterList: []soap.AttributeChange{
		{Name: "Device.", NotificationChange: true, Notification: 1, AccessListChange: true},
	}})
	const noRoom = "<FaultCode>9004<"
	return []worstInput{
		{name: "attributes on the whole tree", printed: printedRows(5000, "text"), steps: append(often(notify), walkTree()...), want: "Row.5000.Text"},
		{name: "attributes on the largest tree", printed: printedRows(25_000, "text"), steps: []http.HandlerFunc{notify}, want: noRoom},
		{name: "the largest state", steps: fillNotes("a", 1_040_000), want: noRoom},
		{name: "the largest state in escapes", steps: fillNotes(">", 173_000), want: noRoom},
		{name: "the largest state read back", steps: append(fillNotes("a", 1_040_000), walkTree()...), want: "Note.12.Text"},
		{name: "the most rows", state: mostRows(), steps: slices.Concat([]http.HandlerFunc{notify}, walkTree(), addNotes(8)), want: noRoom},
		{name: "a command with many lines", printed: printedRows(20_000, fill("&", 85)), steps: walkTree(), want: "Row.20000.Text"},
		{name: "a command with the longest values", printed: printedRows(31, fill("&", 64<<10)), steps: walkTree(), want: "Row.31.Text"},
		{name: "a command that prints too much", printed: printedRows(200, fill("a", 64<<10)), steps: often(send(getValues(printed + "RowNumberOfEntries"))), want: "printed more than"},
	}
}

// mostRows is a state that is a few rows short of its limit, which AddObject would take long to reach.
func mostRows() string {
	const tables = 4
	table := func(path string, rows int) string {
		return fmt.Sprintf(`%q: {"last": %d, "rows": [%s]}`, path, rows, strings.Join(numbered(rows, "#"), ","))
	}
	lines := numbered(tables, table(noteTable+"#.Line.", 1000))
	return `{"version": 1, "model": {"tables": {` + strings.Join(append(lines, table(noteTable, 90)), ",") + "}}}"
}
