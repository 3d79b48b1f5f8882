package wire

// GetSupportedProtocol asks which versions of USP an agent speaks.
type GetSupportedProtocol struct{ ControllerVersions string }

// GetSupportedProtocolResp lists them, with commas between.
type GetSupportedProtocolResp struct{ AgentVersions string }

// GetSupportedDM asks for the description of parts of the data model.
type GetSupportedDM struct {
	Paths                                                           []string
	FirstLevelOnly                                                  bool
	ReturnCommands, ReturnEvents, ReturnParams, ReturnUniqueKeySets bool
}

// GetSupportedDMResp has a result for each path of a GetSupportedDM.
type GetSupportedDMResp struct{ Results []SupportedResult }

// SupportedResult describes the objects that one path led to, or holds an error.
type SupportedResult struct {
	RequestedPath string
	Code          Code
	Message       string
	DataModelURI  string
	Objects       []SupportedObject
}

// SupportedObject describes an object, whose path has {i} for instance numbers.
type SupportedObject struct {
	Path            string
	Access          ObjectAccess
	IsMultiInstance bool
	Commands        []SupportedCommand
	Events          []SupportedEvent
	Params          []SupportedParam
	DivergentPaths  []string
	UniqueKeySets   []UniqueKeySet
}

// SupportedParam describes a parameter.
type SupportedParam struct {
	Name        string
	Access      ParamAccess
	Type        ValueType
	ValueChange ValueChangeType
}

// SupportedCommand describes a command.
type SupportedCommand struct {
	Name                  string
	InputArgs, OutputArgs []string
	Type                  CommandType
}

// SupportedEvent describes an event.
type SupportedEvent struct {
	Name string
	Args []string
}

// UniqueKeySet names parameters that together tell a table's rows apart.
type UniqueKeySet struct{ Names []string }

// ObjectAccess says whether a controller may add and delete rows.
type ObjectAccess uint8

// The kinds of access to an object.
const (
	ObjectReadOnly ObjectAccess = iota
	ObjectAddDelete
	ObjectAddOnly
	ObjectDeleteOnly
)

// ParamAccess says whether a controller may read and write a parameter.
type ParamAccess uint8

// The kinds of access to a parameter.
const (
	ParamReadOnly ParamAccess = iota
	ParamReadWrite
	ParamWriteOnly
)

// ValueType is the data type of a parameter.
type ValueType uint8

// The data types.
const (
	ValueUnknown ValueType = iota
	ValueBase64
	ValueBoolean
	ValueDateTime
	ValueDecimal
	ValueHexBinary
	ValueInt
	ValueLong
	ValueString
	ValueUnsignedInt
	ValueUnsignedLong
)

// ValueChangeType says whether changes of a parameter are notified.
type ValueChangeType uint8

// The answers to whether changes are notified.
const (
	ValueChangeUnknown ValueChangeType = iota
	ValueChangeAllowed
	ValueChangeWillIgnore
)

// CommandType says whether a command ends before it is answered.
type CommandType uint8

// The kinds of command.
const (
	CommandUnknown CommandType = iota
	CommandSync
	CommandAsync
)

func (g *GetSupportedProtocol) fields(c *coder)     { c.string(1, &g.ControllerVersions) }
func (g *GetSupportedProtocolResp) fields(c *coder) { c.string(1, &g.AgentVersions) }

func (g *GetSupportedDM) fields(c *coder) {
	c.strings(1, &g.Paths)
	c.bool(2, &g.FirstLevelOnly)
	c.bool(3, &g.ReturnCommands)
	c.bool(4, &g.ReturnEvents)
	c.bool(5, &g.ReturnParams)
	c.bool(6, &g.ReturnUniqueKeySets)
}

func (g *GetSupportedDMResp) fields(c *coder) { list(c, 1, &g.Results, (*SupportedResult).fields) }

func (r *SupportedResult) fields(c *coder) {
	c.pathAndError(&r.RequestedPath, &r.Code, &r.Message)
	c.string(4, &r.DataModelURI)
	list(c, 5, &r.Objects, (*SupportedObject).fields)
}

func (o *SupportedObject) fields(c *coder) {
	c.string(1, &o.Path)
	enum(c, 2, &o.Access, ObjectDeleteOnly)
	c.bool(3, &o.IsMultiInstance)
	list(c, 4, &o.Commands, (*SupportedCommand).fields)
	list(c, 5, &o.Events, (*SupportedEvent).fields)
	list(c, 6, &o.Params, (*SupportedParam).fields)
	c.strings(7, &o.DivergentPaths)
	list(c, 8, &o.UniqueKeySets, (*UniqueKeySet).fields)
}

func (p *SupportedParam) fields(c *coder) {
	c.string(1, &p.Name)
	enum(c, 2, &p.Access, ParamWriteOnly)
	enum(c, 3, &p.Type, ValueUnsignedLong)
	enum(c, 4, &p.ValueChange, ValueChangeWillIgnore)
}

func (s *SupportedCommand) fields(c *coder) {
	c.string(1, &s.Name)
	c.strings(2, &s.InputArgs)
	c.strings(3, &s.OutputArgs)
	enum(c, 4, &s.Type, CommandAsync)
}

func (e *SupportedEvent) fields(c *coder) {
	c.string(1, &e.Name)
	c.strings(2, &e.Args)
}

func (k *UniqueKeySet) fields(c *coder) { c.strings(1, &k.Names) }
