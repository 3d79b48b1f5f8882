package trial

import (
	"maps"
	"slices"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// status is how the latest change stands. The ACS reads it, and it is stored.
type status string

const (
	none       status = "None"
	pending    status = "Pending"
	applied    status = "Applied"
	undone     status = "Undone"
	undoFailed status = "UndoFailed"
)

// phase says what a trial does next. Each is stored before its first effect, so
// that a start after a power cut takes it up again.
type phase string

const (
	trying  phase = "trying"
	keeping phase = "keeping"
	undoing phase = "undoing"
	// refusing is for a change of which no hook has seen anything.
	refusing phase = "refusing"
)

// record is the stored section.
type record struct {
	Trial    *trial   `json:"trial,omitempty"`
	LastSeen lastSeen `json:"last_seen,omitzero"`
	// Outcome is that of the last trial that ended.
	Outcome status `json:"outcome,omitempty"`

	UndoneCount  uint32   `json:"undone_count,omitempty"`
	UndonePaths  []string `json:"undone_paths,omitempty"`
	UndoneReason string   `json:"undone_reason,omitempty"`
}

// trial is one change, from just before it is applied until it is kept or undone.
type trial struct {
	Phase  phase                              `json:"phase"`
	Writes map[string]datamodel.DeferredWrite `json:"writes"`
	// Old has the earlier values that are known.
	Old map[string]string `json:"old,omitempty"`
	// Restarts counts the agent's starts during the phase trying.
	Restarts int `json:"restarts,omitempty"`
	// Reason says why the change is being undone.
	Reason string `json:"reason,omitempty"`
}

func (t *trial) paths() []string { return slices.Sorted(maps.Keys(t.Writes)) }

func (t *trial) hookNames() (names []string) {
	for _, write := range t.Writes {
		names = append(names, write.Hook)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// changesOf returns a hook's new values, and those of its old ones that are known.
func (t *trial) changesOf(hook string) (changes, old []datamodel.Change) {
	for _, path := range t.paths() {
		if t.Writes[path].Hook != hook {
			continue
		}
		changes = append(changes, datamodel.Change{Path: path, Value: t.Writes[path].Value})
		if value, known := t.Old[path]; known {
			old = append(old, datamodel.Change{Path: path, Value: value})
		}
	}
	return changes, old
}

// isLocal reports whether software on the box made all of the change.
func (t *trial) isLocal() bool {
	for _, write := range t.Writes {
		if !write.Local {
			return false
		}
	}
	return true
}
