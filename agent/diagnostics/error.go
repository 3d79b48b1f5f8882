package diagnostics

import (
	"errors"
	"syscall"

	"github.com/stbagent/stbagent/internal/httpclient"
)

// Status is how a test ended, in the words of TR-181.
type Status string

// The statuses.
const (
	Complete                Status = "Complete"
	ErrorCannotResolve      Status = "Error_CannotResolveHostName"
	ErrorNoRoute            Status = "Error_NoRouteToHost"
	ErrorMaxHopCount        Status = "Error_MaxHopCountExceeded"
	ErrorDNSServer          Status = "Error_DNSServerNotResolved"
	ErrorInitConnection     Status = "Error_InitConnectionFailed"
	ErrorNoResponse         Status = "Error_NoResponse"
	ErrorLogin              Status = "Error_LoginFailed"
	ErrorTransfer           Status = "Error_TransferFailed"
	ErrorNoTransferComplete Status = "Error_NoTransferComplete"
	ErrorIncorrectSize      Status = "Error_IncorrectSize"
	ErrorTimeout            Status = "Error_Timeout"
	ErrorInternal           Status = "Error_Internal"
	ErrorOther              Status = "Error_Other"
)

// Error is the failure of a test.
type Error struct {
	Status Status
	Cause  error
}

func (e *Error) Error() string { return string(e.Status) + ": " + e.Cause.Error() }

func (e *Error) Unwrap() error { return e.Cause }

// classify gives err a status, unless it has one. It knows the failures that
// several tests share.
func classify(err error, otherwise Status) *Error {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure
	}
	switch {
	case errors.Is(err, httpclient.ErrUnresolved):
		return &Error{ErrorCannotResolve, err}
	case errors.Is(err, httpclient.ErrRefused):
		return &Error{ErrorOther, err}
	case errors.Is(err, syscall.ENETUNREACH), errors.Is(err, syscall.EHOSTUNREACH):
		return &Error{ErrorNoRoute, err}
	case errors.Is(err, errNoICMP):
		return &Error{ErrorInternal, err}
	}
	return &Error{otherwise, err}
}
