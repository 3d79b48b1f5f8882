package platform

import (
	"context"
	"errors"
)

// ErrInstallerInterrupted says that an installer ended without a verdict. A
// shutdown or power cut does that, so it may have rebooted the box on purpose.
var ErrInstallerInterrupted = errors.New("the installer was interrupted")

// Installer runs a firmware installer that outlives the agent and is never
// killed, even after firmware.install_timeout. A run is known by its record, a
// path; what is kept about it lies in files whose names begin so, and the caller
// removes those.
type Installer interface {
	// Start launches command. It refuses a record that has been used before.
	Start(command Command, record string) error

	// Wait returns nil once the installer has succeeded, and otherwise why it has
	// not, whichever process started it and in whichever boot. It returns ctx's
	// error only while the installer still runs, so an ended ctx makes it a query.
	Wait(ctx context.Context, record string) error
}
