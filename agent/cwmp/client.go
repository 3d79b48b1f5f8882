// Package cwmp is the box's side of TR-069: when a session opens, what its Inform
// carries, and how the ACS's requests become calls on the agent's services.
package cwmp

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/stbagent/stbagent/agent/autonomous"
	"github.com/stbagent/stbagent/agent/boot"
	"github.com/stbagent/stbagent/agent/cwmp/connectionrequest"
	"github.com/stbagent/stbagent/agent/cwmp/event"
	"github.com/stbagent/stbagent/agent/cwmp/internal/lightnotify"
	"github.com/stbagent/stbagent/agent/cwmp/management"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/deployment"
	"github.com/stbagent/stbagent/agent/power"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/agent/transfer"
	networktrial "github.com/stbagent/stbagent/agent/trial"
	"github.com/stbagent/stbagent/cwmpclient"
	"github.com/stbagent/stbagent/internal/proxy"
	"github.com/stbagent/stbagent/internal/schedule"
	"github.com/stbagent/stbagent/jitter"
	"github.com/stbagent/stbagent/platform"
)

// Deps is what a Client works with. Trace, OnSession and OnIdle may be nil.
type Deps struct {
	Config             *management.Config
	ConnectionRequests connectionrequest.Config
	// PollInterval applies only while the ACS has turned on active notification.
	PollInterval time.Duration
	// InformParameters go in every Inform that has room for them.
	InformParameters []string
	// EventParameters lists those that go in an Inform with the event.
	EventParameters func(event.Code) []string
	// Readiness puts off the boot delay until the box's software is up.
	Readiness *boot.Readiness

	Serial, BootID string
	// Seed is mixed with the box's identity to draw its delays.
	Seed uint64
	Box  platform.Box
	Log  *slog.Logger

	Store *state.Store
	Model *datamodel.Model
	// WriteLock is held by the loop whenever it is awake, and so for each whole session.
	WriteLock  *semaphore.Weighted
	Transfers  *transfer.Service
	Autonomous *autonomous.Service
	Power      *power.Service
	Trials     *networktrial.Service

	Dial         platform.DialFunc
	Listen       platform.ListenFunc
	ListenPacket func(ctx context.Context, network, address string) (net.PacketConn, error)
	Lookup       platform.LookupFunc
	// Proxy is nil if sessions go straight to the ACS.
	Proxy *proxy.Proxy
	// ResolveGuarded finds a server that the ACS has chosen.
	ResolveGuarded platform.LookupFunc
	TLS            func(host string) *tls.Config
	Trace          func(direction, text string)

	// OnSession is called after each session, and OnIdle before the loop sleeps.
	OnSession func(SessionReport)
	OnIdle    func()
	// OnReconfigure is called when settings may have changed, and no session is open.
	OnReconfigure func()
	// HasControllers reports whether USP controllers manage the box too.
	HasControllers func() bool
	// ControllerMayWrite reports whether one of them may change a parameter.
	ControllerMayWrite func(path string) bool
}

// Client is the CWMP endpoint of one box. Its exported methods are safe for
// concurrent use, but the caller of Start, Reconfigure and Close holds WriteLock.
type Client struct {
	deps   Deps
	config *management.Config
	log    *slog.Logger
	// identity is OUI, product class and serial in one string.
	identity string
	random   *rand.Rand
	acs      *cwmpclient.Affinity

	model     *datamodel.Model
	server    management.Server
	events    *event.Queue
	requests  *connectionrequest.Service
	transfers *transfer.Service
	modules   deployment.Manager // It is nil in a build without that feature.
	fallback  *fallback
	discovery *discovery
	gateway   *gateway

	lightweightSender *lightnotify.Sender

	signals atomic.Uint32
	wake    chan struct{}

	mu     sync.Mutex
	shared snapshot

	// WriteLock guards these.
	loopState
	saveErrorLogged bool
}

// snapshot is what the loop shares with other goroutines.
type snapshot struct {
	// peer is the address that sessions connect to: acs, or the proxy's. address is
	// the box's own on the route to it.
	peer, acs, address   netip.Addr
	inSession, connected bool
	problem              string
	last                 *SessionReport
	next                 schedule.Moment
	retryCount           uint32
	// pulsed is what notePulses has for markPulses.
	pulsed []string
}

