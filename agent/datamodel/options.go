package datamodel

// options are what a Model adds to each request that is made through it.
type options struct {
	caller   Caller
	protocol Protocol
	note     Change
	wait     Wait
	maxParts int

	withoutDeferred, autoCreate bool

	// These two are set only in a view that serves one request. draft takes the
	// place of what is saved.
	aliases *aliases
	draft   *savedData
}

// data returns what the view takes as saved.
func (m *Model) data() *savedData {
	if m.draft != nil {
		return m.draft
	}
	return m.saved.Get()
}

// As returns the same tree as caller sees it. A parameter that caller may not
// read is left out of a subtree, and is Denied when named.
func (m Model) As(caller Caller) *Model {
	m.caller = caller
	return &m
}

// WithNote returns the same tree, on which each write also stores note in the
// same commit, as CWMP's ParameterKey needs.
func (m Model) WithNote(note Change) *Model {
	m.note = note
	return &m
}

// WithAutoCreate returns the same tree, on which Set adds a row for each alias
// that a stored table lacks (TR-069 A.3.2.1).
func (m Model) WithAutoCreate() *Model {
	m.autoCreate = true
	return &m
}

// WithWait returns the same tree, on which each request waits as told.
func (m Model) WithWait(wait Wait) *Model {
	m.wait = wait
	return &m
}

// WithoutLaterParts returns the tree without the Parts that are yet to be added.
func (m Model) WithoutLaterParts() *Model {
	m.maxParts = len(m.parts)
	return &m
}

// Wait says how long a request waits for a source that can be slow, such as a
// vendor's command. The zero Wait lasts until the source's own time-out.
type Wait struct {
	Length WaitLength
	// Late, unless it is nil, is called when a reading has arrived that a brief
	// wait gave up on. It must not block.
	Late func()
}

// WaitLength is one of the three ways to wait.
type WaitLength uint8

// The lengths.
const (
	FullWait WaitLength = iota
	// BriefWait lets a slow reading go on in the background. The request gets the
	// source's last such reading, or finds it unreadable.
	BriefWait
	// NoWait reads no slow source, and gets the last reading that a BriefWait began.
	NoWait
)
