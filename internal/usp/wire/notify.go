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
type Notification interface {
	notifyField() number
	fields(*coder)
}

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

// The members of the oneof in a Notify.
const (
	fieldEvent number = iota + 3
	fieldValueChange
	fieldObjectCreation
	fieldObjectDeletion
	fieldOperationComplete
	fieldOnBoardRequest
)

func (*Event) notifyField() number             { return fieldEvent }
func (*ValueChange) notifyField() number       { return fieldValueChange }
func (*ObjectCreation) notifyField() number    { return fieldObjectCreation }
func (*ObjectDeletion) notifyField() number    { return fieldObjectDeletion }
func (*OperationComplete) notifyField() number { return fieldOperationComplete }
func (*OnBoardRequest) notifyField() number    { return fieldOnBoardRequest }

func newNotification(field number) Notification {
	switch field {
	case fieldEvent:
		return new(Event)
	case fieldValueChange:
		return new(ValueChange)
	case fieldObjectCreation:
		return new(ObjectCreation)
	case fieldObjectDeletion:
		return new(ObjectDeletion)
	case fieldOperationComplete:
		return new(OperationComplete)
	case fieldOnBoardRequest:
		return new(OnBoardRequest)
	}
	return nil
}

func (n *Notify) fields(c *coder) {
	c.string(1, &n.SubscriptionID)
	c.bool(2, &n.SendResp)
	if c.reading {
		n.Notification = newNotification(c.oneof(fieldEvent, fieldOnBoardRequest))
	}
	if n.Notification != nil {
		c.message(n.Notification.notifyField(), n.Notification.fields)
	}
}

func (n *NotifyResp) fields(c *coder) { c.string(1, &n.SubscriptionID) }

func (e *Event) fields(c *coder) {
	c.string(1, &e.ObjectPath)
	c.string(2, &e.Name)
	c.params(3, &e.Params)
}

func (v *ValueChange) fields(c *coder) {
	c.string(1, &v.Path)
	c.string(2, &v.Value)
}

func (o *ObjectCreation) fields(c *coder) { (*Instance)(o).fields(c) }
func (o *ObjectDeletion) fields(c *coder) { c.string(1, &o.Path) }

func (o *OperationComplete) fields(c *coder) {
	c.string(1, &o.ObjectPath)
	c.string(2, &o.CommandName)
	c.string(3, &o.CommandKey)
	c.outcome(&o.Failure, 5, 4, func(c *coder) { c.params(1, &o.OutputArgs) })
}

func (o *OnBoardRequest) fields(c *coder) {
	c.string(1, &o.OUI)
	c.string(2, &o.ProductClass)
	c.string(3, &o.SerialNumber)
	c.string(4, &o.AgentVersions)
}
