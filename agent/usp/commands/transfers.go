package commands

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/agent/usp/operate"
	"github.com/stbagent/stbagent/internal/datetime"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// transferQueue is the operate.Queue of the commands that transfer a file.
type transferQueue struct{ service *transfer.Service }

func (q transferQueue) Holds(number uint32) bool {
	return slices.ContainsFunc(q.service.List(), func(queued transfer.Status) bool {
		return queued.Requester == requester && queued.Reference == number
	})
}

func (q transferQueue) Cancel(number uint32) error { return q.service.CancelFor(requester, number) }

// transferCommand makes a command of a function that queues a transfer, which begins after the answer.
func (s *Service) transferCommand(inputs []datamodel.Definition, enqueue func(*operate.Order, datamodel.Arguments) error) datamodel.Command {
	return queued(inputs, func(order *operate.Order, inputs datamodel.Arguments) error {
		order.AfterAnswer(s.host.Transfers.Hold().Release)
		return withCode(enqueue(order, inputs))
	})
}

// withCode gives a transfer.Error its USP code, and leaves any other error as it is.
func withCode(err error) error {
	failure, ok := errors.AsType[transfer.Error](err)
	if !ok {
		return err
	}
	code := wire.CommandFailure
	switch failure.Cause {
	case transfer.InvalidRequest, transfer.UnsupportedProtocol:
		code = wire.InvalidCommandArguments
	case transfer.QueueFull:
		code = wire.ResourcesExceeded
	}
	return &wire.Error{Code: code, Message: failure.Reason}
}

// declareFiles adds the commands to the rows that the transfer service declares.
func (s *Service) declareFiles(info *datamodel.Object) {
	logs, configs := s.host.Transfers.Sources()
	info.Table("VendorLogFile", func(table datamodel.Table) {
		datamodel.Each(table, logs, func(table datamodel.Table, i int, _ transfer.Source) {
			table.Row(uint32(i+1), func(row *datamodel.Object) { row.Command("Upload", s.upload(transfer.LogFile+strconv.Itoa(i+1))) })
		})
	})
	info.Table("VendorConfigFile", func(table datamodel.Table) {
		datamodel.Each(table, configs, func(table datamodel.Table, i int, source transfer.Source) {
			table.Row(uint32(i+1), func(row *datamodel.Object) {
				row.Command("Backup", s.upload(transfer.ConfigFile+strconv.Itoa(i+1)))
				row.Command("Restore", s.restore(source, configs))
			})
		})
	})
}

func (s *Service) upload(fileType string) datamodel.Command {
	return s.transferCommand(datamodel.Definitions(address, username, password), func(order *operate.Order, inputs datamodel.Arguments) error {
		return s.host.Transfers.Upload(transferOf(order, fileType, inputs), 0)
	})
}

// restore is for the agent's backup alone, unless the box has given configuration files to a hook.
func (s *Service) restore(source transfer.Source, all []transfer.Source) datamodel.Command {
	inputs := datamodel.Definitions(address, username, password, fileSize, targetFileName, checksumAlgorithm, checksum)
	return s.transferCommand(inputs, func(order *operate.Order, inputs datamodel.Arguments) error {
		if !source.Restorable && slices.ContainsFunc(all, func(other transfer.Source) bool { return other.Restorable }) {
			return errors.New("only the row with UseForBackupRestore can be restored")
		}
		return s.host.Transfers.Download(transferOf(order, transfer.VendorConfigFile, inputs), 0)
	})
}

func declareTransferComplete(agent *datamodel.Object) {
	if !agent.Wants("TransferComplete!") {
		return
	}
	instant := datamodel.Spec{Type: datamodel.DateTime}
	agent.Event("TransferComplete", datamodel.Event{Arguments: []datamodel.Definition{
		{Path: "Command"}, {Path: "CommandKey"}, {Path: "Requestor"}, {Path: "TransferType"}, {Path: "Affected"}, {Path: "TransferURL"},
		{Path: "StartTime", Spec: instant}, {Path: "CompleteTime", Spec: instant},
		{Path: "FaultCode", Spec: datamodel.Spec{Type: datamodel.UnsignedInt}}, {Path: "FaultString"},
	}})
}

// reportTransfer does nothing for a result that was reported just before the agent stopped.
func (s *Service) reportTransfer(result transfer.Result) {
	request, ok := s.requests.Request(result.Reference)
	if !ok {
		return
	}
	affected, _ := datamodel.Path(request.Command).Split()
	if result.Reached != "" {
		affected = s.images.noteResult(result)
	}
	err := withCode(result.Err)
	if !strings.HasSuffix(request.Command, ".Activate()") {
		s.notifier.Event(transferComplete(request, affected, result, err))
	}
	s.requests.Complete(result.Reference, nil, err)
}

func transferComplete(request operate.Request, affected string, result transfer.Result, err error) *wire.Event {
	direction := "Download"
	if result.Kind == transfer.Upload {
		direction = "Upload"
	}
	var fault wire.Error
	if failure, ok := errors.AsType[*wire.Error](err); ok {
		fault = *failure
	}
	return &wire.Event{ObjectPath: "Device.LocalAgent.", Name: "TransferComplete!", Params: operate.Params(datamodel.Arguments{
		"Command": request.Command, "CommandKey": request.CommandKey, "Requestor": request.Originator,
		"TransferType": direction, "Affected": affected, "TransferURL": result.Address,
		"StartTime": datetime.Format(result.StartTime), "CompleteTime": datetime.Format(result.CompleteTime),
		"FaultCode": strconv.Itoa(int(fault.Code)), "FaultString": fault.Message,
	})}
}
