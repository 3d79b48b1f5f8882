package acs

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// Message carries a request or a response over the control socket.
type Message struct{ soap.Message }

type messageJSON struct {
	Method    string
	Arguments json.RawMessage
}

// MarshalJSON writes the method's name beside its arguments.
func (m Message) MarshalJSON() ([]byte, error) {
	arguments, err := json.Marshal(m.Message)
	if err != nil {
		return nil, err
	}
	return json.Marshal(messageJSON{m.Method(), arguments})
}

// UnmarshalJSON reads what MarshalJSON writes.
func (m *Message) UnmarshalJSON(data []byte) error {
	var named messageJSON
	if err := json.Unmarshal(data, &named); err != nil {
		return err
	}
	m.Message = soap.New(named.Method)
	return json.Unmarshal(named.Arguments, m.Message)
}

// Order is one request to one box.
type Order struct {
	// Box is a serial or an Identity's Name.
	Box     string
	Request Message `json:",omitzero"`
	// File is one that the ACS serves for a download, or writes for an upload. It takes the place of the request's URL.
	File string
	// NoWait ends the order when the box has accepted a transfer, and not when it reports the outcome.
	NoWait bool
}

// Do carries an order out in the box's next session, which it asks for if it
// can, and returns the box's response. note is told what it is waiting for.
func (s *Server) Do(ctx context.Context, order Order, note func(string)) (soap.Message, error) {
	b, _, err := s.find(order.Box)
	if err != nil {
		return nil, err
	}
	switch request := order.Request.Message.(type) {
	case nil:
		return nil, errors.New("the order has no request; restart the ACS if it is of another version than this command")
	case *soap.SetParameterValues:
		return s.set(ctx, b, request, note)
	case *soap.Download:
		return s.transfer(ctx, b, order, transferArguments{request.CommandKey, &request.URL, &request.FileSize}, note)
	case *soap.ScheduleDownload:
		return s.transfer(ctx, b, order, transferArguments{request.CommandKey, &request.URL, &request.FileSize}, note)
	case *soap.Upload:
		return s.transfer(ctx, b, order, transferArguments{request.CommandKey, &request.URL, nil}, note)
	case *soap.ChangeDUState:
		arguments, err := moduleArguments(request)
		if err != nil {
			return nil, err
		}
		return s.transfer(ctx, b, order, arguments, note)
	case *soap.CancelTransfer:
		response, err := s.perform(ctx, b, newTask(request), note)
		if err == nil {
			s.endTransfer(b, request.CommandKey, ending{err: errors.New("the transfer was cancelled")})
		}
		return response, err
	default:
		return s.perform(ctx, b, newTask(request), note)
	}
}

// set first reads the parameters for their types, since a strict box refuses a
// number that is sent as a string.
func (s *Server) set(ctx context.Context, b *box, request *soap.SetParameterValues, note func(string)) (soap.Message, error) {
	reading := new(soap.GetParameterValues)
	for _, value := range request.ParameterList {
		reading.ParameterNames = append(reading.ParameterNames, value.Name)
	}
	t := newTask(reading)
	wasRead := false
	t.then = func(response soap.Message) soap.Message {
		present, isReading := response.(*soap.GetParameterValuesResponse)
		if !isReading {
			s.rememberLogin(b, request.ParameterList)
			return nil
		}
		wasRead = true
		for n, value := range request.ParameterList {
			if i := slices.IndexFunc(present.ParameterList, func(p soap.ParameterValue) bool { return p.Name == value.Name }); i >= 0 {
				request.ParameterList[n].Type = present.ParameterList[i].Type
			}
		}
		return request
	}
	response, err := s.perform(ctx, b, t, note)
	hasAlias := slices.ContainsFunc(reading.ParameterNames, func(name string) bool { return strings.Contains(name, ".[") })
	if err == nil || ctx.Err() != nil || wasRead || !hasAlias {
		return response, err
	}
	// A row that the box is to create has nothing to read, so its values go as strings.
	blind := newTask(request)
	blind.then = t.then
	return s.perform(ctx, b, blind, note)
}
