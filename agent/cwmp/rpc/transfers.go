package rpc

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/stbagent/stbagent/agent/autonomous"
	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/cwmpclient/soap"
)

const (
	// statusPending says that a TransferComplete will follow.
	statusPending = 1
	// defaultRetries applies where MaxRetries leaves the number to the box.
	defaultRetries = 3
)

var transferFaults = map[transfer.Cause]soap.FaultCode{
	transfer.InvalidRequest:      soap.InvalidArguments,
	transfer.UnsupportedProtocol: soap.UnsupportedProtocol,
	transfer.NotConfigured:       soap.RequestDenied,
	transfer.QueueFull:           soap.ResourcesExceeded,
	transfer.TooLateToCancel:     soap.CancelNotPermitted,
	transfer.DownloadFailed:      soap.DownloadFailure,
	transfer.UploadFailed:        soap.UploadFailure,
	transfer.LoginRefused:        soap.TransferAuthentication,
	transfer.MulticastFailed:     soap.MulticastJoinFailure,
	transfer.ServerUnreachable:   soap.FileServerUnreachable,
	transfer.FileNotAccessible:   soap.FileNotAccessible,
	transfer.DownloadIncomplete:  soap.DownloadIncomplete,
	transfer.FileCorrupted:       soap.FileCorrupted,
	transfer.SignatureRefused:    soap.FileAuthenticationFailure,
	transfer.WindowsMissed:       soap.TimeWindowsMissed,
}

func transferFault(err error) soap.FaultCode {
	failure, _ := errors.AsType[transfer.Error](err)
	return cmp.Or(transferFaults[failure.Cause], soap.InternalError)
}

// Transfers lists the RPCs on the transfer queue.
func Transfers(service *transfer.Service) []Method {
	t := transfers{service}
	return []Method{Handle(t.download), Handle(t.scheduleDownload), Handle(t.upload), Handle(t.cancel), Handle(t.list)}
}

type transfers struct{ service *transfer.Service }

func seconds(n uint32) time.Duration { return time.Duration(n) * time.Second }

// download serves TR-069 A.3.2.8.
func (t transfers) download(_ context.Context, r *soap.Download) (*soap.DownloadResponse, error) {
	return &soap.DownloadResponse{Status: statusPending}, t.service.Download(transfer.Request{
		CommandKey: r.CommandKey, FileType: r.FileType, FileSize: r.FileSize, TargetFileName: r.TargetFileName,
		URL: r.URL, Username: r.Username, Password: r.Password,
	}, seconds(r.DelaySeconds))
}

// scheduleDownload serves TR-069 A.4.1.8.
func (t transfers) scheduleDownload(_ context.Context, r *soap.ScheduleDownload) (*soap.ScheduleDownloadResponse, error) {
	windows, err := windowsOf(r.TimeWindowList)
	if err != nil {
		return nil, err
	}
	return &soap.ScheduleDownloadResponse{}, t.service.ScheduleDownload(transfer.Request{
		CommandKey: r.CommandKey, FileType: r.FileType, FileSize: r.FileSize, TargetFileName: r.TargetFileName,
		URL: r.URL, Username: r.Username, Password: r.Password,
	}, windows)
}

func windowsOf(list []soap.TimeWindow) ([]transfer.Window, error) {
	if len(list) < 1 || len(list) > 2 {
		return nil, soap.Faultf(soap.InvalidArguments, "expected one or two time windows, not %d", len(list))
	}
	var windows []transfer.Window
	for _, asked := range list {
		w := transfer.Window{Start: seconds(asked.WindowStart), End: seconds(asked.WindowEnd), Retries: asked.MaxRetries}
		switch asked.WindowMode {
		case "1 At Any Time", "2 Immediately":
		case "3 When Idle":
			w.WhenIdle = true
		default:
			return nil, soap.Faultf(soap.InvalidArguments, "WindowMode %q is not supported", asked.WindowMode)
		}
		switch {
		case w.Retries < -1:
			return nil, soap.Faultf(soap.InvalidArguments, "MaxRetries must be -1 or more")
		case w.Retries == -1:
			w.Retries = defaultRetries
		}
		windows = append(windows, w)
	}
	return windows, nil
}

