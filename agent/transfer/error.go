package transfer

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"unicode"
)

// maxReason is the length of a fault string, in TR-069 and TR-369 alike.
const maxReason = 256

// Cause is the class of an Error.
type Cause int

// The causes that only refuse a request.
const (
	InvalidRequest Cause = iota + 1
	UnsupportedProtocol
	NotConfigured
	QueueFull
	TooLateToCancel
	NoImage
)

// The causes with which a transfer can end. Their numbers are stored in the state.
const (
	Internal           Cause = 9002
	DownloadFailed     Cause = 9010
	UploadFailed       Cause = 9011
	LoginRefused       Cause = 9012
	MulticastFailed    Cause = 9014
	ServerUnreachable  Cause = 9015
	FileNotAccessible  Cause = 9016
	DownloadIncomplete Cause = 9017
	FileCorrupted      Cause = 9018
	SignatureRefused   Cause = 9019
	WindowsMissed      Cause = 9020
)

// Error is why a request was refused or a transfer failed. The zero value stands
// for success.
type Error struct {
	Cause  Cause  `json:"code"`
	Reason string `json:"reason"`
	// ExitStatus is that of a Handler's Command which has failed.
	ExitStatus int `json:"exit_status,omitempty"`
	// NoRoom says that the file is too large for the box.
	NoRoom bool `json:"no_room,omitempty"`
	// temporary says that the same attempt may work later.
	temporary bool
}

func (e Error) Error() string { return e.Reason }

func fail(cause Cause, format string, args ...any) Error {
	return Error{Cause: cause, Reason: Reasonf(format, args...)}
}

// Reasonf keeps the reason for a failure printable and short, since it may quote a server or an installer.
func Reasonf(format string, args ...any) string {
	reason := []rune(strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, fmt.Sprintf(format, args...)))
	return string(reason[:min(len(reason), maxReason)])
}

func noRoom(format string, args ...any) Error {
	e := fail(DownloadFailed, format, args...)
	e.NoRoom = true
	return e
}

func (e Error) asTemporary() Error {
	e.temporary = true
	return e
}

// asError gives the general cause to an error that has none of its own.
func asError(err error, general Cause) Error {
	var e Error
	if err != nil && !errors.As(err, &e) {
		e = fail(general, "%v", err)
		e.NoRoom = errors.Is(err, syscall.ENOSPC)
	}
	return e
}
