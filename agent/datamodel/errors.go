package datamodel

import "strings"

// Reason says why a request on the model was refused.
type Reason uint8

// The reasons. Each protocol maps them to its own fault codes.
const (
	UnknownPath Reason = iota + 1
	BadRequest
	WrongType
	BadValue
	ReadOnly
	Denied
	Unavailable
	TableFull
	NotifyRefused
)

// Error is a refusal that concerns one path.
type Error struct {
	Path   string
	Reason Reason
	Detail string
}

func (e *Error) Error() string { return e.Path + ": " + e.Detail }

// Rejection lists every offender of a refused Set.
type Rejection []*Error

func (r Rejection) Error() string {
	lines := make([]string, len(r))
	for i, err := range r {
		lines[i] = err.Error()
	}
	return strings.Join(lines, "; ")
}

func unknownPath(path string) *Error {
	return &Error{Path: path, Reason: UnknownPath, Detail: "no such parameter or object"}
}

func unavailable(path string, cause error) *Error {
	return &Error{Path: path, Reason: Unavailable, Detail: cause.Error()}
}
