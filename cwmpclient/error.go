package cwmpclient

import (
	"errors"
	"fmt"
	"net"
	"time"
)

// Kind classifies the cause of a failed session.
type Kind uint8

// The causes of failure.
const (
	KindConnect    Kind = iota + 1 // no connection, or it broke
	KindTLS                        // the handshake failed
	KindTimeout                    // the ACS was too slow
	KindAuth                       // the credentials were refused or could not be sent
	KindOverloaded                 // HTTP 503 or 429
	KindHTTP                       // any other bad status, redirect or HTTP syntax
	KindProtocol                   // broken XML, or a message out of turn
	KindFault                      // a fault that ends the session; errors.As finds the *soap.Fault
	KindLimit                      // the ACS went past a limit on size or length
	KindLocal                      // the URL is unusable, or Handler.Inform failed
	KindCancelled                  // the context ended
)

func (k Kind) String() string {
	names := [...]string{"unknown", "connect", "tls", "timeout", "auth", "overloaded", "http", "protocol", "fault", "limit", "local", "cancelled"}
	if int(k) >= len(names) {
		k = 0
	}
	return names[k]
}

// Error is why a session failed. What it quotes of the ACS is free of secrets.
type Error struct {
	Kind   Kind
	Status int // of the HTTP response that was the cause, or 0
	Err    error

	retryAfter     time.Duration
	suggestsOldACS bool
}

// Error is clipped, since the text may quote the ACS.
func (e *Error) Error() string { return fmt.Sprintf("%.600s", e.Err) }

func (e *Error) Unwrap() error { return e.Err }

func failure(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Err: fmt.Errorf(format, args...)}
}

// ioFailure is of the given kind unless err is a time-out or an exceeded limit.
func ioFailure(kind Kind, doing string, err error) *Error {
	if netErr, ok := errors.AsType[net.Error](err); ok && netErr.Timeout() {
		kind = KindTimeout
	} else if _, ok := errors.AsType[tooLarge](err); ok {
		kind = KindLimit
	}
	return failure(kind, "%s: %w", doing, err)
}

type sessionTooLong time.Duration

func (limit sessionTooLong) Error() string {
	return fmt.Sprintf("the session passed its limit of %v", time.Duration(limit))
}

func interrupted(cause error) *Error {
	if _, ok := errors.AsType[sessionTooLong](cause); ok {
		return &Error{Kind: KindLimit, Err: cause}
	}
	return failure(KindCancelled, "session interrupted: %w", cause)
}
