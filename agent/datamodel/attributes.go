package datamodel

import (
	"cmp"
	"context"
	"iter"
)

// Notification says whether a change of value is reported.
type Notification uint8

// The levels, numbered as in TR-069 A.3.2.4.
const (
	Off Notification = iota
	// Passive changes wait for the next session.
	Passive
	// Active changes open one.
	Active
)

// Attributes are what the operator has chosen for one parameter.
type Attributes struct {
	// Notification is nil until it is chosen. It is never above Active.
	Notification *Notification `json:"notification,omitempty"`
	// Lightweight is the whole level if that is above Active, and Notification then its
	// part for sessions. A release that knows no such level acts on that part alone.
	Lightweight Notification `json:"lightweight,omitempty"`
	// OperatorOnly bars software on the box from writing.
	OperatorOnly bool `json:"operator_only,omitempty"`
}

// AttributeChange applies to every parameter that Path selects now. For those
// under Path that have gone, the field returns to its default. A nil field
// changes nothing.
type AttributeChange struct {
	Path         string
	Notification *Notification
	OperatorOnly *bool
}

// AttributesOf returns the attributes that are in force for a parameter. level is for
// sessions; see also LightweightLevel.
func (m *Model) AttributesOf(p *Param) (level Notification, operatorOnly bool) {
	chosen := m.saved.Get().Attributes[p.Path]
	switch {
	case p.Notify == NotifyAlwaysActive, p.Notify == NotifyDefaultActive && chosen.Notification == nil:
		level = Active
	case chosen.Notification != nil:
		level = *chosen.Notification
	}
	return level, chosen.OperatorOnly
}

// Watched yields the parameters whose notification the operator has turned on.
func (m *Model) Watched() iter.Seq2[string, Notification] {
	return func(yield func(string, Notification) bool) {
		for path, chosen := range m.saved.Get().Attributes {
			if level := chosen.Notification; level != nil && *level != Off && !yield(path, *level) {
				return
			}
		}
	}
}

// SetAttributes durably applies all the changes or none. Later ones win.
func (m *Model) SetAttributes(ctx context.Context, changes []AttributeChange) error {
	m.changing.Lock()
	defer m.changing.Unlock()

	m = m.forRequest(ctx)
	request := attributeRequest{changes: changes, byPath: make(map[string][]int, len(changes))}
	paths := make([]string, len(changes))
	for i, change := range changes {
		exact, refusal := m.resolveOne(ctx, change.Path)
		if refusal != nil {
			return refusal
		}
		paths[i] = exact
		request.byPath[exact] = append(request.byPath[exact], i)
	}
	if err := m.permit(Write, paths...); err != nil {
		return err
	}
	chosen, err := m.chooseAttributes(ctx, paths, request)
	if err != nil {
		return err
	}
	err = m.grow(func(saved *savedData) error {
		for path, next := range chosen {
			if next == (Attributes{}) {
				delete(saved.Attributes, path)
			} else {
				put(&saved.Attributes, path, next)
			}
		}
		return nil
	})
	if err == nil {
		m.announcePaths(AttributesSet, paths...)
	}
	return err
}

// chooseAttributes returns the attributes that a request changes, by parameter.
func (m *Model) chooseAttributes(ctx context.Context, paths []string, request attributeRequest) (map[string]Attributes, error) {
	chosen := map[string]Attributes{}
	current := m.saved.Get().Attributes
	// The walk does not meet rows that have gone, such as processes. Their
	// attributes would fill the state, and return with a row of the same number.
	for path, next := range current {
		change := request.latest(path)
		if change.Notification != nil {
			next.Notification = nil
			next.Lightweight = Off
		}
		if change.OperatorOnly != nil {
			next.OperatorOnly = false
		}
		if next != current[path] {
			chosen[path] = next
		}
	}
	var refusal error
	size := 0
	err := m.Describe(ctx, paths, func(p *Param) {
		delete(chosen, p.Path)
		next := current[p.Path]
		change := request.latest(p.Path)
		next.Lightweight = next.lightweight()
		if change.Notification != nil {
			next.setLevel(*change.Notification)
		}
		if change.OperatorOnly != nil {
			next.OperatorOnly = *change.OperatorOnly
		}
		switch level := next.Notification; {
		case level == nil:
		case next.isActive() && p.Notify == NotifyNeverActive:
			refusal = &Error{Path: p.Path, Reason: NotifyRefused, Detail: "it changes too often for active notification"}
		case p.Notify == NotifyAlwaysActive, *level == Off && next.Lightweight == Off && p.Notify != NotifyDefaultActive:
			next.Notification = nil
			next.Lightweight = Off
		}
		if next != current[p.Path] && size <= MaxStored {
			chosen[p.Path] = next
			size += attributesSize(p.Path)
		}
	})
	if refusal == nil && size > MaxStored {
		refusal = noRoom()
	}
	return chosen, cmp.Or(err, refusal)
}

// attributeRequest is the changes of one SetAttributes.
type attributeRequest struct {
	changes []AttributeChange
	// byPath has the positions of the changes to each exact path.
	byPath map[string][]int
}

// latest merges the changes to a parameter and to the objects above it.
func (r attributeRequest) latest(path string) (merged AttributeChange) {
	lastLevel, lastAccess := -1, -1
	merge := func(covering string) {
		for _, i := range r.byPath[covering] {
			if r.changes[i].Notification != nil && i > lastLevel {
				lastLevel = i
				merged.Notification = r.changes[i].Notification
			}
			if r.changes[i].OperatorOnly != nil && i > lastAccess {
				lastAccess = i
				merged.OperatorOnly = r.changes[i].OperatorOnly
			}
		}
	}
	for object := range Path(path).Segments() {
		merge(object)
	}
	merge(path)
	return merged
}

// IsWatched reports whether Watched yields path.
func (m *Model) IsWatched(path string) bool {
	level := m.saved.Get().Attributes[path].Notification
	return level != nil && *level != Off
}
