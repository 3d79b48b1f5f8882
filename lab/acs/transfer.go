package acs

import (
	"cmp"
	"context"
	"fmt"
	"net/url"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// transferArguments are those that the requests for a transfer have in common.
type transferArguments struct {
	commandKey string
	url        *string
	fileSize   *uint32 // nil for an upload
}

// ending ends an order's wait. report, if it is set, is shown in place of the box's response.
type ending struct {
	report soap.Message
	err    error
}

// transfer sends the order's request, and waits for the TransferComplete or DUStateChangeComplete with its command key.
func (s *Server) transfer(ctx context.Context, b *box, order Order, arguments transferArguments, note func(string)) (soap.Message, error) {
	t := newTask(order.Request.Message)
	if order.File != "" {
		path, err := s.files.offer(order.File, arguments.fileSize, note)
		if err != nil {
			return nil, err
		}
		t.start = func(origin url.URL) soap.Message {
			origin.Path = path
			*arguments.url = origin.String()
			return order.Request.Message
		}
	}
	key := arguments.commandKey
	ended, err := s.expectTransfer(b, key)
	if err != nil {
		return nil, err
	}
	defer s.forgetTransfer(b, key, ended)
	response, err := s.perform(ctx, b, t, note)
	if err != nil || isFinished(response) {
		return response, err
	}
	if order.NoWait {
		note("the box has accepted the transfer " + key)
		return response, nil
	}
	note("the box has accepted the transfer " + key + "; waiting for its report")
	select {
	case result := <-ended:
		return cmp.Or(result.report, response), result.err
	case <-ctx.Done():
		return response, context.Cause(ctx)
	}
}

// isFinished reports whether a response says that no TransferComplete will follow.
func isFinished(response soap.Message) bool {
	switch response := response.(type) {
	case *soap.DownloadResponse:
		return response.Status == 0
	case *soap.UploadResponse:
		return response.Status == 0
	}
	return false
}

func (s *Server) expectTransfer(b *box, key string) (chan ending, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if b.transfers[key] != nil {
		return nil, fmt.Errorf("another command waits for a transfer with the key %q", key)
	}
	if b.transfers == nil {
		b.transfers = map[string]chan ending{}
	}
	b.transfers[key] = make(chan ending, 1)
	return b.transfers[key], nil
}

// forgetTransfer leaves a later order with the same key alone.
func (s *Server) forgetTransfer(b *box, key string, ended chan ending) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if b.transfers[key] == ended {
		delete(b.transfers, key)
	}
}

// endTransfer gives the outcome to the order that waits for it, if one does.
func (s *Server) endTransfer(b *box, key string, result ending) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ended := b.transfers[key]; ended != nil {
		ended <- result
		delete(b.transfers, key)
	}
}

func (s *Server) transferEnded(b *box, message *soap.TransferComplete) {
	var err error
	if message.FaultCode == 0 {
		s.print(b.Serial, "the transfer succeeded")
	} else {
		err = fmt.Errorf("the transfer failed with fault %d: %s", message.FaultCode, message.FaultString)
		s.print(b.Serial, err.Error())
	}
	s.endTransfer(b, message.CommandKey, ending{err: err})
}

func (s *Server) autonomousTransferEnded(b *box, message *soap.AutonomousTransferComplete) {
	text := fmt.Sprintf("the box's own transfer of %q succeeded", message.FileType)
	if message.FaultCode != 0 {
		text = fmt.Sprintf("the box's own transfer of %q failed with fault %d: %s", message.FileType, message.FaultCode, message.FaultString)
	}
	s.print(b.Serial, text)
}
