package control

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"
)

// server is what all connections share.
type server struct {
	backend Backend
	log     *slog.Logger
	// afterRequest is Serve's.
	afterRequest func()
	busy         busyState
	clients      clients
	running      sync.WaitGroup
}

func newServer(backend Backend, log *slog.Logger, afterRequest func()) *server {
	return &server{backend: backend, log: log, afterRequest: afterRequest, busy: busyState{report: backend.SetBusy}}
}

// Serve answers clients until ctx ends, and returns once they are all gone.
// afterRequest is called once a request has been answered and holds no memory.
func (s *Socket) Serve(ctx context.Context, backend Backend, afterRequest func()) {
	server := newServer(backend, s.log, afterRequest)
	for conn := s.next(ctx); conn != nil; conn = s.next(ctx) {
		server.admit(ctx, conn, isOwner(conn))
	}
	server.running.Wait()
	server.busy.lease(0)
}

func (s *server) admit(ctx context.Context, conn net.Conn, owner bool) {
	p := newPeer(s, conn, owner)
	if !s.clients.add(p) {
		// The buffer of a new socket is empty, so this cannot block.
		_, _ = conn.Write(errorLine("error", string(Limit), errors.New("too many connections to the agent")))
		conn.Close()
		return
	}
	s.running.Go(func() {
		defer s.clients.remove(p)
		p.serve(ctx)
	})
}

// busyState joins the connections that say "busy" and the one timed lease.
type busyState struct {
	report func(busy bool)

	mu       sync.Mutex
	holders  int
	timer    *time.Timer
	reported bool
}

func (b *busyState) hold(delta int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.holders += delta
	b.update()
}

// lease replaces the timed lease; zero ends it.
func (b *busyState) lease(length time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.timer != nil {
		b.timer.Stop()
		b.timer = nil
	}
	if length > 0 {
		var timer *time.Timer
		timer = time.AfterFunc(length, func() {
			b.mu.Lock()
			defer b.mu.Unlock()
			if b.timer == timer {
				b.timer = nil
				b.update()
			}
		})
		b.timer = timer
	}
	b.update()
}

func (b *busyState) update() {
	if busy := b.holders > 0 || b.timer != nil; busy != b.reported {
		b.reported = busy
		b.report(busy)
	}
}
