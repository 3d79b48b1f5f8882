package datamodel

import "iter"

// The levels that add a lightweight notification (TR-069 A.3.2.4).
const (
	PassiveLightweight Notification = iota + Active + 1
	PassiveAndPassiveLightweight
	ActiveLightweight
	PassiveAndActiveLightweight
)

// IsActiveLightweight reports whether a change is sent at once in a lightweight notification.
func (n Notification) IsActiveLightweight() bool {
	return n == ActiveLightweight || n == PassiveAndActiveLightweight
}

// inSessions is the part of a level that concerns sessions.
func (n Notification) inSessions() Notification {
	switch n {
	case PassiveLightweight, ActiveLightweight:
		return Off
	case PassiveAndPassiveLightweight, PassiveAndActiveLightweight:
		return Passive
	}
	return n
}

// setLevel chooses any level.
func (a *Attributes) setLevel(level Notification) {
	a.Notification = new(level.inSessions())
	a.Lightweight = Off
	if level > Active {
		a.Lightweight = level
	}
}

// lightweight is the level from 3 to 6, or else Off. A release without those levels
// changes Notification alone, so Lightweight counts only while the two agree.
func (a Attributes) lightweight() Notification {
	if a.Lightweight > Active && a.Lightweight <= PassiveAndActiveLightweight && a.Notification != nil && *a.Notification == a.Lightweight.inSessions() {
		return a.Lightweight
	}
	return Off
}

// isActive reports whether a change is reported at once, in either way.
func (a Attributes) isActive() bool {
	return a.Notification != nil && *a.Notification == Active || a.lightweight().IsActiveLightweight()
}

// LightweightLevel is a parameter's level if that is from 3 to 6, and otherwise Off.
func (m *Model) LightweightLevel(path string) Notification {
	return m.saved.Get().Attributes[path].lightweight()
}

// LightweightLevels yields the parameters whose LightweightLevel is not Off.
func (m *Model) LightweightLevels() iter.Seq2[string, Notification] {
	return func(yield func(string, Notification) bool) {
		for path, chosen := range m.saved.Get().Attributes {
			if level := chosen.lightweight(); level != Off && !yield(path, level) {
				return
			}
		}
	}
}
