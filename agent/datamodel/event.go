package datamodel

// Event is something that an object reports (TR-106 3.1). Only Schema and Resolve
// find it, so CWMP never lists it.
type Event struct {
	// Arguments are named relative to the event.
	Arguments []Definition
}

// Event declares an event. name has no exclamation mark; the event's path ends in one.
func (o *Object) Event(name string, event Event) {
	if o.walk.event != nil && o.selected(name+"!") {
		o.walk.event(o.path+name+"!", event)
	}
}
