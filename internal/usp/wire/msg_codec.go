package wire

import "slices"

// The members of the oneof in a message's body.
const (
	fieldRequest number = iota + 1
	fieldResponse
	fieldError
)

// members lists the kinds in the oneof of a request or a response, from field 1 on.
func members(field number) [11]MsgType {
	if field == fieldRequest {
		return [...]MsgType{
			TypeGet, TypeGetSupportedDM, TypeGetInstances, TypeSet, TypeAdd, TypeDelete, TypeOperate, TypeNotify,
			TypeGetSupportedProtocol, TypeRegister, TypeDeregister,
		}
	}
	return [...]MsgType{
		TypeGetResp, TypeGetSupportedDMResp, TypeGetInstancesResp, TypeSetResp, TypeAddResp, TypeDeleteResp, TypeOperateResp, TypeNotifyResp,
		TypeGetSupportedProtocolResp, TypeRegisterResp, TypeDeregisterResp,
	}
}

// IsRequest reports whether a message of this kind asks for something.
func (t MsgType) IsRequest() bool {
	requests := members(fieldRequest)
	return slices.Contains(requests[:], t)
}

func (m *Msg) header(c *coder, kind *MsgType) {
	c.message(1, func(c *coder) {
		c.string(1, &m.ID)
		enum(c, 2, kind, TypeDeregisterResp)
	})
}

func (m *Msg) write(c *coder) {
	kind := m.Body.Type()
	m.header(c, &kind)
	c.message(2, func(c *coder) {
		if kind == TypeError {
			c.message(fieldError, m.Body.fields)
			return
		}
		field := fieldResponse
		if kind.IsRequest() {
			field = fieldRequest
		}
		kinds := members(field)
		c.message(field, func(c *coder) { c.message(number(slices.Index(kinds[:], kind)+1), m.Body.fields) })
	})
}

// read reports whether the message is a request, even if it is faulty. The body
// outranks the header (R-MSG.10), which decides only if the body does not.
func (m *Msg) read(c *coder) (isRequest bool) {
	var kind MsgType
	m.header(c, &kind)
	if m.ID == "" {
		c.fail(InvalidArguments, "the header lacks msg_id, its field %d", 1)
	}
	c.message(2, func(c *coder) {
		field := c.oneof(fieldRequest, fieldError)
		isRequest = field == fieldRequest || field == 0 && kind.IsRequest()
		switch field {
		case fieldError:
			m.Body = new(Error)
			c.message(field, m.Body.fields)
		case fieldRequest, fieldResponse:
			kinds := members(field)
			c.message(field, func(c *coder) {
				if member := c.oneof(1, number(len(kinds))); member != 0 {
					m.Body = newBody(kinds[member-1])
					c.message(member, m.Body.fields)
				}
			})
		}
	})
	return isRequest
}

func newBody(kind MsgType) Body {
	switch kind {
	case TypeGet:
		return new(Get)
	case TypeGetResp:
		return new(GetResp)
	case TypeNotify:
		return new(Notify)
	case TypeSet:
		return new(Set)
	case TypeSetResp:
		return new(SetResp)
	case TypeOperate:
		return new(Operate)
	case TypeOperateResp:
		return new(OperateResp)
	case TypeAdd:
		return new(Add)
	case TypeAddResp:
		return new(AddResp)
	case TypeDelete:
		return new(Delete)
	case TypeDeleteResp:
		return new(DeleteResp)
	case TypeGetSupportedDM:
		return new(GetSupportedDM)
	case TypeGetSupportedDMResp:
		return new(GetSupportedDMResp)
	case TypeGetInstances:
		return new(GetInstances)
	case TypeGetInstancesResp:
		return new(GetInstancesResp)
	case TypeNotifyResp:
		return new(NotifyResp)
	case TypeGetSupportedProtocol:
		return new(GetSupportedProtocol)
	case TypeGetSupportedProtocolResp:
		return new(GetSupportedProtocolResp)
	case TypeRegister:
		return new(Register)
	case TypeRegisterResp:
		return new(RegisterResp)
	case TypeDeregister:
		return new(Deregister)
	case TypeDeregisterResp:
		return new(DeregisterResp)
	}
	return new(Error)
}
