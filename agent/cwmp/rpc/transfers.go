package rpc

import (
	"context"
	"slices"

	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// Transfers lists the RPCs on the transfer queue.
func Transfers(queue *transfer.Manager) []Method {
	methods := []Method{
		immediate(queue.Download), immediate(queue.ScheduleDownload), immediate(queue.Upload),
		immediate(queue.CancelTransfer), immediate(queue.GetAllQueuedTransfers),
	}
	working := queue.Methods()
	for i := range methods {
		methods[i].Unlisted = !slices.Contains(working, methods[i].Name)
	}
	return methods
}

func immediate[Request, Response soap.Message](serve func(Request) (Response, error)) Method {
	return Handle(func(_ context.Context, request Request) (Response, error) { return serve(request) })
}
