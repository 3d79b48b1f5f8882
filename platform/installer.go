package platform

import (
	"context"
	"errors"
	"time"
)

// ErrInstallerInterrupted says that an installer ended without a result, as
// in a shutdown or a power cut. It may have rebooted the box on purpose.
var ErrInstallerInterrupted = errors.New("the installer was interrupted")

// Installer runs a firmware installer that outlives the agent and is never
// killed, even after firmware.install_timeout. A run is identified by the path of
// its record. All its files have names that begin with that path, and the caller
// removes them.
type Installer interface {
	// Start launches command. It refuses a record that has been used before.
	Start(command Command, record string) error

	// Wait returns nil once the installer has succeeded, and otherwise why it has
	// not, whichever process started it and in whichever boot. It returns ctx's
	// error only while the installer still runs, so with a cancelled ctx it returns
	// the current state at once.
	Wait(ctx context.Context, record string) error
}

// Supervisor is an Installer that also runs the hooks of other downloads and of software modules.
type Supervisor interface {
	Installer
	// StartHook is Start for a Hook.
	StartHook(hook Hook, record string) error
	// Output returns the last few kilobytes that a Hook with KeepOutput has printed, once Wait has returned.
	Output(record string) string
}

// Hook is one run of a command under a Supervisor.
type Hook struct {
	Command Command
	// Environment has further variables, as NAME=VALUE.
	Environment []string
	// Timeout is when the command is killed, with its children.
	Timeout    time.Duration
	KeepOutput bool
}

// ExitError is what Wait returns for a command that has ended with a status other than zero.
type ExitError struct {
	Status int
	// Text has the status, and the command's last words.
	Text string
}

func (e ExitError) Error() string { return e.Text }
