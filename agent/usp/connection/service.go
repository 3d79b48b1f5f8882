// Package connection keeps the box connected to its USP controllers: once to each
// WebSocket server, and once to each broker, which may serve several of them.
package connection

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/stbagent/stbagent/agent/feature"
	"github.com/stbagent/stbagent/agent/trial"
	"github.com/stbagent/stbagent/internal/schedule"
	"github.com/stbagent/stbagent/internal/usp/mtp"
)

// These are within what the agent allows a feature.
const (
	closeTimeout  = 350 * time.Millisecond
	rebootTimeout = 2500 * time.Millisecond
)

// ErrNotConnected refuses a record for a controller that is out of reach. Nothing is queued.
var ErrNotConnected = errors.New("there is no connection to the controller")

// Service is the connections of one box. It is safe for concurrent use, and holds
// no goroutine while it has no target.
type Service struct {
	host    *feature.Host
	dialer  mtp.Dialer
	handler Handler
	memory  memory

	mu      sync.Mutex
	targets []Target
	links   map[string]*link
	// leaving are the links that were stopped, and may still be saying goodbye.
	leaving []*link
	// started is false until the first Apply after a start or a factory reset.
	started           bool
	rebooting, closed bool
}

// New starts nothing.
func New(host *feature.Host, dialer mtp.Dialer, handler Handler) *Service {
	dialer.PingAnswered = host.WorkEnded // An idle agent collects no garbage unless it is told.
	return &Service{host: host, dialer: dialer, handler: handler, memory: newMemory(host, dialer.EndpointID), links: map[string]*link{}}
}

// Apply makes targets the connections to keep, and returns at once. Those of the first
// call wait for the boot delay. ctx lasts until the agent stops.
func (s *Service) Apply(ctx context.Context, targets []Target) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.targets = targets
	s.apply(ctx)
}

func (s *Service) apply(ctx context.Context) {
	if s.closed || s.rebooting {
		return
	}
	for name, l := range s.links {
		if !slices.ContainsFunc(s.targets, func(t Target) bool { return t.Name == name }) {
			s.stop(l, errDisabled)
		}
	}
	for _, target := range s.targets {
		if l := s.links[target.Name]; l != nil {
			l.retarget(target)
		} else {
			s.links[target.Name] = s.startLink(ctx, target)
		}
	}
	s.started = true
}

func (s *Service) stop(l *link, why error) {
	l.stop(why)
	delete(s.links, l.target.Load().Name)
	s.leaving = append(slices.DeleteFunc(s.leaving, (*link).hasEnded), l)
}

// stopAll returns the links that have yet to end.
func (s *Service) stopAll(why error) []*link {
	for _, l := range s.links {
		s.stop(l, why)
	}
	return slices.Clone(s.leaving)
}

// Handle takes every event of the agent. The box stays connected in standby, as it stays
// in reach of its ACS. After FactoryReset nothing connects until the next Apply.
func (s *Service) Handle(ctx context.Context, event feature.Event) {
	if event == feature.Reboot {
		s.leave(&s.rebooting, errReboot, rebootTimeout)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case event == feature.FactoryReset:
		s.stopAll(errFactoryReset)
		s.targets = nil
		s.started = false
	case event == feature.Online && s.rebooting:
		s.rebooting = false
		if s.targets != nil {
			s.apply(ctx)
		}
	case event == feature.Online:
		s.tellAll(woke)
	case event == feature.ClockOrNetworkChanged:
		s.tellAll(networkChanged)
	}
}

func (s *Service) tellAll(what news) {
	for _, l := range s.links {
		l.tell(what)
	}
}

// Close sends the Disconnect records, and ends the connections for good.
func (s *Service) Close() { s.leave(&s.closed, errStopping, closeTimeout) }

// leave sets a flag that keeps links from starting, and waits for those that run.
func (s *Service) leave(flag *bool, why error, limit time.Duration) {
	s.mu.Lock()
	*flag = true
	leaving := s.stopAll(why)
	s.mu.Unlock()

	patience, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	for _, l := range leaving {
		select {
		case <-l.ended:
		case <-patience.Done():
			l.abort(why)
		}
	}
}

// Reconnect makes every connection afresh, without any wait.
func (s *Service) Reconnect() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tellAll(reconnect)
}

// RetryNow cuts short the waits of the connections that are down.
func (s *Service) RetryNow() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tellAll(retryNow)
}

func (s *Service) running() []*link {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.links))
}

// Send sends a record of the box's own to a controller. It returns once that is written
// or, at QoS 1, acknowledged. After mtp.ErrTooLarge the connection still works.
func (s *Service) Send(ctx context.Context, controllerID string, record []byte) error {
	for _, l := range s.running() {
		controller, isHere := l.target.Load().find(controllerID)
		if conn := l.open.Load(); isHere && conn != nil {
			return conn.Send(ctx, mtp.Record{Data: record, Topic: controller.Topic})
		}
	}
	return ErrNotConnected
}

// Status describes the connection with this name. It is zero if there is none.
func (s *Service) Status(name string) Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l := s.links[name]; l != nil {
		return *l.status.Load()
	}
	return Status{}
}

// Attempts says how the attempts to connect went. Host.WorkEnded follows each of them.
func (s *Service) Attempts() (all trial.Attempts) {
	links := s.running()
	if len(links) > 0 {
		all.Failed = schedule.Never
	}
	for _, l := range links {
		if l.target.Load().ReadOnly {
			continue
		}
		own := l.status.Load().attempts
		all.Reached = max(all.Reached, own.Reached)
		all.Failed = min(all.Failed, own.Failed)
	}
	return all
}
