// Package connectionrequest lets the ACS ask for a session: it opens and closes
// the ports, keeps a NAT binding with STUN, and owns their parameters.
package connectionrequest

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/cwmpclient/connreq"
	"github.com/stbagent/stbagent/cwmpclient/stun"
	"github.com/stbagent/stbagent/jitter"
	"github.com/stbagent/stbagent/platform"
)

// Deps is what a Service works with.
type Deps struct {
	Store *state.Store
	// Model is the one that Declare is added to.
	Model *datamodel.Model
	Root  objects.Root
	Clock platform.Clock

	// Listen and ListenPacket are as in net.ListenConfig. If one is nil, the box
	// has no port of that kind.
	Listen       platform.ListenFunc
	ListenPacket func(ctx context.Context, network, address string) (net.PacketConn, error)
	// Resolve finds the STUN server. The ACS chooses that, so pass httpclient.Guard.Resolve.
	Resolve platform.LookupFunc

	// Random is used only within New.
	Random *rand.Rand
	// Jitter gives the windows that spread STUN. If it is nil, there are none.
	Jitter func() jitter.Policy
	Log    *slog.Logger

	// Requested is called for each authenticated connection request, also during
	// a session. Changed is called when a read-only parameter has changed. They
	// are called from any goroutine, Sync's and SetAddress's included, and must
	// not block.
	Requested, Changed func()
}

// Situation is what the run loop knows and this package needs.
type Situation struct {
	// Enabled is EnableCWMP.
	Enabled bool
	// ACSHost, without brackets or port, is the STUN server unless one is set.
	ACSHost string
	// DefaultUsername applies if neither the configuration nor the ACS gives one.
	DefaultUsername string
}

// Service is safe for concurrent use. It has no goroutine while its ports are closed.
type Service struct {
	config Config
	deps   Deps
	saved  *state.Section[savedData]
	random rand.PCG
	// fixedHost is the configured listening address, if there is one.
	fixedHost netip.Addr
	// methods are those that features have added.
	methods []feature.RequestMethod

	// lifecycle guards this group. The ports' goroutines never take it.
	lifecycle sync.Mutex
	closed    bool
	receiver  *connreq.Receiver
	http, udp port
	situation Situation
	retry     *time.Timer
	retryWait time.Duration
	packets   net.PacketConn
	binding   bindingSettings
	run       *stunRun // nil while STUN is off
	informed  bool     // whether AwaitBinding has been called
	// route is the box's address toward the ACS, even with a fixedHost.
	route netip.Addr

	stun atomic.Pointer[stun.Client]

	mu           sync.Mutex
	facts        facts
	found        netip.AddrPort // the newest binding; facts has the last one announced
	announcedAt  *time.Duration // an uptime
	announcement *time.Timer
}

// facts are what the read-only parameters are made of.
type facts struct {
	defaultUsername   string
	address           netip.Addr
	httpPort, udpPort uint16
	mapped            netip.AddrPort
}

// New returns a Service with its ports closed. config must be valid.
func New(config Config, deps Deps) *Service {
	host, number, _ := config.ConnectionRequest.endpoint()
	return &Service{
		config: config, deps: deps, fixedHost: host,
		saved:  state.SectionOf[savedData](deps.Store, "reach"),
		random: *rand.NewPCG(deps.Random.Uint64(), deps.Random.Uint64()),
		facts:  facts{address: host.WithZone(""), httpPort: number},
	}
}

func (s *Service) snapshot() facts {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.facts
}

func (s *Service) update(change func(*facts)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.facts)
}

// reconfigure runs change under the lifecycle lock, and reports its effects.
func (s *Service) reconfigure(change func()) {
	s.lifecycle.Lock()
	before := s.snapshot()
	if !s.closed {
		change()
	}
	after := s.snapshot()
	s.lifecycle.Unlock()
	if before.address != after.address || before.httpPort != after.httpPort || before.udpPort != after.udpPort {
		s.deps.Changed()
	}
}

// Sync opens and closes ports to match the settings. It is cheap and idempotent:
// call it at the start, after each session or other write to the model, and when
// the network changes. A port that cannot be opened is logged, and tried again
// until it opens. The ports outlive ctx.
func (s *Service) Sync(ctx context.Context, situation Situation) {
	s.reconfigure(func() {
		s.situation = situation
		s.update(func(f *facts) { f.defaultUsername = situation.DefaultUsername })
		s.sync(ctx)
	})
}

func (s *Service) sync(ctx context.Context) {
	open := s.situation.Enabled && s.credentials().Password != ""
	withSTUN := s.stunIsEnabled()
	s.syncHTTP(ctx, open && httpEnable.In(s.deps.Model))
	s.syncUDP(ctx, open && (withSTUN || s.config.ConnectionRequest.UDP))
	s.retryPorts()
	var wanted bindingSettings
	if withSTUN && s.packets != nil {
		wanted = s.bindingSettings(s.situation.ACSHost)
	}
	switch {
	case wanted == s.binding:
	case s.route.IsValid():
		s.rebind(wanted, jitter.Window{}) // The ACS has paced this change itself.
	default:
		s.rebind(wanted, s.window(jitter.Boot))
	}
}

// SetAddress gives the box's own address: call it before each Inform and when
// it changes. An invalid one is ignored, so a short outage changes nothing.
func (s *Service) SetAddress(address netip.Addr) {
	if address = address.Unmap().WithZone(""); !address.IsValid() {
		return
	}
	s.reconfigure(func() {
		before := s.route
		s.route = address
		if !s.fixedHost.IsValid() {
			s.update(func(f *facts) { f.address = address })
		}
		switch mapped := s.snapshot().mapped; {
		case address == before:
		case before.IsValid():
			s.rebind(s.binding, s.window(jitter.AddressChange))
			if mapped.Addr() == before { // With no NAT, the old address would now pass for a NAT's.
				s.forgetBinding()
			}
		case !mapped.IsValid():
			// STUN has not begun, the network was down, or the guard did not know the ACS yet.
			s.rebind(s.binding, s.window(jitter.NetworkBack))
		}
	})
}

// Served reports that the ACS has sent an RPC in a session that it asked for.
func (s *Service) Served() {
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	if s.receiver != nil {
		s.receiver.Served()
	}
}

// Close closes the ports for good and waits for their goroutines.
func (s *Service) Close() {
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	s.closed = true
	s.closeUDP()
	s.http.close()
	s.stopRetry()
	if s.receiver != nil {
		s.receiver.Flush()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.announcement != nil {
		s.announcement.Stop()
	}
}
