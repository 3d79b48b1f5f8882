package commands

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/deployment"
	"github.com/stbagent/stbagent/agent/usp/operate"
	"github.com/stbagent/stbagent/internal/datetime"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// The inputs of the commands on software modules, beside those of a transfer.
var (
	updateAddress = datamodel.TextSetting(address.Path, address.Spec, "")
	unitUUID      = datamodel.TextSetting("UUID", datamodel.Spec{MaxLength: 36}, "")
	environment   = datamodel.TextSetting("ExecutionEnvRef", datamodel.Spec{MaxLength: 256}, "")
)

// moduleCodes has the codes that TR-181 lists for DUStateChange!. Any other cause is a 7002.
var moduleCodes = map[deployment.Cause]wire.Code{
	deployment.InvalidArguments:    wire.InvalidArguments,
	deployment.InvalidUUID:         wire.InvalidArguments,
	deployment.UnsupportedProtocol: wire.InvalidArguments,
	deployment.ServerUnreachable:   7033,
	deployment.FileCorrupted:       7035,
	deployment.DownloadIncomplete:  7035,
	deployment.SignatureRefused:    7036,
	deployment.UnknownEnvironment:  7223,
	deployment.EnvironmentMismatch: 7225,
	deployment.DuplicateUnit:       7226,
	deployment.VersionExists:       7226,
	deployment.NoRoom:              7227,
	deployment.InvalidState:        7229,
}

// moduleQueue is the operate.Queue of the commands on software modules. It is
// Host.Deployments, and an order's command key there is the number of its Request.
type moduleQueue func() deployment.Manager

func moduleKey(number uint32) string { return strconv.FormatUint(uint64(number), 10) }

func (q moduleQueue) Holds(number uint32) bool {
	return q() != nil && slices.Contains(q().CommandKeys(requester), moduleKey(number))
}

func (moduleQueue) Cancel(uint32) error {
	return errors.New("a change of software modules cannot be canceled")
}

// declareModules adds the commands to the objects that the feature declares.
func (s *Service) declareModules(device *datamodel.Object) {
	manager := s.host.Deployments()
	if manager == nil {
		return
	}
	device.Object("SoftwareModules", func(modules *datamodel.Object) {
		modules.Command("InstallDU", s.moduleCommand(deployment.Install, deployment.Unit{}, address, unitUUID, username, password, environment))
		declareDUStateChange(modules)
		modules.Table("DeploymentUnit", func(table datamodel.Table) {
			var units []deployment.Unit
			if !modules.IsSchema() {
				units = manager.Units(modules.Context())
			}
			datamodel.Each(table, units, func(table datamodel.Table, _ int, unit deployment.Unit) {
				table.Row(unit.Number, func(row *datamodel.Object) {
					row.Command("Update", s.moduleCommand(deployment.Update, unit, updateAddress, username, password))
					row.Command("Uninstall", s.moduleCommand(deployment.Uninstall, unit))
				})
			})
		})
	})
}

func (s *Service) moduleCommand(action deployment.Action, unit deployment.Unit, inputs ...datamodel.AnySetting) datamodel.Command {
	return queued(datamodel.Definitions(inputs...), func(order *operate.Order, inputs datamodel.Arguments) error {
		order.AfterAnswer(s.holdReport(order.Number))
		return s.host.Deployments().Submit(requester, moduleKey(order.Number), []deployment.Operation{{
			Action: action, UUID: cmp.Or(unit.UUID, unitUUID.In(inputs)), Version: unit.Version, Environment: environment.In(inputs),
			Source: deployment.Source{URL: address.In(inputs), Username: username.In(inputs), Password: password.In(inputs)},
		}})
	})
}

func declareDUStateChange(modules *datamodel.Object) {
	if !modules.Wants("DUStateChange!") {
		return
	}
	instant := datamodel.Spec{Type: datamodel.DateTime}
	modules.Event("DUStateChange", datamodel.Event{Arguments: []datamodel.Definition{
		{Path: "UUID"}, {Path: "DeploymentUnitRef"}, {Path: "Version"}, {Path: "CurrentState"},
		{Path: "Resolved", Spec: datamodel.Spec{Type: datamodel.Boolean}}, {Path: "ExecutionUnitRefList"},
		{Path: "StartTime", Spec: instant}, {Path: "CompleteTime", Spec: instant}, {Path: "OperationPerformed"},
		{Path: "Fault.FaultCode", Spec: datamodel.Spec{Type: datamodel.UnsignedInt}}, {Path: "Fault.FaultString"},
	}})
}

func (s *Service) reportModules() {
	manager := s.host.Deployments()
	if manager == nil {
		return
	}
	for _, report := range manager.Reports(requester) {
		number, _ := datamodel.Segment(report.CommandKey).Number()
		if s.unanswered[number] {
			continue
		}
		if request, ok := s.requests.Request(number); ok {
			var err error
			for _, result := range report.Results {
				fault := moduleFault(result.Failure)
				s.notifier.Event(duStateChange(request, result, fault))
				if fault.Code != 0 {
					err = &fault
				}
			}
			s.requests.Complete(number, nil, err)
		}
		manager.Acknowledge(report)
	}
}

// moduleFault is zero for a success.
func moduleFault(failure deployment.Error) wire.Error {
	if failure.Cause == "" {
		return wire.Error{}
	}
	return wire.Error{Code: cmp.Or(moduleCodes[failure.Cause], wire.RequestDenied), Message: failure.Reason}
}

func duStateChange(request operate.Request, result deployment.Result, fault wire.Error) *wire.Event {
	_, command := datamodel.Path(request.Command).Split()
	operation := strings.TrimSuffix(strings.TrimSuffix(command, "()"), "DU")
	state := string(result.State)
	if result.State == deployment.Uninstalled {
		state = "UnInstalled" // USP spells it so.
	}
	return &wire.Event{ObjectPath: "Device.SoftwareModules.", Name: "DUStateChange!", Params: operate.Params(datamodel.Arguments{
		"UUID": result.UUID, "DeploymentUnitRef": strings.TrimSuffix(result.Path, "."), "Version": result.Version, "CurrentState": state,
		"Resolved": strconv.FormatBool(result.State != deployment.Failed), "ExecutionUnitRefList": "", "OperationPerformed": operation,
		"StartTime": datetime.Format(result.StartTime), "CompleteTime": datetime.Format(result.CompleteTime),
		"Fault.FaultCode": strconv.Itoa(int(fault.Code)), "Fault.FaultString": fault.Message,
	})}
}
