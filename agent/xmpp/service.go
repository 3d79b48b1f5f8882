// Package xmpp takes connection requests over XMPP (TR-069 Annex K). The box keeps
// a connection to the operator's server, so the ACS can reach it through any NAT.
package xmpp

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/jitter"
)

const methodName = "XMPP"

// closeTimeout bounds Close, since nothing interrupts SCRAM's key derivation.
const closeTimeout = 350 * time.Millisecond

// service owns Device.XMPP., and runs a link for the row that connection requests use.
type service struct {
	host  *feature.Host
	saved *state.Section[binding]
	// random belongs to the link that is running.
	random *rand.Rand

	// lifecycle guards this group.
	lifecycle sync.Mutex
	// current is nil while no row is in use. last is the newest link, which may still be ending.
	current, last   *link
	started, closed bool

	mu   sync.Mutex
	rows map[string]rowState
}

// New is a feature.Constructor. Device:1 has no XMPP.
func New(host *feature.Host) (feature.Feature, error) {
	if host.Root == objects.Device1 {
		return nil, nil
	}
	s := &service{
		host: host, saved: state.SectionOf[binding](host.Store, "xmpp"), rows: map[string]rowState{},
		random: jitter.NewSource(host.OUI+"-"+host.Serial+" xmpp", host.Seed),
	}
	host.ConnectionRequests.AddMethod(feature.RequestMethod{Name: methodName, AddressPath: jabberIDPath, Informing: s.informing, Status: s.describe})
	return s, nil
}

// Handle keeps the connection in standby, so a box that leaves its network on can still be reached.
func (s *service) Handle(ctx context.Context, event feature.Event) {
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	switch {
	case s.closed:
	case event == feature.ApplySettings:
		s.applySettings(ctx)
	case event == feature.FactoryReset:
		s.stopLink()
		s.forgetRowsExcept(nil)
	case s.current == nil:
	case event == feature.ClockOrNetworkChanged:
		s.current.networkChanged.send()
	case event == feature.Online:
		s.current.woke.send()
	}
}

func (s *service) informing() {
	s.lifecycle.Lock()
	defer s.lifecycle.Unlock()
	if s.current != nil {
		s.current.informing.send()
	}
}

func (s *service) applySettings(ctx context.Context) {
	var spread jitter.Window // The ACS has paced a change itself.
	if !s.started {
		spread = s.window(jitter.BrokerConnect)
	}
	s.started = true

	rows := connections(s.host.Model.Snapshot(objectPath))
	s.forgetRowsExcept(rows)
	inUse := slices.IndexFunc(rows, func(row datamodel.Snapshot) bool {
		return enable.In(row) && datamodel.RefersTo(reference.In(s.host.Model), row.Path()) && s.host.ConnectionRequests.Enabled()
	})
	for i, row := range rows {
		switch {
		case i == inUse:
			s.use(ctx, row, spread)
		case enable.In(row):
			s.setStatus(row.Path(), dormant, nil)
		default:
			s.setStatus(row.Path(), disabled, nil)
		}
	}
	if inUse < 0 {
		s.stopLink()
		s.setBinding(binding{})
	}
}

// use connects as row says, unless the box is doing that already.
func (s *service) use(ctx context.Context, row datamodel.Snapshot, spread jitter.Window) {
	wanted, periods := readTarget(row), readTiming(row)
	if s.current != nil && s.current.target.equal(&wanted) {
		if old := s.current.timing.Swap(&periods); *old != periods {
			s.current.retimed.send()
		}
		return
	}
	s.stopLink()
	problem := wanted.check()
	if bound := s.saved.Get(); problem != nil || bound.Connection != wanted.row || bound.Proposed != wanted.proposedJID() {
		s.setBinding(binding{})
	}
	if problem != nil {
		if s.setStatus(wanted.row, misconfigured, problem) {
			s.host.Log.Warn("cannot use the XMPP connection", "connection", wanted.row, "error", problem)
		}
		return
	}
	s.setStatus(wanted.row, connecting, nil)
	s.startLink(ctx, wanted, periods, spread)
}

func (s *service) startLink(ctx context.Context, wanted target, periods timing, spread jitter.Window) {
	ctx, stop := context.WithCancel(ctx)
	next := &link{
		service: s, target: wanted, stats: s.stateOf(wanted.row).stats, stop: stop, done: make(chan struct{}),
		retimed: newSignal(), networkChanged: newSignal(), woke: newSignal(), informing: newSignal(),
	}
	next.timing.Store(&periods)
	previous := s.last
	s.current = next
	s.last = next
	go func() {
		defer close(next.done)
		if previous != nil {
			<-previous.done
		}
		next.run(ctx, spread)
	}()
}

// stopLink does not wait, so a server cannot hold up the agent.
func (s *service) stopLink() {
	if s.current != nil {
		s.current.stop()
		s.current = nil
	}
}

func (s *service) forgetRowsExcept(rows []datamodel.Snapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.rows, func(path string, _ rowState) bool {
		return !slices.ContainsFunc(rows, func(row datamodel.Snapshot) bool { return row.Path() == path })
	})
}

func (s *service) window(cause jitter.Cause) jitter.Window { return s.host.Jitter().Window(cause) }

func (s *service) Close() {
	s.lifecycle.Lock()
	s.closed = true
	s.stopLink()
	last := s.last
	s.lifecycle.Unlock()
	if last != nil {
		select {
		case <-last.done:
		case <-time.After(closeTimeout):
		}
	}
}
