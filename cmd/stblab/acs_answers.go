package main

import (
	"strconv"
	"strings"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/lab/acs"
	"github.com/stbagent/stbagent/lab/report"
)

// formatAnswer returns an answer as text and as a value for JSON.
func formatAnswer(request acs.Request, answer acs.Answer) (string, any) {
	switch {
	case request.Order != nil:
		return formatResponse(answer.Response.Message)
	case request.Events != nil:
		table := report.Table{Columns: []string{"TIME", "SERIAL", "EVENT", "COMMAND KEY"}}
		for _, event := range answer.Events {
			table.Add(event.Time.Local().Format(time.DateTime+".000"), event.Serial, event.Code, event.CommandKey)
		}
		return table.Text(), answer.Events
	}
	table := report.Table{Columns: []string{"SERIAL", "OUI", "PRODUCT CLASS", "ADDRESS", "SOFTWARE", "LAST SEEN"}}
	for _, box := range answer.Boxes {
		seen := "unknown"
		if !box.LastSeen.IsZero() {
			seen = box.LastSeen.Local().Format(time.DateTime)
		}
		table.Add(box.Serial, box.OUI, box.ProductClass, box.Address, box.SoftwareVersion, seen)
	}
	return table.Text(), answer.Boxes
}

func formatResponse(response soap.Message) (string, any) {
	switch response := response.(type) {
	case *soap.GetRPCMethodsResponse:
		return formatLines(response.MethodList, func(name string) (string, string) { return name, name })
	case *soap.GetParameterNamesResponse:
		return formatLines(response.ParameterList, formatName)
	case *soap.GetParameterValuesResponse:
		return formatLines(response.ParameterList, formatValue)
	case *soap.GetParameterAttributesResponse:
		return formatLines(response.ParameterList, formatAttributes)
	case *soap.GetAllQueuedTransfersResponse:
		return formatTransfers(response.TransferList)
	case *soap.DUStateChangeComplete:
		return formatLines(response.Results, formatOperationResult)
	case *soap.AddObjectResponse:
		return strconv.FormatUint(uint64(response.InstanceNumber), 10) + "\n", map[string]uint32{"instance": response.InstanceNumber}
	}
	return "done\n", map[string]bool{"done": true}
}

// formatLines gives each member a line of text and a record for JSON.
func formatLines[Member, Record any](members []Member, format func(Member) (string, Record)) (string, []Record) {
	var text strings.Builder
	records := []Record{}
	for _, member := range members {
		line, record := format(member)
		text.WriteString(report.Printable(line) + "\n")
		records = append(records, record)
	}
	return text.String(), records
}

type nameRecord struct {
	Name     string `json:"name"`
	Writable bool   `json:"writable"`
}

func formatName(info soap.ParameterInfo) (string, nameRecord) {
	if info.Writable {
		return info.Name + " (writable)", nameRecord(info)
	}
	return info.Name, nameRecord(info)
}

type valueRecord struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	Type  string `json:"type"`
}

func formatValue(value soap.ParameterValue) (string, valueRecord) {
	return value.Name + " = " + value.Value, valueRecord(value)
}

type attributesRecord struct {
	Name         string   `json:"name"`
	Notification string   `json:"notification"`
	AccessList   []string `json:"access_list"`
}

func formatAttributes(attributes soap.ParameterAttribute) (string, attributesRecord) {
	level := nameOf(attributes.Notification, notificationLevels())
	line := attributes.Name + " notify=" + level + " access=" + strings.Join(attributes.AccessList, ",")
	return line, attributesRecord{attributes.Name, level, append([]string{}, attributes.AccessList...)}
}

type transferRecord struct {
	CommandKey string `json:"command_key"`
	State      string `json:"state"`
	Direction  string `json:"direction"`
	FileType   string `json:"file_type"`
	FileSize   uint32 `json:"file_size"`
	Target     string `json:"target"`
}

func formatTransfers(transfers []soap.QueuedTransfer) (string, []transferRecord) {
	table := report.Table{Columns: []string{"KEY", "STATE", "DIRECTION", "TYPE", "SIZE"}}
	records := []transferRecord{}
	for _, queued := range transfers {
		state := nameOf(queued.State, []string{"unknown", "waiting", "running", "cleaning up"})
		direction := "upload"
		if queued.IsDownload {
			direction = "download"
		}
		table.Add(queued.CommandKey, state, direction, queued.FileType, strconv.FormatUint(uint64(queued.FileSize), 10))
		records = append(records, transferRecord{queued.CommandKey, state, direction, queued.FileType, queued.FileSize, queued.TargetFileName})
	}
	return table.Text(), records
}

// nameOf gives a number that has no name as it is.
func nameOf(number int, names []string) string {
	if number < 0 || number >= len(names) {
		return strconv.Itoa(number)
	}
	return names[number]
}
