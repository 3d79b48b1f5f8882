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
