package control

import (
	"fmt"
	"os/user"
	"strconv"
	"time"
)

// Config is the section "control".
type Config struct {
	// Group, a name or a number, may use the socket besides its owner.
	Group string `key:"group"`
	// WaitForReady is the longest that the boot delay waits for the request "ready".
	WaitForReady time.Duration `key:"wait_for_ready" max:"1h"`
}

// Validate checks that the group exists.
func (c Config) Validate() error {
	_, err := c.groupID()
	return err
}

// groupID is -1 if no group is set.
func (c Config) groupID() (int, error) {
	if c.Group == "" {
		return -1, nil
	}
	if id, err := strconv.ParseUint(c.Group, 10, 31); err == nil {
		return int(id), nil
	}
	group, err := user.LookupGroup(c.Group)
	if err != nil {
		return 0, fmt.Errorf("group: expected a number or a name from /etc/group: %w", err)
	}
	return strconv.Atoi(group.Gid)
}
