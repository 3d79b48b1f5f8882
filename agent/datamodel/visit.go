package datamodel

import "context"

// Visitor takes what Visit finds. Its functions may be nil, and must not keep a Param.
type Visitor struct {
	// Param also gets the parameters that cannot be read.
	Param func(*Param)
	// Object gets an object once for each Part that declares it.
	Object func(path string, kind Kind)
	// Levels, unless it is zero, is how many levels of objects are visited, the requested
	// one included. A table and its rows are one level.
	Levels int
}

// Visit is Get for a caller that judges each path by what comes of it: what is
// unknown, or not the caller's to read, is passed over. whyNot says why one of the
// paths could not be served, if it could not.
func (m *Model) Visit(ctx context.Context, paths []string, visitor Visitor) (whyNot func(path string) *Error) {
	w := &walk{levels: visitor.Levels, values: visitor.Param != nil, param: visitor.Param}
	if visitor.Object != nil {
		w.object = func(o *Object) {
			if m.mayRead(o.path) {
				visitor.Object(o.path, o.kind)
			}
		}
	}
	return m.walk(ctx, paths, w).outcome
}

func (m *Model) mayRead(path string) bool { return m.caller.Permit(Read, path) == nil }
