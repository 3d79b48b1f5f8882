// Package feature is what the agent and its optional parts know of each other.
// The agent imports no feature, so a build holds only those that its main names.
package feature

import (
	"context"
	"io/fs"
	"log/slog"
	"net"
	"time"

	"github.com/stbagent/stbagent/agent/boot"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/deployment"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/agent/power"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/internal/httpclient"
	"github.com/stbagent/stbagent/jitter"
	"github.com/stbagent/stbagent/platform"
)

// Feature is an optional part of one agent. Its methods are called concurrently.
// While it has nothing to do, it holds no goroutine or timer.
type Feature interface {
	// Declare adds the feature's objects to the data model. It is a datamodel.Part.
	Declare(device *datamodel.Object)
	// Handle tells the feature of an event. ctx lasts until the agent stops.
	Handle(ctx context.Context, event Event)
	// Close ends the feature's work, within 400 ms.
	Close()
}

// ProfileClaimer is a Feature that adds to Device:1's DeviceSummary.
type ProfileClaimer interface {
	// Profiles returns names such as "IPPing:1".
	Profiles() []string
}

// VendorEventListener is a Feature that reports the events which the box's software raises.
type VendorEventListener interface {
	// VendorEvent takes a code such as "X 00AB12 CardRemoved".
	VendorEvent(code string)
}

// BootCountSection is the stored section in which MQTT status counts boots. It
// outlasts a factory reset, also in a build without that feature.
const BootCountSection = "status"

// Constructor makes a feature for one agent, and starts nothing. It returns nil
// if the configuration or the root data model gives the feature nothing to do.
type Constructor func(host *Host) (Feature, error)

// Event is something that has happened to the agent or the box.
type Event uint8

// The events. Handle must return at once, except for Standby and Reboot.
const (
	// ApplySettings comes at the start, and after each session, local write and
	// factory reset. No session is open, so what was written can take effect.
	ApplySettings Event = iota + 1
	// ClockOrNetworkChanged follows a clock step, a resume, or a change of links or addresses.
	ClockOrNetworkChanged
	// Standby and Reboot come before the box goes offline. It waits for Handle, which may take 3 s.
	Standby
	Reboot
	// Online follows a standby, or a reboot that did not happen.
	Online
	// FactoryReset says that the stored state is gone. Forget what is in memory too.
	FactoryReset
	// DeploymentEnded says that the deployment.Manager has a new report.
	DeploymentEnded
)

// Host is what the agent offers to a feature. A feature only reads it.
type Host struct {
	Model *datamodel.Model
	Root  objects.Root
	Store *state.Store
	Log   *slog.Logger

	OUI, ProductClass, Serial string
	// Version is the agent's own.
	Version string

	Box platform.Box
	// BootID is never empty. On a box that cannot tell its boots apart, each start has its own.
	BootID string
	// System is nil on a box without readings.
	System platform.System
	// Files is the box's root folder.
	Files fs.FS

	// HTTP is for the servers that the ACS chooses, and refuses addresses on the box itself.
	HTTP *httpclient.Client
	// Dial is for the servers that the configuration chooses.
	Dial     platform.DialFunc
	Resolver *net.Resolver

	// Write is for a Manager. It calls write while no session is open and nobody else writes,
	// then answer, and then puts what was written into effect. Writers and sessions take turns in the
	// order in which they came. ctx bounds only the wait, and the error says that it ended first.
	Write func(ctx context.Context, write func(context.Context), answer func()) error

	// Jitter returns the delays in force, and Seed is for drawing them.
	Jitter func() jitter.Policy
	Seed   uint64
	// Boot and Readiness choose the delay after a start. Boot is valid from the first ApplySettings.
	Boot      func() boot.Facts
	Readiness *boot.Readiness

	// Power says why the box has booted only while the feature is made.
	Power *power.Service
	// Transfers takes handlers and requesters while the feature is made. Runner runs the integrator's commands.
	Transfers *transfer.Service
	Runner    platform.Runner
	// Modules is the software_modules section, which shares its key with the firmware.
	Modules transfer.ModulesConfig
	// Deployments returns nil without that feature, and while the features are made.
	Deployments func() deployment.Manager
	// ReportReady says that a deployment.Manager has a new report.
	ReportReady func()

	// PollInterval is how often to read the values that can change without anyone saying so.
	PollInterval time.Duration
	// VendorEvents are the codes of vendor.events; see VendorEventListener.
	VendorEvents []string

	// DiagnosticsComplete tells the ACS that a test which it requested has ended.
	DiagnosticsComplete func()
	// ConnectionRequests is for a feature that carries them.
	ConnectionRequests ConnectionRequests
	// WorkEnded lets an idle agent give back the memory that the feature has used.
	WorkEnded func()
	// OnConnect, which may be nil, is told how each attempt to connect for USP went.
	OnConnect func(error)
}
