package controller

import (
	"fmt"
	"strings"

	"github.com/stbagent/stbagent/internal/usp/wire"
)

// SubscriptionTable is where a box keeps its subscriptions.
const SubscriptionTable = "Device.LocalAgent.Subscription."

// Subscription returns the assignments for an enabled row of SubscriptionTable.
func Subscription(kind, references string) []string {
	return []string{"Enable=true", "NotifType=" + kind, "ReferenceList=" + references}
}

// NewSet returns a Set of all or none of the values, each given as PATH=VALUE.
func NewSet(assignments []string) (*wire.Set, error) {
	params, err := parseAssignments(assignments)
	set := new(wire.Set)
	for _, param := range params {
		dot := strings.LastIndexByte(param.Name, '.')
		object, name := param.Name[:dot+1], param.Name[dot+1:]
		if object == "" || name == "" {
			return nil, fmt.Errorf("%s is not the path of a parameter", param.Name)
		}
		if len(set.Objects) == 0 || set.Objects[len(set.Objects)-1].Path != object {
			set.Objects = append(set.Objects, wire.ObjectSettings{Path: object})
		}
		last := &set.Objects[len(set.Objects)-1]
		last.Settings = append(last.Settings, wire.Setting{Param: name, Value: param.Value, Required: true})
	}
	return set, err
}

// NewAdd returns an Add of one row, whose values are each given as NAME=VALUE.
func NewAdd(table string, assignments []string) (*wire.Add, error) {
	params, err := parseAssignments(assignments)
	row := wire.ObjectSettings{Path: table}
	for _, param := range params {
		row.Settings = append(row.Settings, wire.Setting{Param: param.Name, Value: param.Value, Required: true})
	}
	return &wire.Add{Objects: []wire.ObjectSettings{row}}, err
}

// NewOperate returns an Operate whose arguments are each given as NAME=VALUE.
func NewOperate(command, key string, arguments []string) (*wire.Operate, error) {
	params, err := parseAssignments(arguments)
	return &wire.Operate{Command: command, CommandKey: key, SendResp: true, InputArgs: params}, err
}

func parseAssignments(assignments []string) (params wire.Params, err error) {
	for i, assignment := range assignments {
		equals := indexOfEquals(assignment)
		if equals <= 0 {
			// The text is not quoted, since it may be a password that lacks its name.
			return nil, fmt.Errorf("value %d is not of the form NAME=VALUE", i+1)
		}
		params = append(params, wire.Param{Name: assignment[:equals], Value: assignment[equals+1:]})
	}
	return params, nil
}

// indexOfEquals finds the first equals sign that is outside a search such as [Name=="a]"], or returns -1.
func indexOfEquals(assignment string) int {
	var inSearch, inQuotes bool
	for i, r := range assignment {
		switch {
		case r == '"' && inSearch:
			inQuotes = !inQuotes
		case inQuotes:
		case r == '[' || r == ']':
			inSearch = r == '['
		case r == '=' && !inSearch:
			return i
		}
	}
	return -1
}
