package wire

import (
	"cmp"

	"google.golang.org/protobuf/encoding/protowire"
)

// The lists of a decoded record may take this much memory. Real messages need less,
// since their entries hold at least a name.
const (
	baseAllowance    = 64 << 10
	allowancePerByte = 8
)

// The members of a record's oneof.
const (
	fieldNoSessionContext number = iota + 7
	fieldSessionContext
	fieldWebSocketConnect
	fieldMQTTConnect
	fieldSTOMPConnect
	fieldDisconnect
	fieldUDSConnect
)

// fieldPayload holds the message in a record without a session context.
const fieldPayload number = 2

type payloadSecurity uint8

const (
	plaintext payloadSecurity = iota
	tls12
)

// Encode returns the bytes of a record, whose bodies must not be nil. Text that
// is not UTF-8 is sent with U+FFFD in place of the bad bytes.
func Encode(r *Record) []byte {
	// A buffer that grew to a large record would take several times its size, so a first pass measures it.
	const usualMessage = 256
	c := &coder{measuring: true, data: make([]byte, 0, usualMessage)}
	r.write(c)
	c = &coder{data: make([]byte, 0, c.measured+len(c.data))}
	r.write(c)
	return c.data
}

func (r *Record) write(c *coder) {
	r.addresses(c)
	c.message(r.Body.recordField(), r.Body.fields)
}

// Decode reads a record, and the message in it. Any error is a *Fault. Fields
// that USP 1.4 does not have are passed over. The record keeps no reference to data.
func Decode(data []byte) (*Record, error) {
	c := &coder{reading: true, data: data, allowance: baseAllowance + allowancePerByte*len(data)}
	r := new(Record)
	r.addresses(c)
	problem := c.takeProblem(RecordNotParsed)

	var security payloadSecurity
	enum(c, 4, &security, tls12)
	r.Body = newRecordBody(c.oneof(fieldNoSessionContext, fieldUDSConnect))
	var payload []byte
	msg, hasMsg := r.Body.(*Msg)
	switch {
	case hasMsg:
		c.message(fieldNoSessionContext, func(c *coder) {
			c.each(fieldPayload, protowire.BytesType, func(value []byte) { payload = value })
		})
	case r.Body != nil:
		c.message(r.Body.recordField(), r.Body.fields)
	}
	problem = cmp.Or(problem, c.takeProblem(InvalidRecordValue))
	if r.ToID == "" || r.FromID == "" {
		problem = cmp.Or(problem, Errorf(InvalidRecordValue, "the record lacks to_id or from_id"))
	}

	var requestID string
	if hasMsg {
		if security != plaintext {
			problem = cmp.Or(problem, Errorf(SecureSessionNotSupported, "encrypted payloads are not supported"))
		}
		c.data = payload
		if isRequest := msg.read(c); isRequest {
			requestID = msg.ID
		}
		problem = cmp.Or(problem, c.problem)
	}
	if problem != nil {
		return nil, &Fault{Code: problem.Code, Message: problem.Message, ToID: r.ToID, FromID: r.FromID, RequestID: requestID}
	}
	return r, nil
}

// takeProblem returns the fault met so far, if any, under another code, and forgets it.
func (c *coder) takeProblem(code Code) *Error {
	problem := c.problem
	c.problem = nil
	if problem != nil {
		problem.Code = code
	}
	return problem
}

func (r *Record) addresses(c *coder) {
	c.string(1, &r.Version)
	c.string(2, &r.ToID)
	c.string(3, &r.FromID)
}

func newRecordBody(field number) RecordBody {
	switch field {
	case fieldNoSessionContext:
		return new(Msg)
	case fieldSessionContext:
		return new(SessionContext)
	case fieldWebSocketConnect:
		return new(WebSocketConnect)
	case fieldMQTTConnect:
		return new(MQTTConnect)
	case fieldSTOMPConnect:
		return new(STOMPConnect)
	case fieldDisconnect:
		return new(Disconnect)
	case fieldUDSConnect:
		return new(UDSConnect)
	}
	return nil
}

func (*Msg) recordField() number              { return fieldNoSessionContext }
func (*SessionContext) recordField() number   { return fieldSessionContext }
func (*WebSocketConnect) recordField() number { return fieldWebSocketConnect }
func (*MQTTConnect) recordField() number      { return fieldMQTTConnect }
func (*STOMPConnect) recordField() number     { return fieldSTOMPConnect }
func (*Disconnect) recordField() number       { return fieldDisconnect }
func (*UDSConnect) recordField() number       { return fieldUDSConnect }

func (m *Msg) fields(c *coder)          { c.message(fieldPayload, m.write) }
func (*SessionContext) fields(*coder)   {}
func (*WebSocketConnect) fields(*coder) {}
func (*STOMPConnect) fields(*coder)     {}
func (*UDSConnect) fields(*coder)       {}

func (m *MQTTConnect) fields(c *coder) {
	enum(c, 1, &m.Version, MQTT5)
	c.string(2, &m.SubscribedTopic)
}

func (d *Disconnect) fields(c *coder) {
	c.string(1, &d.Reason)
	fixed32(c, 2, &d.Code)
}
