package wire

// Operate runs a command.
type Operate struct {
	Command, CommandKey string
	SendResp            bool
	InputArgs           Params
}

// OperateResp has a result for each command that the path of an Operate led to.
type OperateResp struct{ Results []OperateResult }

// OperateResult is the outcome of one command. Only one of its last three
// fields is sent: Failure if it is set, else RequestPath if it is set, else OutputArgs.
type OperateResult struct {
	ExecutedCommand string
	Failure         *Failure
	// RequestPath is the Request row of an asynchronous command.
	RequestPath string
	OutputArgs  Params
}

func (o *Operate) fields(c *coder) {
	c.string(1, &o.Command)
	c.string(2, &o.CommandKey)
	c.bool(3, &o.SendResp)
	c.params(4, &o.InputArgs)
}

func (o *OperateResp) fields(c *coder) { list(c, 1, &o.Results, (*OperateResult).fields) }

func (r *OperateResult) fields(c *coder) {
	const fieldRequestPath, fieldOutputArgs, fieldCommandFailure = 2, 3, 4
	c.string(1, &r.ExecutedCommand)
	if c.reading && c.oneof(fieldRequestPath, fieldCommandFailure) == fieldRequestPath || r.Failure == nil && r.RequestPath != "" {
		c.string(fieldRequestPath, &r.RequestPath)
		return
	}
	c.outcome(&r.Failure, fieldCommandFailure, fieldOutputArgs, func(c *coder) { c.params(1, &r.OutputArgs) })
}
