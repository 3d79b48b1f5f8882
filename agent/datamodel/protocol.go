package datamodel

// Protocol is a way to manage the box. The Broadband Forum gives each one a variant
// of the data model, so some names exist for one of them alone.
type Protocol uint8

// The protocols. The zero Protocol is the box itself, which sees the names of both.
const (
	CWMP Protocol = iota + 1
	USP
)

// For returns the same tree as a protocol sees it. What is declared for the other
// protocol alone does not exist there. An Update may still name it, so a subscriber
// passes on only what it can find in its own view.
func (m Model) For(protocol Protocol) *Model {
	m.protocol = protocol
	return &m
}

// IsFor reports whether the request sees the names that only protocol has. A Part
// declares such a name only if it does.
func (o *Object) IsFor(protocol Protocol) bool {
	viewer := o.walk.model.protocol
	return viewer == 0 || viewer == protocol
}

// lacks reports whether a child object is missing from the request's view whoever
// declares it. Many Parts, and vendors too, add to CWMP's own object.
func (o *Object) lacks(name string) bool {
	return name == "ManagementServer" && o.path == RootPath && !o.IsFor(CWMP)
}
