package role

import (
	"slices"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// The names of the roles that are built in.
const (
	FullAccess = "full-access"
	ReadOnly   = "read-only"
)

// Role lets a controller read the data model, and do what it lists. The zero
// Role is the read-only one, and a nil one has full access.
type Role struct {
	// Write lists the parameters and subtrees that it may change.
	Write []string `key:"write"`
	// Operate lists the commands that it may run, or the objects that hold them.
	Operate []string `key:"operate"`
}

func (r *Role) allows(action datamodel.Action, path string) bool {
	switch {
	case r == nil || action == datamodel.Read:
		return true
	case action == datamodel.Write:
		return selects(r.Write, path)
	}
	return selects(r.Operate, path)
}

func selects(targets []string, path string) bool {
	return slices.ContainsFunc(targets, func(target string) bool { return datamodel.Path(target).Selects(path) })
}
