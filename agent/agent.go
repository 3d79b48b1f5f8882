// Package agent is the run loop of one box: what is due, when to open a
// session, and what to do after it.
//
//	config := agent.DefaultConfig() // then set ACS.URL and Device
//	a, err := agent.New(ctx, &config, agent.Deps{Box: box, Store: store})
//	a.Run(ctx)
//
// An idle agent is one goroutine and one timer, so a process can hold thousands.
package agent

import (
	"context"
	cryptorand "crypto/rand"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stbagent/stbagent/agent/cwmp/connectionrequest"
	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/agent/cwmp/management"
	"github.com/stbagent/stbagent/agent/cwmp/notify"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/diagnostics"
	"github.com/stbagent/stbagent/agent/external"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/agent/objects/declared"
	"github.com/stbagent/stbagent/agent/objects/tr106"
	"github.com/stbagent/stbagent/agent/objects/tr135"
	"github.com/stbagent/stbagent/agent/objects/tr181"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/agent/telemetry"
	"github.com/stbagent/stbagent/agent/transfer"
	"github.com/stbagent/stbagent/cwmpclient"
	"github.com/stbagent/stbagent/internal/httpclient"
	"github.com/stbagent/stbagent/internal/schedule"
	"github.com/stbagent/stbagent/jitter"
	"github.com/stbagent/stbagent/platform"
)

// Agent manages one box. Its exported methods are safe for concurrent use.
type Agent struct {
	config *Config
	deps   Deps
	log    *slog.Logger
	serial string
	// identity is OUI, product class and serial in one string.
	identity string
	bootID   string
	random   *rand.Rand
	acs      *cwmpclient.Affinity

	model       *datamodel.Model
	feed        external.Feed
	server      management.Server
	vendor      *declared.Vendor
	events      *event.Queue
	reach       *connectionrequest.Service
	transfers   *transfer.Manager
	diagnostics *diagnostics.Service
	telemetry   *telemetry.Service
	fallback    *state.Section[storedFallback]
	discovered  *state.Section[storedDiscovery]

	signals atomic.Uint32
	wake    chan struct{}
	work    chan func(context.Context)

	mu   sync.Mutex
	view view

	life
	warnedUnsaved bool
}

// life is what only the run loop touches, and a factory reset starts afresh.
// Its instants are uptimes.
type life struct {
	settings management.Settings
	agenda   *schedule.Agenda
	watcher  *notify.Watcher
	polling  bool
	nextPoll time.Duration

	periodic, heartbeat           schedule.Recurrence
	missedPeriodic                int64
	heartbeatDue, heartbeatFailed bool

	lastContact time.Duration
	// failing is nil unless settings that are on trial have failed.
	failing *failingRun
	// unreachableSince is nil while the ACS answers.
	unreachableSince *time.Duration
	// rediscoveries counts the returns to DHCP's URL since a session completed.
	rediscoveries int
	// reportFailures counts the sessions that failed at a TransferComplete since one completed.
	reportFailures int

	oldACSUntil time.Duration
	// spokeNewer is set while this ACS is taken to know a version above 1.0.
	spokeNewer bool
	informSize informSize

	nextLocate             time.Duration
	routed, networkWasDown bool

	// promisesDue is when a reboot or reset stops waiting for a session to end well.
	promisesDue   time.Duration
	upgradeReboot bool
	// resetRetryAt is when a reset that the flash did not take is tried again.
	resetRetryAt time.Duration
}

// view is what the run loop shares with other goroutines.
type view struct {
	peer, address        netip.Addr
	inSession, connected bool
	problem              string
	last                 *SessionReport
	next                 schedule.Moment
	retryCount           uint32

	standby, busy bool
	standbySince  time.Duration
	lease         *lease
	watchers      []*func([]datamodel.Change)
}

// New identifies the box, waiting for a source that errs, and assembles its
// agent. Nothing is sent before Run. The agent keeps config and only reads it.
func New(ctx context.Context, config *Config, deps Deps) (*Agent, error) {
	deps = deps.withDefaults()
	serial, err := identify(ctx, config, &deps)
	if err != nil {
		return nil, err
	}
	deps.Log.Info("box identified", "serial", serial.Value, "source", serial.Source)
	a := &Agent{
		config: config, deps: deps, log: deps.Log, serial: serial.Value,
		identity:   cwmpclient.DefaultUsername(string(config.Device.OUI), config.Device.ProductClass, serial.Value),
		bootID:     bootID(deps.Box),
		model:      datamodel.New(deps.Store),
		events:     event.NewQueue(deps.Store),
		fallback:   state.SectionOf[storedFallback](deps.Store, "fallback"),
		discovered: state.SectionOf[storedDiscovery](deps.Store, "dhcp"),
		wake:       make(chan struct{}, 1),
		work:       make(chan func(context.Context)),
		view:       view{next: schedule.Moment{At: schedule.Never}},
	}
	a.random = jitter.NewSource(a.identity, deps.Seed)
	a.acs = cwmpclient.NewAffinity(deps.Dial, deps.Resolver.LookupNetIP, a.random.Uint64())
	a.server = management.Server{Config: &config.Config, Model: a.model, DefaultUsername: a.identity}
	if err := a.addServices(); err != nil {
		return nil, err
	}
	a.addModel()
	a.vendor, err = declared.Install(ctx, config.Vendor, declared.Env{
		Model: a.model, Feed: &a.feed, Runner: deps.Runner, Log: a.log, OUI: string(config.Device.OUI),
	})
	if err != nil {
		return nil, fmt.Errorf("vendor.%w", err)
	}
	for _, path := range a.model.DropInvalid(ctx) {
		a.log.Warn("a stored value is not valid, and is back at its default", "parameter", path)
	}
	return a, nil
}

