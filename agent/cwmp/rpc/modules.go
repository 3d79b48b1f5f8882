package rpc

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/stbagent/stbagent/agent/deployment"
	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// nilUUID stands for a unit that is unknown, since the schema has no empty UUID.
const nilUUID = "00000000-0000-0000-0000-000000000000"

var actions = map[soap.OperationType]deployment.Action{
	soap.InstallOperation:   deployment.Install,
	soap.UpdateOperation:    deployment.Update,
	soap.UninstallOperation: deployment.Uninstall,
}

var moduleFaults = map[deployment.Cause]soap.FaultCode{
	deployment.TooMany:             soap.ResourcesExceeded,
	deployment.InvalidArguments:    soap.InvalidArguments,
	deployment.LoginRefused:        soap.TransferAuthentication,
	deployment.UnsupportedProtocol: soap.UnsupportedProtocol,
	deployment.ServerUnreachable:   soap.FileServerUnreachable,
	deployment.FileNotAccessible:   soap.FileNotAccessible,
	deployment.DownloadIncomplete:  soap.DownloadIncomplete,
	deployment.FileCorrupted:       soap.FileCorrupted,
	deployment.SignatureRefused:    soap.FileCorrupted, // TR-069 Table 81 does not allow 9019.
	deployment.InvalidUUID:         soap.InvalidUUID,
	deployment.UnknownEnvironment:  soap.UnknownEnvironment,
	deployment.DisabledEnvironment: soap.DisabledEnvironment,
	deployment.EnvironmentMismatch: soap.EnvironmentMismatch,
	deployment.DuplicateUnit:       soap.DuplicateUnit,
	deployment.NoRoom:              soap.SystemResourcesExceeded,
	deployment.UnknownUnit:         soap.UnknownUnit,
	deployment.InvalidState:        soap.InvalidUnitState,
	deployment.Downgrade:           soap.DowngradeNotPermitted,
	deployment.VersionNeeded:       soap.VersionNotSpecified,
	deployment.VersionExists:       soap.VersionExists,
}

func moduleFault(failure deployment.Error) soap.FaultCode {
	if failure.Cause == "" {
		return 0
	}
	return cmp.Or(moduleFaults[failure.Cause], soap.RequestDenied)
}

// Modules lists ChangeDUState (TR-069 A.4.1.10), unless manager is nil.
func Modules(manager deployment.Manager) []Method {
	if manager == nil {
		return nil
	}
	return []Method{Handle(func(_ context.Context, r *soap.ChangeDUState) (*soap.ChangeDUStateResponse, error) {
		var operations []deployment.Operation
		for _, o := range r.Operations {
			operations = append(operations, deployment.Operation{
				Action: actions[o.Type], UUID: strings.TrimSpace(o.UUID), Version: strings.TrimSpace(o.Version),
				Source:      deployment.Source{URL: strings.TrimSpace(o.URL), Username: o.Username, Password: o.Password},
				Environment: strings.TrimSpace(o.ExecutionEnvRef),
			})
		}
		err := manager.Submit("", r.CommandKey, operations)
		if refusal, ok := errors.AsType[deployment.Error](err); ok {
			err = soap.Faultf(moduleFault(refusal), "%v", refusal)
		}
		return &soap.ChangeDUStateResponse{}, err
	})}
}

// DUStateChangeComplete returns the message that reports an order (TR-069 A.4.2.3).
func DUStateChangeComplete(report deployment.Report) *soap.DUStateChangeComplete {
	message := &soap.DUStateChangeComplete{CommandKey: report.CommandKey}
	for _, result := range report.Results {
		message.Results = append(message.Results, soap.OperationResult{
			UUID: cmp.Or(result.UUID, nilUUID), DeploymentUnitRef: result.Path, Version: result.Version,
			CurrentState: string(result.State), Resolved: result.State != deployment.Failed,
			StartTime: result.StartTime, CompleteTime: result.CompleteTime,
			FaultCode: moduleFault(result.Failure), FaultString: result.Failure.Reason,
		})
	}
	return message
}
