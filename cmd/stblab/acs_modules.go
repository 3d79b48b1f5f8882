package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/stbagent/stbagent/cwmpclient/soap"
	"github.com/stbagent/stbagent/lab/acs"
)

// declareModule takes "install FILE", "update [FILE]" and "uninstall UUID".
func declareModule(flags *pflag.FlagSet, order *acs.Order) makeRequest {
	t := declareTransfer(flags, order)
	var operation soap.Operation
	flags.StringVar(&operation.UUID, "uuid", "", "the unit's `UUID`, for install and update")
	flags.StringVar(&operation.Version, "version", "", "the installed `VERSION`, for update and uninstall")
	return func(operands []string) (soap.Message, error) {
		var place string
		switch action, count := operands[0], len(operands); {
		case action == "install" && count == 2:
			operation.Type = soap.InstallOperation
			place = operands[1]
		case action == "update":
			operation.Type = soap.UpdateOperation
			place = cmp.Or(operands[1:]...)
		case action == "uninstall" && count == 2:
			operation.Type = soap.UninstallOperation
			operation.UUID = operands[1]
		default:
			return nil, usagef("expected install FILE, update [FILE] or uninstall UUID")
		}
		t.completeKey()
		if place != "" {
			var err error
			if operation.URL, err = t.locate(place); err != nil {
				return nil, err
			}
			operation.Username, operation.Password = t.login.Username, t.login.Password
		}
		return &soap.ChangeDUState{CommandKey: t.key, Operations: []soap.Operation{operation}}, nil
	}
}

func formatOperationResult(result soap.OperationResult) (string, map[string]string) {
	line := fmt.Sprint(result.CurrentState, " ", result.UUID, " ", result.Version, " ", result.DeploymentUnitRef)
	return line, map[string]string{"state": result.CurrentState, "uuid": result.UUID, "version": result.Version, "path": result.DeploymentUnitRef}
}