// bootID makes one up only for a box that has none, since that waits for the kernel's entropy.
func bootID(box platform.Box) string {
	if id := box.BootID(); id != "" {
		return id
	}
	return cryptorand.Text()
}

func (a *Agent) addServices() (err error) {
	config, deps := a.config, &a.deps
	client := &httpclient.Client{
		Guard: httpclient.Guard{Dial: deps.Dial, Lookup: deps.Resolver.LookupNetIP, ACS: func() netip.Addr { return a.viewed().peer }},
		TLS:   deps.TLS,
	}
	a.reach = connectionrequest.New(config.Reach, connectionrequest.Deps{
		Store: deps.Store, Model: a.model, Root: config.DataModel.Root, Clock: deps.Box, Log: a.log,
		Listen: deps.Listen, ListenPacket: deps.ListenPacket, Resolve: client.Guard.Resolve,
		Random: a.random, Jitter: a.server.Jitter,
		Requested: a.sender(connectionRequested), Changed: a.sender(addressChanged),
	})
	a.transfers = transfer.New(config.Transfers, transfer.Deps{
		Store: deps.Store, Box: deps.Box, Client: client, Runner: deps.Runner, Installer: deps.Installer, Log: a.log,
		SignedClient: &httpclient.Client{Guard: client.Guard, TLS: deps.SignedDownloadTLS},
		Hooks:        config.Hooks, ProductClass: config.Device.ProductClass, Dir: config.DownloadDir, Logs: deps.Logs, Configs: deps.Configs,
		ReportReady: a.sender(eventRaised), InstallerEnded: a.rouse, Reboot: a.sender(rebootWanted),
	})
	a.diagnostics = diagnostics.New(diagnostics.Deps{
		Root: config.DataModel.Root, Guard: client.Guard, TLS: deps.TLS, Names: deps.Resolver.LookupAddr,
		Files: deps.Files, Clock: deps.Box, Log: a.log,
		Interface: func(_ context.Context, reference string) (string, bool) {
			if deps.System == nil {
				return "", false
			}
			return tr181.InterfaceName(deps.System, reference)
		},
		Completed: func() {
			a.events.Raise(event.DiagnosticsComplete)
			a.send(eventRaised)
		},
	})
	a.telemetry, err = telemetry.New(&config.Status, telemetry.Deps{
		Model: a.model, Root: config.DataModel.Root, Store: deps.Store, Box: deps.Box, Log: a.log,
		OUI: string(config.Device.OUI), ProductClass: config.Device.ProductClass, Serial: func() string { return a.serial },
		Client: client, Dial: deps.Dial, Jitter: a.server.Jitter, Seed: deps.Seed,
	})
	return err
}

func (a *Agent) addModel() {
	config, deps, root := a.config, &a.deps, a.config.DataModel.Root
	info := &management.Info{Config: &config.Config, Box: deps.Box, Serial: a.serial}
	a.model.Add(info.Declare, a.server.Declare, a.reach.Declare, a.transfers.Declare(root), a.diagnostics.Declare, a.telemetry.Declare)

	readings := tr181.Sources{System: deps.System, Clock: deps.Box, Feed: &a.feed}
	switch {
	case deps.System == nil:
	case root == objects.Device1:
		a.model.Add(tr106.New(readings, func() netip.Addr { return a.viewed().address }, tr106.Summary{
			Profiles: []string{"UDPConnReq:1", "IPPing:1", "TraceRoute:1"},
			Services: func(ctx context.Context) string { return tr135.Summary(ctx, a.model) },
		}))
	default:
		a.model.Add(tr181.New(readings))
	}
	a.model.Add(tr135.New(tr135.Sources{Config: config.STBService, OUI: string(config.Device.OUI), Media: deps.Media, Feed: &a.feed}))
	a.model.Add(deps.Parts...)
}

func (a *Agent) show(change func(*view)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change(&a.view)
}

func (a *Agent) viewed() view {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.view
}
