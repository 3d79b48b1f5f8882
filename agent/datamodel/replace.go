package datamodel

// replaced lists the parameters and objects that later Parts have taken over. A nil
// one lists nothing. An object's path covers all below it.
type replaced map[string]bool

// Replace hides parameters and objects from the Parts that have been added so far,
// so that a later one can declare them.
// The code behind those Parts also stops seeing what is stored under these names.
// Like Add, Replace must be called before the model is in use, and at most once.
func (m *Model) Replace(paths ...string) {
	m.replacedParts = len(m.parts)
	for _, path := range paths {
		put((*map[string]bool)(&m.replaced), path, true)
	}
}

// has reports whether an object's child is replaced. suffix is a dot for an object.
func (r replaced) has(parent, name, suffix string) bool {
	return r != nil && r[parent+name+suffix]
}

// covers reports whether a path is replaced, or lies in an object that is.
func (r replaced) covers(object, relative string) bool {
	return r != nil && objectSet(r).covers(object+relative)
}
