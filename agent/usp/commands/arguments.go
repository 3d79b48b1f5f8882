package commands

import (
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/agent/usp/operate"
)

// queued makes an asynchronous command whose work a service keeps on flash.
func queued(inputs []datamodel.Definition, run func(*operate.Order, datamodel.Arguments) error) datamodel.Command {
	return datamodel.Command{Inputs: inputs, Async: true, Queued: true, Run: operate.RunFor(run)}
}

func mandatory[T any](input datamodel.Setting[T]) datamodel.Setting[T] {
	input.Mandatory = true
	return input
}

// The inputs of the commands that transfer a file.
var (
	address           = mandatory(datamodel.TextSetting("URL", datamodel.Spec{MaxLength: 2048}, ""))
	username          = datamodel.TextSetting("Username", datamodel.Spec{MaxLength: 256}, "")
	password          = datamodel.TextSetting("Password", datamodel.Spec{MaxLength: 256}, "")
	fileSize          = datamodel.NumberSetting("FileSize", datamodel.Spec{Type: datamodel.UnsignedInt}, 0)
	targetFileName    = datamodel.TextSetting("TargetFileName", datamodel.Spec{MaxLength: 256}, "")
	checksumAlgorithm = datamodel.TextSetting("CheckSumAlgorithm", datamodel.Spec{}, "")
	checksum          = datamodel.TextSetting("CheckSum", datamodel.Spec{Type: datamodel.HexBinary}, "")
)

// transferOf describes the transfer that a command's inputs ask for.
func transferOf(order *operate.Order, fileType string, inputs datamodel.Arguments) transfer.Request {
	request := transfer.Request{
		Requester: requester, CommandKey: order.CommandKey, Reference: order.Number, FileType: fileType,
		URL: address.In(inputs), Username: username.In(inputs), Password: password.In(inputs),
		FileSize: uint32(fileSize.In(inputs)), TargetFileName: targetFileName.In(inputs),
	}
	if value := checksum.In(inputs); value != "" {
		request.Checksum = transfer.Checksum{Algorithm: checksumAlgorithm.In(inputs), Value: value}
	}
	return request
}
