package wire

// Notify tells a controller of something that it has subscribed to.
type Notify struct {
	SubscriptionID string
	SendResp       bool
	Notification   Notification
}

// NotifyResp acknowledges a Notify.
type NotifyResp struct{ SubscriptionID string }

// Notification is a pointer to Event, ValueChange, ObjectCreation,
// ObjectDeletion, OperationComplete or OnBoardRequest.
type Notification interface{ notifyField() int }

// Event reports an event of an object, such as Boot! of Device.
type Event struct {
	ObjectPath, Name string
	Params           Params
}

// ValueChange reports a parameter's new value.
type ValueChange struct{ Path, Value string }

// ObjectCreation reports a new row.
type ObjectCreation struct {
	Path       string
	UniqueKeys Params
}

// ObjectDeletion reports that a row has gone.
type ObjectDeletion struct{ Path string }

// OperationComplete reports the end of an asynchronous command.
type OperationComplete struct {
	ObjectPath, CommandName, CommandKey string
	// Failure is nil on success. OutputArgs is sent only then.
	Failure    *Failure
	OutputArgs Params
}

// OnBoardRequest asks a controller to take a box on.
type OnBoardRequest struct{ OUI, ProductClass, SerialNumber, AgentVersions string }

func (*Event) notifyField() int             { return 3 }
func (*ValueChange) notifyField() int       { return 4 }
func (*ObjectCreation) notifyField() int    { return 5 }
func (*ObjectDeletion) notifyField() int    { return 6 }
func (*OperationComplete) notifyField() int { return 7 }
func (*OnBoardRequest) notifyField() int    { return 8 }
