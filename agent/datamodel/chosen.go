package datamodel

// Chosen returns what was written to one of the object's settings, for a Part
// whose other parameters depend on it.
func (o *Object) Chosen(name string) (value string, ok bool) {
	value, ok = o.walk.saved.Values[o.path+name]
	return value, ok
}
