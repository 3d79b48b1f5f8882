package datamodel

import "iter"

// Requested yields the children that the request names, in no order and perhaps
// more than once. It is nil inside a requested subtree, where all are wanted.
// It spares an object with thousands of children a Wants for each.
func (o *Object) Requested() iter.Seq[string] {
	if o.whole {
		return nil
	}
	return func(yield func(string) bool) {
		for _, s := range o.selectors {
			for name := range s.children {
				if !yield(name) {
					return
				}
			}
		}
	}
}

// Rehearse runs declare without visiting anything, so that a Part can learn
// which sources a request needs and read them side by side.
func (o *Object) Rehearse(declare func()) {
	w := o.walk
	probing, wanted := w.probing, w.wanted
	w.probing = true
	declare()
	w.probing, w.wanted = probing, wanted
}
