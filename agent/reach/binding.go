package reach

import (
	"cmp"
	"context"
	"math/rand/v2"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/stun"
)

// bindingSettings are what a STUN client runs with. It is off without a server.
type bindingSettings struct {
	server               string
	port                 uint16
	username, password   string
	minPeriod, maxPeriod time.Duration
}

func (s *Service) bindingSettings(acsHost string) bindingSettings {
	return bindingSettings{
		server: cmp.Or(s.text(paramSTUNServer), acsHost), port: uint16(s.number(paramSTUNPort)),
		username: s.text(paramSTUNUsername), password: s.text(paramSTUNPassword),
		minPeriod: s.seconds(paramSTUNMin), maxPeriod: s.seconds(paramSTUNMax),
	}
}

// rebind replaces the STUN client. The old public address stands until the new
// client finds one, so that the ACS is not told of a private one in between.
func (s *Service) rebind(settings bindingSettings) {
	if s.stun.Swap(nil) != nil {
		s.stopSTUN()
	}
	s.binding, s.stopSTUN = settings, nil
	if settings.server == "" {
		s.update(func(f *facts) { f.mapped, s.found = netip.AddrPort{}, netip.AddrPort{} })
		return
	}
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
		Stagger: s.deps.Spread, Mapped: s.setMapped, Random: rand.New(&s.random), Log: s.deps.Log,
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	s.stun.Store(client)
	running.Go(func() { client.Run(ctx) })
	s.stopSTUN = func() {
		cancel()
		running.Wait()
	}
}

// setMapped holds a new binding back for the notification limit (TR-069 G.2.1.3).
// The parameter itself waits, since any reading of a new value can open a session.
func (s *Service) setMapped(mapped netip.AddrPort) {
	limit := s.seconds(paramNotifyLimit)
	s.mu.Lock()
	defer s.mu.Unlock()
	if mapped == s.found {
		return
	}
	s.deps.Log.Info("NAT binding found", "address", mapped)
	s.found = mapped
	if s.announcement == nil {
		var wait time.Duration
		if s.announcedAt != nil {
			wait = *s.announcedAt + limit - s.deps.Clock.Uptime()
		}
		s.announcement = time.AfterFunc(wait, s.announce)
	}
}

func (s *Service) announce() {
	s.mu.Lock()
	s.facts.mapped, s.announcement, s.announcedAt = s.found, nil, new(s.deps.Clock.Uptime())
	s.mu.Unlock()
	s.deps.Changed()
}
