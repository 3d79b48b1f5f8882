package platform

import (
	"context"
	"errors"
)

// Command is a program and its arguments. No shell ever reads it.
type Command []string

// ErrKilled marks a command that was ended from outside, as by a shutdown.
var ErrKilled = errors.New("killed")

// Runner runs the integrator's commands.
type Runner interface {
	// Run writes input to the command and returns its standard output. The
	// command and its children are killed when ctx ends.
	Run(ctx context.Context, command Command, input []byte) ([]byte, error)
}

// Hooks are the commands that act on the box. None has a default, so an agent
// on a workstation cannot reboot or flash it.
type Hooks struct {
	Reboot          Command `key:"reboot"`
	FactoryReset    Command `key:"factory_reset"`
	InstallFirmware Command `key:"install_firmware"`
	ConfirmFirmware Command `key:"confirm_firmware"`

	// FactoryResetDone, unless it is empty, names a file that FactoryReset makes once it
	// has erased everything. A run that is cut short before that is repeated.
	FactoryResetDone string `key:"factory_reset_done"`
}
