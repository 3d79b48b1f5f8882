package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stbagent/stbagent/internal/usp/wire"
	"github.com/stbagent/stbagent/lab/controller"
	"github.com/stbagent/stbagent/lab/report"
)

// describeArrival returns the running controller's line for a record, or "" if it gets none.
func describeArrival(arrival controller.Arrival) string {
	if arrival.Err != nil {
		return fmt.Sprintf("%s  %v", arrival.Address, arrival.Err)
	}
	box := arrival.Record.FromID
	switch body := arrival.Record.Body.(type) {
	case *wire.WebSocketConnect, *wire.MQTTConnect:
		return fmt.Sprintf("%s  Connect %s", box, arrival.Address)
	case *wire.Disconnect:
		return fmt.Sprintf("%s  Disconnect %s", box, body.Reason)
	}
	if arrival.Notify() == nil {
		return ""
	}
	n := arrival.Notification()
	return fmt.Sprintf("%s  %s %s", box, n.Kind, describeNotification(n))
}

func describeNotification(n controller.Notification) string {
	text := withValues(n.Path, n.Values)
	if n.CommandKey != "" {
		text += " for key " + n.CommandKey
	}
	if n.Failure != "" {
		text += " failed: " + n.Failure
	}
	return strings.TrimSpace(text)
}

func withValues(path string, values map[string]string) string {
	words := []string{path}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		words = append(words, name+"="+strconv.Quote(values[name]))
	}
	return strings.Join(words, " ")
}

func formatUSPAnswer(request controller.Request, answer controller.Answer) (string, any, error) {
	switch {
	case request.Order != nil:
		text, value := formatUSPResponse(answer.Response.Body)
		var failures []error
		for _, failure := range controller.Failures(answer.Response.Body) {
			failures = append(failures, errors.New(report.Printable(failure.Error())))
		}
		return text, value, errors.Join(failures...)
	case request.Notifications != nil:
		table := report.Table{Columns: []string{"TIME", "BOX", "SUBSCRIPTION", "KIND", "CONTENT"}}
		for _, n := range answer.Notifications {
			table.Add(n.Time.Local().Format(time.DateTime+".000"), n.Box, n.Subscription, n.Kind, describeNotification(n))
		}
		return table.Text(), answer.Notifications, nil
	}
	table := report.Table{Columns: []string{"BOX", "ADDRESS", "ONLINE", "LAST SEEN"}}
	for _, box := range answer.Boxes {
		table.Add(box.ID, box.Address, strconv.FormatBool(box.Online), box.LastSeen.Local().Format(time.DateTime))
	}
	return table.Text(), answer.Boxes, nil
}

// formatUSPResponse shows what succeeded.
func formatUSPResponse(response wire.Body) (string, any) {
	var rows []wire.Instance
	switch response := response.(type) {
	case *wire.GetResp:
		return formatLines(controller.Values(response), formatParam)
	case *wire.SetResp:
		return formatLines(updatedValues(response), formatParam)
	case *wire.GetSupportedDMResp:
		return formatLines(supportedEntries(response), func(e supportedEntry) (string, supportedEntry) { return e.Path + "  " + e.Description, e })
	case *wire.OperateResp:
		succeeded := slices.DeleteFunc(slices.Clone(response.Results), func(r wire.OperateResult) bool { return r.Failure != nil })
		return formatLines(succeeded, formatCommand)
	case *wire.GetInstancesResp:
		for _, result := range response.Results {
			rows = append(rows, result.Instances...)
		}
	case *wire.AddResp:
		for _, result := range response.Results {
			if result.Failure == nil {
				rows = append(rows, wire.Instance{Path: result.Path, UniqueKeys: result.UniqueKeys})
			}
		}
	case *wire.DeleteResp:
		for _, result := range response.Results {
			for _, path := range result.AffectedPaths {
				rows = append(rows, wire.Instance{Path: path})
			}
		}
	}
	return formatLines(rows, formatRow)
}

func updatedValues(response *wire.SetResp) (values wire.Params) {
	for _, result := range response.Results {
		for _, object := range result.Objects {
			for _, param := range object.Params {
				values = append(values, wire.Param{Name: object.Path + param.Name, Value: param.Value})
			}
		}
	}
	return values
}

type paramRecord struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func formatParam(param wire.Param) (string, paramRecord) {
	return param.Name + " = " + param.Value, paramRecord(param)
}

type rowRecord struct {
	Path string            `json:"path"`
	Keys map[string]string `json:"keys"`
}

func formatRow(row wire.Instance) (string, rowRecord) {
	keys := row.UniqueKeys.Map()
	return withValues(row.Path, keys), rowRecord{row.Path, keys}
}

type commandRecord struct {
	Command string            `json:"command"`
	Request string            `json:"request,omitzero"`
	Output  map[string]string `json:"output"`
}

func formatCommand(result wire.OperateResult) (string, commandRecord) {
	record := commandRecord{result.ExecutedCommand, result.RequestPath, result.OutputArgs.Map()}
	if record.Request != "" {
		return record.Command + " runs as " + record.Request, record
	}
	return withValues(record.Command+" done", record.Output), record
}

type supportedEntry struct {
	Path        string `json:"path"`
	Description string `json:"description"`
}

func supportedEntries(response *wire.GetSupportedDMResp) (entries []supportedEntry) {
	objectAccess := []string{"object", "add, delete", "add", "delete"}
	paramAccess := []string{"", ", writable", ", write-only"}
	types := []string{"unknown", "base64", "boolean", "dateTime", "decimal", "hexBinary", "int", "long", "string", "unsignedInt", "unsignedLong"}
	commandTypes := []string{"command", "synchronous", "asynchronous"}
	for _, result := range response.Results {
		for _, o := range result.Objects {
			entries = append(entries, supportedEntry{o.Path, objectAccess[o.Access]})
			for _, p := range o.Params {
				entries = append(entries, supportedEntry{o.Path + p.Name, types[p.Type] + paramAccess[p.Access]})
			}
			for _, c := range o.Commands {
				entries = append(entries, supportedEntry{o.Path + c.Name, fmt.Sprintf("%s, in %v, out %v", commandTypes[c.Type], c.InputArgs, c.OutputArgs)})
			}
			for _, e := range o.Events {
				entries = append(entries, supportedEntry{o.Path + e.Name, fmt.Sprintf("event %v", e.Args)})
			}
		}
	}
	return entries
}
