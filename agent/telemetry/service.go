// Package telemetry reports on a box without an ACS session: bulk data over HTTP
// (TR-069 Annex N) and status over MQTT. A part that is off holds no goroutine
// or timer and writes nothing.
package telemetry

import (
	"context"
	"log/slog"

	"github.com/stbagent/stbagent/agent/bulkdata"
	"github.com/stbagent/stbagent/agent/datamodel"
	"github.com/stbagent/stbagent/agent/mqttstatus"
	"github.com/stbagent/stbagent/agent/objects"
	"github.com/stbagent/stbagent/agent/state"
	"github.com/stbagent/stbagent/internal/httpclient"
	"github.com/stbagent/stbagent/jitter"
	"github.com/stbagent/stbagent/platform"
)

// Config is the section `status`. Bulk data is configured by the ACS alone.
type Config = mqttstatus.Config

// DefaultConfig is off.
func DefaultConfig() Config { return mqttstatus.DefaultConfig() }

// StateSection holds the boot counter. Keep it over a factory reset.
const StateSection = mqttstatus.StateSection

// The reasons for GoingOffline.
const (
	Standby = mqttstatus.Standby
	Reboot  = mqttstatus.Reboot
)

// Deps is what a Service touches. Every field is required. The functions are
// called from other goroutines, and not before the first Sync.
type Deps struct {
	Model             *datamodel.Model
	Root              objects.Root
	Store             *state.Store
	Box               platform.Box
	OUI, ProductClass string
	Serial            func() string
	// Client reaches the collectors, which the ACS chooses.
	Client *httpclient.Client
	// Dial reaches the brokers, which only the configuration file chooses.
	Dial   platform.DialFunc
	Jitter func() jitter.Policy
	Seed   uint64
	Log    *slog.Logger
}

// Service is both parts for one box. Its methods are safe for concurrent use,
// and only Close waits.
type Service struct {
	root objects.Root
	bulk bulkdata.Reporter
	// status is nil without brokers.
	status *mqttstatus.Publisher
}

// New starts nothing, and fails only over the status section's TLS files. The
// service keeps config and only reads it.
func New(config *Config, deps Deps) (*Service, error) {
	s := &Service{root: deps.Root, bulk: bulkdata.Reporter{
		Model: deps.Model, Clock: deps.Box, Client: deps.Client, OUI: deps.OUI, ProductClass: deps.ProductClass,
		Serial: deps.Serial, Jitter: deps.Jitter, Seed: deps.Seed, Log: deps.Log,
	}}
	if len(config.Brokers) > 0 {
		var err error
		s.status, err = mqttstatus.New(config, mqttstatus.Deps{
			Model: deps.Model, Store: deps.Store, Box: deps.Box, Dial: deps.Dial, OUI: deps.OUI,
			Serial: deps.Serial, Jitter: deps.Jitter, Seed: deps.Seed, Log: deps.Log,
		})
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

// Declare is a datamodel.Part. Device:1.2 has no bulk data.
func (s *Service) Declare(device *datamodel.Object) {
	if s.root == objects.Device2 {
		s.bulk.Declare(device)
	}
}

// Sync puts the stored settings into effect. Call it at start, once the serial
// number is known, and after each session, local write and factory reset. What
// it starts runs on ctx, so that must be the agent's own and not a request's.
func (s *Service) Sync(ctx context.Context) {
	if s.root == objects.Device2 {
		s.bulk.Sync(ctx)
	}
	if s.status != nil {
		s.status.Start(ctx)
		s.status.Changed()
	}
}

// Recheck follows a clock step, a resume or a network change.
func (s *Service) Recheck() {
	s.bulk.Recheck()
	if s.status != nil {
		s.status.Recheck()
	}
}

// Published says that software on the box has supplied new values.
func (s *Service) Published() {
	if s.status != nil {
		s.status.Changed()
	}
}

// GoingOffline starts the snapshot that precedes a standby or a reboot. The
// channel is closed when the box may go, within 3 s.
func (s *Service) GoingOffline(reason mqttstatus.Reason) <-chan struct{} {
	if s.status != nil {
		return s.status.GoOffline(reason)
	}
	done := make(chan struct{})
	close(done)
	return done
}

// BackOnline follows a standby, or a reboot that did not happen.
func (s *Service) BackOnline() {
	if s.status != nil {
		s.status.GoOnline()
	}
}

// Close publishes the shutdown snapshot and stops everything, within 400 ms. It
// must follow Sync, also if ctx has ended.
func (s *Service) Close() {
	s.bulk.Close()
	if s.status != nil {
		s.status.Close()
	}
}
