package wire

import "fmt"

// Code is one of TR-369's error codes. Zero means success.
type Code uint32

// The codes for messages.
const (
	MessageFailed           Code = 7000
	MessageNotSupported     Code = 7001
	RequestDenied           Code = 7002
	InternalError           Code = 7003
	InvalidArguments        Code = 7004
	ResourcesExceeded       Code = 7005
	PermissionDenied        Code = 7006
	InvalidConfiguration    Code = 7007
	InvalidPathSyntax       Code = 7008
	ParamActionFailed       Code = 7009
	UnsupportedParam        Code = 7010
	InvalidType             Code = 7011
	InvalidValue            Code = 7012
	ParamNotWritable        Code = 7013
	ValueConflict           Code = 7014
	OperationError          Code = 7015
	ObjectDoesNotExist      Code = 7016
	ObjectNotCreated        Code = 7017
	NotATable               Code = 7018
	ObjectNotCreatable      Code = 7019
	ObjectNotUpdated        Code = 7020
	RequiredParamFailed     Code = 7021
	CommandFailure          Code = 7022
	CommandCanceled         Code = 7023
	DeleteFailure           Code = 7024
	DuplicateKey            Code = 7025
	InvalidPath             Code = 7026
	InvalidCommandArguments Code = 7027
)

// The codes for records.
const (
	RecordNotParsed           Code = 7100
	SecureSessionNotSupported Code = 7102
	InvalidRecordValue        Code = 7104
	SessionContextNotAllowed  Code = 7106
)

// Error is the message that answers a request that failed as a whole.
type Error struct {
	Code      Code
	Message   string
	ParamErrs []PathError
}

// Errorf returns an Error with a formatted message.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return fmt.Sprintf("%s (error %d)", e.Message, e.Code) }

// PathError is the failure of one parameter or object. In the response to a Set
// or an Add, its path is relative to the object.
type PathError struct {
	Path    string
	Code    Code
	Message string
}

// Failure says why one entry of a request, or a command, failed.
type Failure struct {
	Code    Code
	Message string
}

// Err returns the failure as an error.
func (f *Failure) Err() *Error { return &Error{Code: f.Code, Message: f.Message} }

// Fault is the error for a record that cannot be acted on. It holds what could
// be read, since that decides whether the sender gets an Error (R-MTP.5).
type Fault struct {
	// Code is RecordNotParsed if the bytes are no record at all.
	Code    Code
	Message string
	// ToID and FromID are empty if they could not be read.
	ToID, FromID string
	// RequestID is the ID of the request that the record holds. If it is empty, the record must go unanswered.
	RequestID string
}

func (f *Fault) Error() string { return f.Message }

func (e *Error) fields(c *coder) {
	fixed32(c, 1, &e.Code)
	c.string(2, &e.Message)
	list(c, 3, &e.ParamErrs, (*PathError).fields)
}

func (e *PathError) fields(c *coder) { c.pathAndError(&e.Path, &e.Code, &e.Message) }

// pathAndError handles the three fields with which many results begin.
func (c *coder) pathAndError(path *string, code *Code, message *string) {
	c.string(1, path)
	fixed32(c, 2, code)
	c.string(3, message)
}

func (f *Failure) fields(c *coder) {
	fixed32(c, 1, &f.Code)
	c.string(2, &f.Message)
}

// outcome handles a oneof of a failure and a success, which are neighbouring fields.
func (c *coder) outcome(failure **Failure, failureField, successField number, success func(*coder)) {
	if c.failed(failure, failureField, successField) {
		c.message(failureField, (*failure).fields)
	} else {
		c.message(successField, success)
	}
}

// failed reports which member such a oneof has. When it reads a failure, it makes an empty one to fill.
func (c *coder) failed(failure **Failure, failureField, successField number) bool {
	if c.reading && c.oneof(min(failureField, successField), max(failureField, successField)) == failureField {
		*failure = new(Failure)
	}
	return *failure != nil
}
