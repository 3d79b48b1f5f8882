package role

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/stbagent/stbagent/agent/datamodel"
)

// The names of the roles that are built in.
const (
	FullAccess = "full-access"
	ReadOnly   = "read-only"
)

// Role lets a controller read the data model, keep subscriptions of its own, and do what
// it lists. The zero Role is the read-only one, and a nil one has full access.
type Role struct {
	// Write lists the parameters and subtrees that it may change.
	Write []string `key:"write"`
	// Operate lists the commands that it may run, or the objects that hold them.
	Operate []string `key:"operate"`
}

// CheckName judges the name of a role that is not built in.
func CheckName(name string) error {
	if name == FullAccess || name == ReadOnly {
		return fmt.Errorf("%s is built in, and cannot be changed", name)
	}
	if !regexp.MustCompile(`^[\w-]{1,64}$`).MatchString(name) {
		return fmt.Errorf("%q cannot name a role; use up to 64 letters, digits, - and _", name)
	}
	return nil
}

// Validate checks the syntax of the paths.
func (r Role) Validate() error {
	var problems []error
	for _, target := range r.Write {
		if !isTarget(target) {
			problems = append(problems, fmt.Errorf("write: %q: expected a parameter or a subtree, such as Device.Time., with numbers or * for rows", target))
		}
	}
	for _, target := range r.Operate {
		name, isCommand := strings.CutSuffix(target, "()")
		if !isTarget(name) || isCommand == datamodel.Path(name).IsObject() {
			problems = append(problems, fmt.Errorf("operate: %q: expected a command or a subtree, such as Device.IP.Diagnostics. or Device.Reboot()", target))
		}
	}
	return errors.Join(problems...)
}

func isTarget(text string) bool {
	return regexp.MustCompile(`^Device\.((\*|[\w-]+)\.)*[\w-]*$`).MatchString(text)
}

// Allows reports whether a controller with this role may do action on path, if that is no other controller's.
func (r *Role) Allows(action datamodel.Action, path string) bool {
	switch {
	case r == nil || action == datamodel.Read:
		return true
	case action == datamodel.Write:
		return strings.HasPrefix(path, SubscriptionTable) || selects(r.Write, path)
	}
	// Whoever may start a command may cancel it. The command sees that the request is the caller's own.
	return selects(r.Operate, path) || len(r.Operate) > 0 && strings.HasPrefix(path, requestTable)
}

// MayWrite reports whether the role may change anything but subscriptions.
func (r *Role) MayWrite() bool { return r == nil || len(r.Write) > 0 }

// Targets lists the paths at which the answer of Allows may change, each after those that hold it.
func (r *Role) Targets() []string {
	if r == nil {
		return []string{datamodel.RootPath}
	}
	// A wildcard sorts before every number.
	targets := slices.Concat([]string{datamodel.RootPath, SubscriptionTable, requestTable}, r.Write, r.Operate)
	slices.Sort(targets)
	return slices.Compact(targets)
}

func selects(targets []string, path string) bool {
	return slices.ContainsFunc(targets, func(target string) bool { return datamodel.Path(target).Selects(path) })
}
