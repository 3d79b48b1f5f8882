package datamodel

// Snapshot is Model.Snapshot as this walk sees it. During a Set, that includes
// the rows which the Set creates, so a reference can be checked against them.
func (o *Object) Snapshot(object string) Snapshot {
	return Snapshot{object, o.walk.saved, o.walk.hidden}
}
