package acs

import (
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

// transfer sends the order's request, and waits for the TransferComplete with its command key.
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
	outcome, err := s.expectTransfer(b, key)
	if err != nil {
		return nil, err
	}
	defer s.forgetTransfer(b, key, outcome)
	response, err := s.perform(ctx, b, t, note)
	if err != nil || isFinished(response) {
		return response, err
	}
	if order.NoWait {
		note("the box has accepted the transfer " + key)
		return response, nil
	}
	note("the box has accepted the transfer " + key + "; waiting for its TransferComplete")
	return response, await(ctx, outcome)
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

func (s *Server) expectTransfer(b *box, key string) (chan error, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if b.transfers[key] != nil {
		return nil, fmt.Errorf("another command waits for a transfer with the key %q", key)
	}
	if b.transfers == nil {
		b.transfers = map[string]chan error{}
	}
	b.transfers[key] = make(chan error, 1)
	return b.transfers[key], nil
}

// forgetTransfer leaves a later order with the same key alone.
func (s *Server) forgetTransfer(b *box, key string, outcome chan error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if b.transfers[key] == outcome {
		delete(b.transfers, key)
	}
}

// endTransfer gives the outcome to the order that waits for it, if one does.
func (s *Server) endTransfer(b *box, key string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if outcome := b.transfers[key]; outcome != nil {
		outcome <- err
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
	s.endTransfer(b, message.CommandKey, err)
}
