// Package rpc answers the ACS's requests. It turns them into calls on the
// agent's services, and their errors into CWMP faults.
package rpc

import (
	"context"
	"errors"
	"unicode/utf8"

	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/power"
	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/cwmpclient/soap"
)

// Method is one RPC.
type Method struct {
	Name string
	// Unlisted keeps a method that cannot work on this box out of GetRPCMethods.
	// It still answers, with a fault that says why.
	Unlisted bool
	serve    func(context.Context, soap.Message) (soap.Message, error)
}

// Handle makes a Method from a function on its request type.
func Handle[Request, Response soap.Message](serve func(context.Context, Request) (Response, error)) Method {
	var request Request
	return Method{Name: request.Method(), serve: func(ctx context.Context, m soap.Message) (soap.Message, error) {
		return serve(ctx, m.(Request))
	}}
}

// Server is the methods that a box has.
type Server []Method

// Serve returns the response to request, or a *soap.Fault.
func (s Server) Serve(ctx context.Context, request soap.Message) soap.Message {
	if _, ok := request.(*soap.GetRPCMethods); ok {
		return s.list()
	}
	for _, method := range s {
		if method.Name != request.Method() {
			continue
		}
		response, err := method.serve(ctx, request)
		if err != nil {
			return faultFor(request, err)
		}
		return response
	}
	return soap.Faultf(soap.MethodNotSupported, "method %s is not supported", request.Method())
}

func (s Server) list() *soap.GetRPCMethodsResponse {
	names := []string{new(soap.GetRPCMethods).Method()}
	for _, method := range s {
		if !method.Unlisted {
			names = append(names, method.Name)
		}
	}
	return &soap.GetRPCMethodsResponse{MethodList: names}
}

var faultCodes = [...]soap.FaultCode{
	datamodel.UnknownPath:   soap.InvalidParameterName,
	datamodel.BadRequest:    soap.InvalidArguments,
	datamodel.WrongType:     soap.InvalidParameterType,
	datamodel.BadValue:      soap.InvalidParameterValue,
	datamodel.ReadOnly:      soap.NonWritableParameter,
	datamodel.Denied:        soap.RequestDenied,
	datamodel.Unavailable:   soap.InternalError,
	datamodel.TableFull:     soap.ResourcesExceeded,
	datamodel.NotifyRefused: soap.NotificationRejected,
	datamodel.DuplicateKey:  soap.InvalidParameterValue,
}

func faultFor(request soap.Message, err error) *soap.Fault {
	if fault, ok := errors.AsType[*soap.Fault](err); ok {
		return fault
	}
	if refusal, ok := errors.AsType[*datamodel.Error](err); ok {
		return soap.Faultf(faultCodes[refusal.Reason], "%v", err)
	}
	if rejection, ok := errors.AsType[datamodel.Rejection](err); ok {
		fault := soap.Faultf(soap.InvalidArguments, "%v", rejection[0])
		for _, offender := range rejection {
			fault.Parameters = append(fault.Parameters, soap.ParameterFault{
				Name: offender.Path, Code: faultCodes[offender.Reason], String: offender.Detail,
			})
		}
		return fault
	}
	if _, ok := errors.AsType[transfer.Error](err); ok {
		return soap.Faultf(transferFault(err), "%v", err)
	}
	if _, noHook := errors.AsType[power.NoHookError](err); noHook {
		return soap.Faultf(soap.RequestDenied, "%v", err)
	}
	if errors.Is(err, event.ErrFull) {
		// ScheduleInform has no fault 9004 (TR-069 A.4.1.2).
		return soap.Faultf(soap.RequestDenied, "%s: %v", request.Method(), err)
	}
	return soap.Faultf(soap.InternalError, "%v", err)
}

func checkKey(argument, key string) error {
	if utf8.RuneCountInString(key) > soap.MaxKey {
		return soap.Faultf(soap.InvalidArguments, "%s is longer than %d characters", argument, soap.MaxKey)
	}
	return nil
}
