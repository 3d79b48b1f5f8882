package connectionrequest

import (
	"context"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/stbagent/stbagent/cwmpclient/connreq"
	"github.com/stbagent/stbagent/cwmpclient/stun"
	"github.com/stbagent/stbagent/jitter"
)

// The wait before a port is tried again doubles between these bounds.
const (
	firstRetryWait   = time.Second
	longestRetryWait = time.Minute
)

// port is a socket and the goroutine that reads it.
type port struct {
	socket  io.Closer
	serving sync.WaitGroup
	failing bool
}

func (p *port) close() {
	p.failing = false
	if p.socket != nil {
		p.socket.Close()
		p.serving.Wait()
		p.socket = nil
	}
}

// opened logs only the first failure of a run of them.
func (s *Service) opened(p *port, network string, err error) bool {
	if err != nil && !p.failing {
		s.deps.Log.Warn("cannot listen for connection requests", "network", network, "error", err)
	}
	p.failing = err != nil
	return err == nil
}

func portNumber(address net.Addr) uint16 {
	parsed, _ := netip.ParseAddrPort(address.String())
	return parsed.Port()
}

// requests outlives the ports, so that closing them does not allow a replay.
func (s *Service) requests() *connreq.Receiver {
	if s.receiver == nil {
		s.receiver = connreq.NewReceiver(connreq.Options{
			Credentials: s.credentials, Path: s.path,
			Algorithm: s.config.ConnectionRequest.Algorithm, PerMinute: s.config.ConnectionRequest.MaxPerMinute,
			Uptime: s.deps.Clock.Uptime, Requested: s.deps.Requested, Log: s.deps.Log,
			Now: s.deps.Clock.Now, History: s.saved.Get().UDPRequest, Save: s.saveHistory,
		})
	}
	return s.receiver
}

func (s *Service) saveHistory(history connreq.History) {
	// A flash that takes no write must not cost the ACS its request.
	if err := s.saved.SaveBestEffort(func(saved *savedData) { saved.UDPRequest = history }); err != nil {
		s.deps.Log.Debug("the last UDP connection request is not saved yet", "error", err)
	}
}

// retryPorts schedules another attempt while a port that is wanted cannot be opened.
func (s *Service) retryPorts() {
	s.stopRetry()
	if !s.http.failing && !s.udp.failing {
		s.retryWait = 0
		return
	}
	s.retryWait = min(max(2*s.retryWait, firstRetryWait), longestRetryWait)
	s.retry = time.AfterFunc(s.retryWait, func() {
		s.reconfigure(func() { s.sync(context.Background()) })
	})
}

func (s *Service) stopRetry() {
	if s.retry != nil {
		s.retry.Stop()
	}
}

func (s *Service) syncHTTP(ctx context.Context, wanted bool) {
	if !wanted || s.deps.Listen == nil {
		s.http.close()
		return
	}
	if s.http.socket != nil {
		return
	}
	listener, err := s.deps.Listen(ctx, "tcp", s.config.ConnectionRequest.Listen)
	if !s.opened(&s.http, "tcp", err) {
		return
	}
	receiver := s.requests()
	s.http.socket = listener
	s.http.serving.Go(func() { receiver.Serve(listener) })
	s.update(func(f *facts) { f.httpPort = portNumber(listener.Addr()) })
}

func (s *Service) syncUDP(ctx context.Context, wanted bool) {
	if !wanted || s.deps.ListenPacket == nil {
		s.closeUDP()
		return
	}
	if s.packets != nil {
		return
	}
	conn, err := s.deps.ListenPacket(ctx, "udp", s.config.ConnectionRequest.Listen)
	if !s.opened(&s.udp, "udp", err) {
		return
	}
	receiver := s.requests()
	s.udp.socket = conn
	s.packets = conn
	s.udp.serving.Go(func() {
		stun.Read(conn, func(packet []byte) {
			if !stun.IsMessage(packet) {
				if err := receiver.Datagram(packet); err != nil {
					s.deps.Log.Debug("UDP connection request ignored", "reason", err)
				}
			} else if client := s.stun.Load(); client != nil {
				client.Deliver(packet)
			}
		})
	})
	s.update(func(f *facts) { f.udpPort = portNumber(conn.LocalAddr()) })
}

func (s *Service) closeUDP() {
	s.rebind(bindingSettings{}, jitter.Window{})
	s.udp.close()
	s.packets = nil
	s.update(func(f *facts) { f.udpPort = 0 })
}
