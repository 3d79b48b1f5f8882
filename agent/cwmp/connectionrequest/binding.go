package connectionrequest

import (
	"cmp"
	"context"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/stun"
	"github.com/stbagent/stbagent/jitter"
)

// discoveryWait is how long after its first request a STUN client can hold up an Inform.
const discoveryWait = time.Second

// stunRun controls the goroutine of one STUN client.
type stunRun struct {
	// begin ends the delay before the first request, and stop the client.
	begin, stop func()
	// settled is closed by the first binding, discoveryWait or stop.
	settled <-chan struct{}
}

// bindingSettings are what a STUN client runs with. It is off without a server.
type bindingSettings struct {
	server               string
	port                 uint16
	username, password   string
	minPeriod, maxPeriod time.Duration
}

func (s *Service) bindingSettings(acsHost string) bindingSettings {
	all, stored := s.config.STUN.settings(), s.deps.Model.Snapshot("")
	return bindingSettings{
		server: cmp.Or(all.server.In(stored), acsHost), port: uint16(all.port.In(stored)),
		username: all.username.In(stored), password: all.password.In(stored),
		minPeriod: all.minPeriod.In(stored), maxPeriod: all.maxPeriod.In(stored),
	}
}

func (s *Service) window(cause jitter.Cause) jitter.Window {
	if s.deps.Jitter == nil {
		return jitter.Window{}
	}
	return s.deps.Jitter().Window(cause)
}

// rebind replaces the STUN client with one that begins after a delay from spread.
// The old public address stands until the new client finds one, so that the ACS
// is not told of a private one in between.
func (s *Service) rebind(settings bindingSettings, spread jitter.Window) {
	if s.stun.Swap(nil) != nil {
		s.run.stop()
	}
	s.binding = settings
	s.run = nil
	if settings.server == "" {
		s.forgetBinding()
		return
	}
	random := rand.New(&s.random)
	ctx, cancel := context.WithCancel(context.Background())
	delay, begin := context.WithTimeout(ctx, spread.Draw(random))
	discovery, settle := context.WithCancel(ctx)
	client := &stun.Client{
		Conn: s.packets,
		ListenProbe: func(ctx context.Context) (net.PacketConn, error) {
			host, _, _ := net.SplitHostPort(s.config.ConnectionRequest.Listen) // Validate has checked it.
			return s.deps.ListenPacket(ctx, "udp", net.JoinHostPort(host, "0"))
		},
		Resolve: func(ctx context.Context) (netip.AddrPort, error) {
			found, err := s.deps.Resolve(ctx, "ip4", settings.server)
			if err != nil {
				return netip.AddrPort{}, err
			}
			return netip.AddrPortFrom(found[0].Unmap(), settings.port), nil
		},
		Username: settings.username, Password: settings.password,
		MinPeriod: settings.minPeriod, MaxPeriod: settings.maxPeriod,
		Spread: s.window(jitter.Boot).Max, Random: random, Log: s.deps.Log,
		Mapped: func(mapped netip.AddrPort) {
			s.setMapped(mapped)
			settle()
		},
	}
	var running sync.WaitGroup
	s.stun.Store(client)
	running.Go(func() {
		<-delay.Done()
		defer time.AfterFunc(discoveryWait, settle).Stop()
		client.Run(ctx)
	})
	s.run = &stunRun{begin: begin, settled: discovery.Done(), stop: func() {
		cancel()
		running.Wait()
	}}
}

// AwaitBinding lets an Inform carry a binding that is yet to be found, which
// would otherwise take a session of its own. Call it after SetAddress.
//
// It returns the parameters that have changed although no earlier reading can
// show it: the ACS still has the binding from before this start (TR-069 G.2.1.3).
func (s *Service) AwaitBinding(ctx context.Context) (changed []string) {
	for _, method := range s.methods {
		method.Informing()
	}
	s.lifecycle.Lock()
	run, first := s.run, !s.informed
	s.informed = true
	s.lifecycle.Unlock()
	if run == nil {
		return nil
	}
	run.begin()
	select {
	case <-run.settled:
	case <-ctx.Done():
	}
	if _, translated := s.UDPAddress(); first && translated && s.deps.Model.IsWatched(udpAddressPath) {
		return []string{udpAddressPath}
	}
	return nil
}

// setMapped holds a new binding back for the notification limit (TR-069 G.2.1.3).
// The parameter itself waits, since any reading of a new value can open a session.
func (s *Service) setMapped(mapped netip.AddrPort) {
	limit := notifyLimit.In(s.deps.Model)
	s.mu.Lock()
	isNew := mapped != s.found
	s.found = mapped
	due := isNew && s.announcement == nil
	if due && s.announcedAt != nil {
		if wait := *s.announcedAt + limit - s.deps.Clock.Uptime(); wait > 0 {
			s.announcement = time.AfterFunc(wait, s.announce)
			due = false
		}
	}
	s.mu.Unlock()
	if isNew {
		s.deps.Log.Info("NAT binding found", "address", mapped)
	}
	if due {
		s.announce()
	}
}

func (s *Service) announce() {
	s.mu.Lock()
	s.facts.mapped = s.found
	s.announcement = nil
	s.announcedAt = new(s.deps.Clock.Uptime())
	s.mu.Unlock()
	s.deps.Changed()
}

func (s *Service) forgetBinding() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.facts.mapped = netip.AddrPort{}
	s.found = netip.AddrPort{}
}
