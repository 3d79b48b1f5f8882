// Package deployment is what a protocol knows of software module management (TR-069 Appendix VI):
// its orders, results and faults. The feature softwaremodules does the work, and a build can leave that out.
package deployment

import (
	"context"
	"time"

	"github.com/stbagent/stbagent/agent/transfer"
)

// Manager carries out orders, one operation at a time. It is safe for concurrent use.
// A requester is the protocol or controller that gets an order's report, and is empty for the ACS.
type Manager interface {
	// Submit returns once the order is on flash, or refuses it with an Error.
	Submit(requester, commandKey string, operations []Operation) error
	// Reports lists the orders that have ended and are not yet acknowledged, oldest first.
	Reports(requester string) []Report
	// Acknowledge forgets a report.
	Acknowledge(Report)
	// CommandKeys lists those of the orders that are not yet acknowledged.
	CommandKeys(requester string) []string
	// Units lists the rows of DeploymentUnit.
	Units(ctx context.Context) []Unit
}

// Unit is a row of DeploymentUnit, with the names that an Operation has for it.
type Unit struct {
	Number        uint32
	UUID, Version string
}

// Action is what an Operation does. Its text is stored in the state.
type Action string

// The actions.
const (
	Install   Action = "install"
	Update    Action = "update"
	Uninstall Action = "uninstall"
)

// Operation is one change, with the arguments of TR-069 Tables 71 to 73.
type Operation struct {
	Action  Action `json:"action"`
	UUID    string `json:"uuid,omitempty"`
	Version string `json:"version,omitempty"`
	Source  Source `json:"source,omitzero"`
	// Environment is the path of a row of ExecEnv, or empty for any.
	Environment string `json:"environment,omitempty"`
}

// Source is where a deployment unit is fetched from.
type Source struct {
	URL      string `json:"url,omitempty"`
	Username string `json:"username,omitempty"`
	Password string `json:"password,omitempty"`
}

// Report has a result for each unit that each operation of an order concerned, in the order of the operations.
type Report struct {
	ID, CommandKey string
	Results        []Result
}

// State is that of a deployment unit after an operation.
type State string

// The states.
const (
	Installed   State = "Installed"
	Uninstalled State = "Uninstalled"
	// Failed says that an Install has failed, or that there is no such unit.
	Failed State = "Failed"
)

// Result is how an operation ended for one deployment unit.
type Result struct {
	// UUID is empty if the unit is unknown, and Path, its row, if it never had one.
	UUID    string `json:"uuid,omitempty"`
	Path    string `json:"path,omitempty"`
	Version string `json:"version,omitempty"`
	State   State  `json:"state"`
	Failure Error  `json:"fault,omitzero"`
	// The times are zero if the clock was not set.
	StartTime    time.Time `json:"start_time,omitzero"`
	CompleteTime time.Time `json:"complete_time,omitzero"`
}

// Cause is the class of an Error. Its text is stored in the state.
type Cause string

// The causes. TooMany only refuses an order, and Denied stands for all that has no cause of its own.
const (
	TooMany             Cause = "too_many"
	Denied              Cause = "denied"
	InvalidArguments    Cause = "invalid_arguments"
	LoginRefused        Cause = "login_refused"
	UnsupportedProtocol Cause = "unsupported_protocol"
	ServerUnreachable   Cause = "server_unreachable"
	FileNotAccessible   Cause = "file_not_accessible"
	DownloadIncomplete  Cause = "download_incomplete"
	FileCorrupted       Cause = "file_corrupted"
	SignatureRefused    Cause = "signature_refused"
	InvalidUUID         Cause = "invalid_uuid"
	UnknownEnvironment  Cause = "unknown_environment"
	DisabledEnvironment Cause = "disabled_environment"
	EnvironmentMismatch Cause = "environment_mismatch"
	DuplicateUnit       Cause = "duplicate_unit"
	NoRoom              Cause = "no_room"
	UnknownUnit         Cause = "unknown_unit"
	InvalidState        Cause = "invalid_state"
	Downgrade           Cause = "downgrade"
	VersionNeeded       Cause = "version_needed"
	VersionExists       Cause = "version_exists"
)

// Error is why an order was refused or an operation failed. The zero value stands for success.
type Error struct {
	Cause  Cause  `json:"cause"`
	Reason string `json:"reason"`
}

func (e Error) Error() string { return e.Reason }

// Errorf makes an Error whose reason fits a fault string.
func Errorf(cause Cause, format string, args ...any) Error {
	return Error{Cause: cause, Reason: transfer.Reasonf(format, args...)}
}
