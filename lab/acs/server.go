// Package acs is an ACS for the bench: enough to try an agent by hand, and built
// to show the effect of each measure against a boot storm. It is not for production.
package acs

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stbagent/stbagent/internal/digest"
	"github.com/stbagent/stbagent/lab/capacity"
	"github.com/stbagent/stbagent/lab/control"
)

// Server is the ACS. As an http.Handler it is the side that boxes see.
type Server struct {
	// Dial makes connection requests. Replace it before serving, if at all.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)

	config     Config
	log        *log.Logger
	digest     *digest.Server
	limiter    capacity.Limiter
	pool       *pool
	store      *store
	files      fileServer
	templates  templates
	ready      readyResponses
	fatalError chan error

	informs, refused, rowWrites atomic.Int64

	mu       sync.Mutex // guards these maps, and the fields of every box
	boxes    map[Identity]*box
	sessions map[string]*session // by cookie
}

// Totals counts what a Server has done.
type Totals struct {
	Informs, Refused, RowWrites int64
}

// New opens the database. Close the Server to write what is still waiting.
func New(config Config) (*Server, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	db, err := openDatabase(config.Database, config.has(EventIndex))
	if err != nil {
		return nil, fmt.Errorf("cannot use %s as the database: %w", config.Database, err)
	}
	started := time.Now()
	s := &Server{
		Dial: new(net.Dialer).DialContext, config: config, limiter: capacity.Limiter{PerSecond: config.Capacity},
		digest: digest.NewServer(digest.ServerConfig{
			Realm: "stblab", Capacity: 100_000, Uptime: func() time.Duration { return time.Since(started) },
		}),
		pool: newPool(config.MaxWorkers, config.MaxWaiting), fatalError: make(chan error, 1),
		sessions: map[string]*session{},
	}
	if config.Log != nil {
		s.log = log.New(config.Log, "", 0)
	}
	s.store = &store{db: db, retention: config.Retention, batched: config.has(Batching), failed: s.fail}
	if s.boxes, err = s.store.boxes(); err != nil {
		db.Close()
		return nil, fmt.Errorf("reading %s: %w", config.Database, err)
	}
	return s, nil
}

// Serve answers boxes on one listener and operators on the other, until ctx
// ends or the database fails. Whoever can connect to control commands every box.
func (s *Server) Serve(ctx context.Context, boxes, socket net.Listener) (err error) {
	for listener, handler := range map[net.Listener]http.Handler{boxes: s, socket: control.Handler(s.answer)} {
		server := &http.Server{Handler: handler, ReadTimeout: sessionTimeout, MaxHeaderBytes: 16 << 10}
		if listener == socket {
			server.ReadTimeout = 0 // an order may wait hours for its box
		}
		defer server.Close()
		go func() { s.fail(server.Serve(listener)) }()
	}
	select {
	case err = <-s.fatalError:
	case <-ctx.Done():
	}
	return err
}

func (s *Server) fail(err error) {
	if errors.Is(err, http.ErrServerClosed) {
		return
	}
	select {
	case s.fatalError <- err:
	default:
	}
}

// Close ends the workers and closes the database.
func (s *Server) Close() error {
	s.pool.close()
	return s.store.close()
}

// Totals returns the counts so far.
func (s *Server) Totals() Totals {
	return Totals{s.informs.Load(), s.refused.Load(), s.rowWrites.Load()}
}

// ServeHTTP takes CWMP on any path, and serves and takes the files of transfers.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Header.Get("Origin") != "":
		http.Error(w, "web pages may not pose as boxes", http.StatusForbidden)
	case r.Method == http.MethodPost:
		s.serveCWMP(w, r)
	case strings.HasPrefix(r.URL.Path, filePrefix):
		s.files.ServeHTTP(w, r)
	default:
		w.Header().Set("Allow", http.MethodPost)
		http.Error(w, "this is a CWMP port; see 'stblab acs --help'", http.StatusMethodNotAllowed)
	}
}
