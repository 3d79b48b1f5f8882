package datamodel

import "context"

// Visitor takes what Visit finds. Its functions may be nil, and must not keep a Param.
type Visitor struct {
	// Param also gets the parameters that cannot be read.
	Param func(*Param)
	// Object gets an object once for each Part that declares it.
	Object func(path string, kind Kind)
}

// Visit is Get for a caller that judges each path by what comes of it: what is
// unknown, or not the caller's to read, is passed over.
func (m *Model) Visit(ctx context.Context, paths []string, visitor Visitor) {
	w := &walk{values: visitor.Param != nil, param: visitor.Param}
	if visitor.Object != nil {
		w.object = func(o *Object) {
			if m.mayRead(o.path) {
				visitor.Object(o.path, o.kind)
			}
		}
	}
	m.walk(ctx, paths, w)
}

func (m *Model) mayRead(path string) bool { return m.caller.Permit(Read, path) == nil }
