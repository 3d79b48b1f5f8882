package wire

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
	for i := len(p) - 1; i >= 0; i-- {
		if p[i].Name == name {
			return p[i].Value, true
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

// Register and its kin belong to USP services. They are recognised so that they
// can be refused, and their content is not read.
type (
	Register       struct{}
	RegisterResp   struct{}
	Deregister     struct{}
	DeregisterResp struct{}
)

func (*Error) Type() MsgType                    { return TypeError }
func (*Get) Type() MsgType                      { return TypeGet }
func (*GetResp) Type() MsgType                  { return TypeGetResp }
func (*Notify) Type() MsgType                   { return TypeNotify }
func (*Set) Type() MsgType                      { return TypeSet }
func (*SetResp) Type() MsgType                  { return TypeSetResp }
func (*Operate) Type() MsgType                  { return TypeOperate }
func (*OperateResp) Type() MsgType              { return TypeOperateResp }
func (*Add) Type() MsgType                      { return TypeAdd }
func (*AddResp) Type() MsgType                  { return TypeAddResp }
func (*Delete) Type() MsgType                   { return TypeDelete }
func (*DeleteResp) Type() MsgType               { return TypeDeleteResp }
func (*GetSupportedDM) Type() MsgType           { return TypeGetSupportedDM }
func (*GetSupportedDMResp) Type() MsgType       { return TypeGetSupportedDMResp }
func (*GetInstances) Type() MsgType             { return TypeGetInstances }
func (*GetInstancesResp) Type() MsgType         { return TypeGetInstancesResp }
func (*NotifyResp) Type() MsgType               { return TypeNotifyResp }
func (*GetSupportedProtocol) Type() MsgType     { return TypeGetSupportedProtocol }
func (*GetSupportedProtocolResp) Type() MsgType { return TypeGetSupportedProtocolResp }
func (*Register) Type() MsgType                 { return TypeRegister }
func (*RegisterResp) Type() MsgType             { return TypeRegisterResp }
func (*Deregister) Type() MsgType               { return TypeDeregister }
func (*DeregisterResp) Type() MsgType           { return TypeDeregisterResp }

func (*Register) fields(*coder)       {}
func (*RegisterResp) fields(*coder)   {}
func (*Deregister) fields(*coder)     {}
func (*DeregisterResp) fields(*coder) {}

func (c *coder) params(field number, p *Params) { list(c, field, p, (*Param).fields) }

func (p *Param) fields(c *coder) {
	c.string(1, &p.Name)
	c.string(2, &p.Value)
}
