package external

// Below reports whether anything is published below an object, and in which of its rows.
func (v *Values) Below(object string) (rows []uint32, exists bool) { return v.below(object) }
