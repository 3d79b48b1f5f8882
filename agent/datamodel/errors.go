package datamodel

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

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
	DuplicateKey
)

// Error is a refusal that concerns one path.
type Error struct {
	Path   string
	Reason Reason
	Detail string
}

// Error shows no more of a path than TR-069 lets one have.
func (e *Error) Error() string { return fmt.Sprintf("%.256s: %s", e.Path, e.Detail) }

// Rejection lists every offender of a refused Set.
type Rejection []*Error

// asRequested names each offender as its request did. exact has each request's path with numbers.
func (r Rejection) asRequested(requests []Request, exact []string) Rejection {
	asked := make(map[string]string, len(exact))
	for i, path := range exact {
		asked[path] = requests[i].Path
	}
	renamed := make(Rejection, len(r))
	for i, offender := range r {
		renamed[i] = &Error{Path: cmp.Or(asked[offender.Path], offender.Path), Reason: offender.Reason, Detail: offender.Detail}
	}
	return renamed
}

// obstacles are refusals of which any one stops a whole request. It passes for the first.
type obstacles []*Error

func (o obstacles) Error() string { return o[0].Error() }
func (o obstacles) Unwrap() error { return o[0] }

// Offenders lists the paths for which a transaction was refused. It is empty for a
// failure that is no refusal, such as that of the flash.
func Offenders(err error) []*Error {
	if all, ok := errors.AsType[obstacles](err); ok {
		return all
	}
	if refusal, ok := errors.AsType[*Error](err); ok {
		return []*Error{refusal}
	}
	rejection, _ := errors.AsType[Rejection](err)
	return rejection
}

// maxNamed keeps the text short however many offenders there are.
const maxNamed = 16

func (r Rejection) Error() string {
	var lines []string
	for _, err := range r[:min(len(r), maxNamed)] {
		lines = append(lines, err.Error())
	}
	if len(r) > maxNamed {
		lines = append(lines, fmt.Sprintf("and %d more", len(r)-maxNamed))
	}
	return strings.Join(lines, "; ")
}

func unknownPath(path string) *Error {
	return &Error{Path: path, Reason: UnknownPath, Detail: "no such parameter or object"}
}

func unavailable(path string, cause error) *Error {
	return &Error{Path: path, Reason: Unavailable, Detail: cause.Error()}
}