// upload serves TR-069 A.4.1.5.
func (t transfers) upload(_ context.Context, r *soap.Upload) (*soap.UploadResponse, error) {
	return &soap.UploadResponse{Status: statusPending}, t.service.Upload(transfer.Request{
		CommandKey: r.CommandKey, FileType: r.FileType, URL: r.URL, Username: r.Username, Password: r.Password,
	}, seconds(r.DelaySeconds))
}

// cancel serves TR-069 A.4.1.9.
func (t transfers) cancel(_ context.Context, r *soap.CancelTransfer) (*soap.CancelTransferResponse, error) {
	err := t.service.Cancel(r.CommandKey)
	if err != nil && transferFault(err) == soap.InternalError {
		return nil, soap.Faultf(soap.ResourcesExceeded, "%v", err) // This RPC has no fault 9002.
	}
	return &soap.CancelTransferResponse{}, err
}

// list serves TR-069 A.4.1.7.
func (t transfers) list(context.Context, *soap.GetAllQueuedTransfers) (*soap.GetAllQueuedTransfersResponse, error) {
	const notStarted, inProgress, cleaningUp = 1, 2, 3
	// This RPC numbers the file types differently from Upload.
	uploadTypes := strings.NewReplacer(
		"1 Vendor Configuration", "3 Vendor Configuration", "3 Vendor Configuration", "6 Vendor Configuration",
		"2 Vendor Log", "4 Vendor Log", "4 Vendor Log", "7 Vendor Log",
	)
	response := &soap.GetAllQueuedTransfersResponse{}
	for _, queued := range t.service.List() {
		if queued.Unreported || queued.Requester != "" {
			continue
		}
		entry := soap.QueuedTransfer{
			CommandKey: queued.CommandKey, State: inProgress, IsDownload: queued.Kind != transfer.Upload,
			FileType: queued.FileType, FileSize: queued.FileSize, TargetFileName: queued.TargetFileName,
		}
		if !entry.IsDownload {
			entry.FileType = uploadTypes.Replace(queued.FileType)
		}
		switch queued.Stage {
		case transfer.Waiting:
			entry.State = notStarted
		case transfer.Done:
			entry.State = cleaningUp
		}
		response.TransferList = append(response.TransferList, entry)
	}
	return response, nil
}

// TransferEvent returns the M event that announces a completed transfer.
func TransferEvent(completion transfer.Completion) event.Event {
	code := event.MDownload
	switch completion.Kind {
	case transfer.ScheduledDownload:
		code = event.MScheduleDownload
	case transfer.Upload:
		code = event.MUpload
	}
	return event.Event{Code: code, CommandKey: completion.CommandKey}
}

// TransferComplete returns the message that reports a result (TR-069 A.3.3.2).
func TransferComplete(result transfer.Result) *soap.TransferComplete {
	message := &soap.TransferComplete{
		CommandKey: result.CommandKey, IsUpload: result.Kind == transfer.Upload,
		StartTime: result.StartTime, CompleteTime: result.CompleteTime,
	}
	if result.Err != nil {
		message.FaultCode = transferFault(result.Err)
		message.FaultString = result.Err.Error()
	}
	return message
}

// AutonomousTransferComplete returns the message that reports a transfer of the box's own (TR-069 A.3.3.3).
func AutonomousTransferComplete(t autonomous.Transfer) *soap.AutonomousTransferComplete {
	message := &soap.AutonomousTransferComplete{
		AnnounceURL: t.AnnounceURL, TransferURL: t.URL, IsDownload: !t.IsUpload, FileType: t.FileType,
		FileSize: t.FileSize, TargetFileName: t.TargetFileName, StartTime: t.StartTime, CompleteTime: t.CompleteTime,
	}
	if t.Failure.Cause != 0 {
		message.FaultCode = transferFault(t.Failure)
		message.FaultString = t.Failure.Reason
	}
	return message
}
