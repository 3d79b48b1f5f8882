package datamodel

import (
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
	// Notification is nil until it is chosen.
	Notification *Notification `json:"notification,omitempty"`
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

// AttributesOf returns the attributes that are in force for a parameter.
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

	paths := make([]string, len(changes))
	byPath := make(map[string][]int, len(changes))
	for i, change := range changes {
		paths[i] = change.Path
		if hasWildcard(change.Path) {
			return unknownPath(change.Path)
		}
		byPath[change.Path] = append(byPath[change.Path], i)
	}
	// latest merges the changes that cover a parameter.
	latest := func(path string) (level *Notification, operatorOnly *bool) {
		lastLevel, lastAccess := -1, -1
		for covering := range ancestry(path) {
			for _, i := range byPath[covering] {
				if changes[i].Notification != nil && i > lastLevel {
					lastLevel, level = i, changes[i].Notification
				}
				if changes[i].OperatorOnly != nil && i > lastAccess {
					lastAccess, operatorOnly = i, changes[i].OperatorOnly
				}
			}
		}
		return level, operatorOnly
	}
	chosen := map[string]Attributes{}
	current := m.saved.Get().Attributes
	// The walk does not meet rows that have gone, such as processes. Their
	// attributes would fill the state, and return with a row of the same number.
	for path, next := range current {
		level, operatorOnly := latest(path)
		if level != nil {
			next.Notification = nil
		}
		if next.OperatorOnly = next.OperatorOnly && operatorOnly == nil; next != current[path] {
			chosen[path] = next
		}
	}
	var refusal error
	size := 0
	err := m.Describe(ctx, paths, func(p *Param) {
		delete(chosen, p.Path)
		next := current[p.Path]
		level, operatorOnly := latest(p.Path)
		if level != nil {
			next.Notification = level
		}
		if operatorOnly != nil {
			next.OperatorOnly = *operatorOnly
		}
		switch level := next.Notification; {
		case level == nil:
		case *level == Active && p.Notify == NotifyNeverActive:
			refusal = &Error{Path: p.Path, Reason: NotifyRefused, Detail: "it changes too often for active notification"}
		case p.Notify == NotifyAlwaysActive, *level == Off && p.Notify != NotifyDefaultActive:
			next.Notification = nil
		}
		if next != current[p.Path] && size <= MaxStored {
			chosen[p.Path], size = next, size+attributesSize(p.Path)
		}
	})
	if err != nil {
		return err
	}
	if refusal != nil {
		return refusal
	}
	if size > MaxStored {
		return noRoom()
	}
	return m.grow(func(saved *savedData) error {
		for path, next := range chosen {
			if next == (Attributes{}) {
				delete(saved.Attributes, path)
			} else {
				put(&saved.Attributes, path, next)
			}
		}
		return nil
	})
}

// ancestry yields every path that selects the parameter.
func ancestry(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for end := range len(path) + 1 {
			if (end == 0 || end == len(path) || path[end-1] == '.') && !yield(path[:end]) {
				return
			}
		}
	}
}

// IsWatched reports whether Watched yields path.
func (m *Model) IsWatched(path string) bool {
	level := m.saved.Get().Attributes[path].Notification
	return level != nil && *level != Off
}