// New returns a Client that does nothing until Start.
func New(deps Deps) *Client {
	device := &deps.Config.Device
	c := &Client{
		deps: deps, config: deps.Config, log: deps.Log, model: deps.Model, transfers: deps.Transfers,
		identity: cwmpclient.DefaultUsername(string(device.OUI), device.ProductClass, deps.Serial),
		events:   event.NewQueue(deps.Store),
		wake:     make(chan struct{}, 1),
		shared:   snapshot{next: schedule.Moment{At: schedule.Never}},
	}
	c.random = jitter.NewSource(c.identity, deps.Seed)
	c.acs = cwmpclient.NewAffinity(deps.Dial, deps.Lookup, c.random.Uint64())
	c.server = management.Server{
		Config: deps.Config, Model: deps.Model, DefaultUsername: c.identity,
		HasControllers: deps.HasControllers, ControllerMayWrite: deps.ControllerMayWrite,
	}
	c.fallback = &fallback{
		server: c.server, events: c.events, clock: deps.Box, logSaveError: c.logSaveError,
		saved: state.SectionOf[storedFallback](deps.Store, "fallback"),
	}
	c.discovery = &discovery{server: c.server, clock: deps.Box, saved: state.SectionOf[storedDiscovery](deps.Store, "dhcp")}
	c.gateway = newGateway(deps.Store, deps.BootID)
	c.lightweightSender = c.newLightweightSender()
	c.requests = connectionrequest.New(deps.ConnectionRequests, connectionrequest.Deps{
		Store: deps.Store, Model: deps.Model, Root: deps.Config.DataModel.Root, Clock: deps.Box, Log: deps.Log,
		Listen: deps.Listen, ListenPacket: deps.ListenPacket, Resolve: deps.ResolveGuarded,
		Random: c.random, Jitter: c.Jitter,
		Requested: c.sender(connectionRequested), Changed: c.sender(addressChanged),
	})
	c.model.Subscribe(c.followUpdate) // The client lasts as long as the model.
	return c
}

// Declare adds Device.ManagementServer. and Device.GatewayInfo. to the data model, and what USP has in their place.
func (c *Client) Declare(device *datamodel.Object) {
	c.server.DeclareForUSP(device)
	if !device.IsFor(datamodel.CWMP) {
		return
	}
	c.server.Declare(device)
	c.requests.Declare(device)
	device.Object("GatewayInfo", c.gateway.declare)
}

// ConnectionRequests is for the features that carry them.
func (c *Client) ConnectionRequests() *connectionrequest.Service { return c.requests }

// Jitter returns the delays in force, which the ACS can retune.
func (c *Client) Jitter() jitter.Policy { return c.server.Jitter() }

// ACSAddress is invalid until the ACS has been found, and while only a proxy knows it.
func (c *Client) ACSAddress() netip.Addr { return c.snapshot().acs }

// Address is the box's own on its route to the ACS, and invalid until that is known.
func (c *Client) Address() netip.Addr { return c.snapshot().address }

// BootIsReported reports whether an ACS has had the Inform of this boot.
func (c *Client) BootIsReported() bool { return c.events.BootReported() == c.deps.BootID }

// InformNow opens a session, unless the ACS has asked the box to stay away.
// No standard event says "a person asked", so it carries a vendor's.
func (c *Client) InformNow() error {
	if settings := c.server.Current(); !settings.Enabled || settings.URL == "" {
		return errors.New(whyOff(settings))
	}
	c.events.Raise(event.Code("X " + string(c.config.Device.OUI) + " Inform"))
	c.send(informRequested)
	return nil
}

// RaiseVendorEvent durably queues an event, if there is an ACS to tell.
func (c *Client) RaiseVendorEvent(code string) error {
	if !c.HasACS() {
		return nil
	}
	if err := c.events.RaiseDurably(event.Code(code)); err != nil {
		return err
	}
	c.send(eventRaised)
	return nil
}

// DiagnosticsCompleted raises "8 DIAGNOSTICS COMPLETE".
func (c *Client) DiagnosticsCompleted() {
	c.events.Raise(event.DiagnosticsComplete)
	c.send(eventRaised)
}

// TransferCompleted says that a transfer or an order for software modules has a report for the ACS.
func (c *Client) TransferCompleted() { c.send(eventRaised) }

// followUpdate has the watched parameters read before the next poll, if someone
// other than the ACS has changed one.
func (c *Client) followUpdate(update datamodel.Update) {
	if update.Kind == datamodel.ValuesPulsed {
		c.notePulses(update.Paths())
	}
	if update.By != datamodel.ACS && slices.ContainsFunc(update.Paths(), c.isNotified) {
		c.send(valuesChanged)
	}
}

// isNotified reports whether the ACS has asked to hear of a parameter's changes, in any way.
func (c *Client) isNotified(path string) bool {
	return c.model.IsWatched(path) || c.model.LightweightLevel(path) != datamodel.Off
}

// BoxChanged says that the network or the clock has changed.
func (c *Client) BoxChanged(change platform.Change) {
	if change == platform.NetworkChanged {
		c.send(networkChanged)
	} else {
		c.send(clockChanged)
	}
}

func (c *Client) snapshot() snapshot {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.shared
}

func (c *Client) updateSnapshot(change func(*snapshot)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change(&c.shared)
}

func (c *Client) now() time.Duration { return c.deps.Box.Uptime() }

// logSaveError logs a failed write once, not at every session of a box whose flash is full.
func (c *Client) logSaveError(err error) {
	if err != nil && !c.saveErrorLogged {
		c.log.Warn("carrying on from memory", "error", err)
	}
	c.saveErrorLogged = c.deps.Store.Err() != nil
}
