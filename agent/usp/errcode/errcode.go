// Package errcode gives the data model's refusals their USP error codes.
package errcode

import (
	"errors"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/internal/usp/wire"
)

// ForReason returns the code that fits a reason where the message prescribes no other.
func ForReason(reason datamodel.Reason) wire.Code {
	switch reason {
	case datamodel.UnknownPath:
		return wire.InvalidPath
	case datamodel.BadRequest:
		return wire.InvalidArguments
	case datamodel.WrongType:
		return wire.InvalidType
	case datamodel.BadValue:
		return wire.InvalidValue
	case datamodel.ReadOnly:
		return wire.ParamNotWritable
	case datamodel.Denied:
		return wire.PermissionDenied
	case datamodel.TableFull:
		return wire.ResourcesExceeded
	case datamodel.NotifyRefused:
		return wire.RequestDenied
	case datamodel.DuplicateKey:
		return wire.DuplicateKey
	}
	return wire.InternalError
}

// Error returns err, which is not nil, as the answer to a request. A *wire.Error stays
// as it is, and an error that is not the model's is an internal one.
func Error(err error) *wire.Error {
	if answer, ok := errors.AsType[*wire.Error](err); ok {
		return answer
	}
	answer := &wire.Error{Code: wire.InternalError, Message: err.Error()}
	if refusal, ok := errors.AsType[*datamodel.Error](err); ok {
		answer.Code = ForReason(refusal.Reason)
	}
	if rejection, ok := errors.AsType[datamodel.Rejection](err); ok {
		answer.Code = wire.InvalidArguments
		for _, offender := range rejection {
			answer.ParamErrs = append(answer.ParamErrs, wire.PathError{Path: offender.Path, Code: ForReason(offender.Reason), Message: offender.Detail})
		}
	}
	return answer
}

// Failure is Error for one entry of a request.
func Failure(err error) *wire.Failure {
	answer := Error(err)
	return &wire.Failure{Code: answer.Code, Message: answer.Message}
}
