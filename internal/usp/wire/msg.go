package wire

import "slices"

// Msg is a request, a response or an error.
type Msg struct {
	// ID pairs a response or an error with its request.
	ID   string
	Body Body
}

// Body is a pointer to a request, such as Get, to a response, such as GetResp, or to an Error.
type Body interface {
	Type() MsgType
	fields(*coder)
}

// MsgType is the kind of a message.
type MsgType uint8

// The kinds of message, with the numbers that a header gives them.
const (
	TypeError MsgType = iota
	TypeGet
	TypeGetResp
	TypeNotify
	TypeSet
	TypeSetResp
	TypeOperate
	TypeOperateResp
	TypeAdd
	TypeAddResp
	TypeDelete
	TypeDeleteResp
	TypeGetSupportedDM
	TypeGetSupportedDMResp
	TypeGetInstances
	TypeGetInstancesResp
	TypeNotifyResp
	TypeGetSupportedProtocol
	TypeGetSupportedProtocolResp
	TypeRegister
	TypeRegisterResp
	TypeDeregister
	TypeDeregisterResp
)

// Param is an entry of one of the schema's maps: a parameter, a key or an argument.
type Param struct{ Name, Value string }

// Params is one of the schema's maps, in the order in which it travels.
type Params []Param

// Lookup returns the value of a name. As in any protocol buffer, the last entry of a name counts.
func (p Params) Lookup(name string) (value string, found bool) {
	for _, param := range slices.Backward(p) {
		if param.Name == name {
			return param.Value, true
		}
	}
	return "", false
}

// Map returns the entries without their order.
func (p Params) Map() map[string]string {
	values := make(map[string]string, len(p))
	for _, param := range p {
		values[param.Name] = param.Value
	}
	return values
}

// These belong to USP services. They are recognised so that they can be refused, and their content is not read.
type (
	// Register offers a service's part of the data model.
	Register struct{}
	// RegisterResp answers it.
	RegisterResp struct{}
	// Deregister withdraws the part.
	Deregister struct{}
	// DeregisterResp answers that.
	DeregisterResp struct{}
)

// Type implements Body.
func (*Error) Type() MsgType { return TypeError }

// Type implements Body.
func (*Get) Type() MsgType { return TypeGet }

// Type implements Body.
func (*GetResp) Type() MsgType { return TypeGetResp }

// Type implements Body.
func (*Notify) Type() MsgType { return TypeNotify }

// Type implements Body.
func (*Set) Type() MsgType { return TypeSet }

// Type implements Body.
func (*SetResp) Type() MsgType { return TypeSetResp }

// Type implements Body.
func (*Operate) Type() MsgType { return TypeOperate }

// Type implements Body.
func (*OperateResp) Type() MsgType { return TypeOperateResp }

// Type implements Body.
func (*Add) Type() MsgType { return TypeAdd }

// Type implements Body.
func (*AddResp) Type() MsgType { return TypeAddResp }

// Type implements Body.
func (*Delete) Type() MsgType { return TypeDelete }

// Type implements Body.
func (*DeleteResp) Type() MsgType { return TypeDeleteResp }

// Type implements Body.
func (*GetSupportedDM) Type() MsgType { return TypeGetSupportedDM }

// Type implements Body.
func (*GetSupportedDMResp) Type() MsgType { return TypeGetSupportedDMResp }

// Type implements Body.
func (*GetInstances) Type() MsgType { return TypeGetInstances }

// Type implements Body.
func (*GetInstancesResp) Type() MsgType { return TypeGetInstancesResp }

// Type implements Body.
func (*NotifyResp) Type() MsgType { return TypeNotifyResp }

// Type implements Body.
func (*GetSupportedProtocol) Type() MsgType { return TypeGetSupportedProtocol }

// Type implements Body.
func (*GetSupportedProtocolResp) Type() MsgType { return TypeGetSupportedProtocolResp }

// Type implements Body.
func (*Register) Type() MsgType { return TypeRegister }

// Type implements Body.
func (*RegisterResp) Type() MsgType { return TypeRegisterResp }

// Type implements Body.
func (*Deregister) Type() MsgType { return TypeDeregister }

// Type implements Body.
func (*DeregisterResp) Type() MsgType { return TypeDeregisterResp }

func (*Register) fields(*coder)       {}
func (*RegisterResp) fields(*coder)   {}
func (*Deregister) fields(*coder)     {}
func (*DeregisterResp) fields(*coder) {}

func (c *coder) params(field number, p *Params) { list(c, field, p, (*Param).fields) }

func (p *Param) fields(c *coder) {
	c.string(1, &p.Name)
	c.string(2, &p.Value)
}
